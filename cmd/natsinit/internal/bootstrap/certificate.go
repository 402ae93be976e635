package keys

import (
	"crypto"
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
)

// lifetime is that of an authority made here. Nothing renews one, so it outlasts the cluster.
const lifetime = 30 * 365 * 24 * time.Hour

func newAuthority() (map[string][]byte, error) {
	return issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Stocktake NATS"}, NotAfter: time.Now().Add(lifetime),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// serving returns a server's certificate, its key and the roots, by their keys in a Secret. A Secret
// that holds an authority gives a new certificate for the hosts; any other is served as it is.
func serving(secret *corev1.Secret, hosts []string) (files map[string][]byte, err error) {
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	if !pair.Leaf.IsCA {
		if len(secret.Data[caKey]) == 0 {
			return nil, errors.New("it needs the key ca.crt, with the roots that its certificate leads to")
		} else if err := pair.Leaf.VerifyHostname(hosts[0]); err != nil {
			return nil, fmt.Errorf("the services could not connect: %w", err)
		}
		return map[string][]byte{corev1.TLSCertKey: secret.Data[corev1.TLSCertKey], corev1.TLSPrivateKeyKey: secret.Data[corev1.TLSPrivateKeyKey], caKey: secret.Data[caKey]}, nil
	}
	// Servers are each other's clients too.
	template := &x509.Certificate{NotAfter: pair.Leaf.NotAfter, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	if files, err = issue(template, &pair); err == nil {
		files[caKey] = secret.Data[corev1.TLSCertKey]
	}
	return files, err
}

// issue signs with the parent, or without one with the new key itself.
func issue(template *x509.Certificate, parent *tls.Certificate) (map[string][]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore = time.Now().Add(-24 * time.Hour) // nodes' clocks differ
	issuer, signer := template, crypto.PrivateKey(key)
	if parent != nil {
		issuer, signer = parent.Leaf, parent.PrivateKey
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), signer)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return map[string][]byte{
		corev1.TLSCertKey:       pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}, err
}
