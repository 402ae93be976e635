package bootstrap

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/secretgen"
)

const (
	// caLifetime outlasts the cluster, because nothing renews a generated certificate authority.
	caLifetime = 30 * 365 * 24 * time.Hour
	// maxClockSkew backdates certificates, so that they are valid on a node whose clock is behind.
	maxClockSkew = 24 * time.Hour
)

// keyPair is a PEM-encoded certificate and its private key.
type keyPair struct{ certificate, privateKey []byte }

// servingCertificate is what a server needs for TLS.
type servingCertificate struct {
	keyPair
	// caBundle holds the PEM-encoded roots that verify the certificate.
	caBundle []byte
}

// newCASecretData generates a self-signed certificate authority.
func newCASecretData() (secretgen.Data, error) {
	ca, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "Stocktake NATS"},
		NotAfter:              time.Now().Add(caLifetime),
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	return secretgen.Data{corev1.TLSCertKey: ca.certificate, corev1.TLSPrivateKeyKey: ca.privateKey}, nil
}

// servingCertificateFrom issues a certificate for the hosts if the Secret holds a certificate authority.
// Otherwise it returns the Secret's certificate, which must be valid for the first host.
func servingCertificateFrom(secret *corev1.Secret, hosts []string) (servingCertificate, error) {
	stored := keyPair{certificate: secret.Data[corev1.TLSCertKey], privateKey: secret.Data[corev1.TLSPrivateKeyKey]}
	parsed, err := tls.X509KeyPair(stored.certificate, stored.privateKey)
	if err != nil {
		return servingCertificate{}, err
	}

	if parsed.Leaf.IsCA {
		issued, err := issue(serverTemplate(hosts, parsed.Leaf.NotAfter), &parsed)
		return servingCertificate{keyPair: issued, caBundle: stored.certificate}, err
	}

	caBundle := secret.Data[caBundleKey]
	if len(caBundle) == 0 {
		return servingCertificate{}, errors.New("it needs the key ca.crt, with the CA that signed its certificate")
	}
	if err := parsed.Leaf.VerifyHostname(hosts[0]); err != nil {
		return servingCertificate{}, fmt.Errorf("the services could not connect: %w", err)
	}
	return servingCertificate{keyPair: stored, caBundle: caBundle}, nil
}

func serverTemplate(hosts []string, notAfter time.Time) *x509.Certificate {
	template := &x509.Certificate{
		NotAfter: notAfter,
		KeyUsage: x509.KeyUsageDigitalSignature,
		// The servers of a NATS cluster also connect to each other as clients.
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// issue generates a private key and a certificate for it. The certificate is self-signed if ca is nil.
func issue(template *x509.Certificate, ca *tls.Certificate) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}

	template.NotBefore = time.Now().Add(-maxClockSkew)
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return keyPair{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return keyPair{}, err
	}

	return keyPair{
		certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER}),
		privateKey:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, nil
}
