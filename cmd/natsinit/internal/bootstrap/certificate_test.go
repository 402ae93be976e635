package bootstrap

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/secretgen"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestServingCertificateIsIssuedByACAOrTakenFromTheSecret(t *testing.T) {
	const service = "nats.stocktake.svc"
	ca := testenv.Must(newCASecretData())(t)
	suppliedFor := func(host string, caBundle []byte) secretgen.Data {
		supplied := testenv.Must(servingCertificateFrom(&corev1.Secret{Data: ca}, []string{host}))(t)
		return secretgen.Data{
			corev1.TLSCertKey:       supplied.certificate,
			corev1.TLSPrivateKeyKey: supplied.privateKey,
			caBundleKey:             caBundle,
		}
	}

	tests := []struct {
		name      string
		secret    secretgen.Data
		wantHosts []string
		wantErr   string
	}{
		{name: "a CA issues a certificate for every host", secret: ca, wantHosts: []string{service, "127.0.0.1"}},
		{
			name:      "a supplied certificate needs only the Service's name",
			secret:    suppliedFor(service, ca[corev1.TLSCertKey]),
			wantHosts: []string{service},
		},
		{
			name:    "a supplied certificate for another name is rejected",
			secret:  suppliedFor("other.test", ca[corev1.TLSCertKey]),
			wantErr: "not " + service,
		},
		{name: "a supplied certificate with no CA is rejected", secret: suppliedFor(service, nil), wantErr: "ca.crt"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, err := servingCertificateFrom(&corev1.Secret{Data: tt.secret}, []string{service, "127.0.0.1"})
			if tt.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), tt.wantErr) {
					t.Errorf("got %v, want an error with %q", err, tt.wantErr)
				}
				return
			}
			testenv.Check(t, err)
			expectValidFor(t, got, tt.wantHosts)
		})
	}
}

func expectValidFor(t *testing.T, serving servingCertificate, hosts []string) {
	t.Helper()
	leaf := testenv.Must(tls.X509KeyPair(serving.certificate, serving.privateKey))(t).Leaf
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(serving.caBundle)

	for _, host := range hosts {
		options := x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: leaf.NotAfter}
		if _, err := leaf.Verify(options); err != nil {
			t.Errorf("%s: %v", host, err)
		}
	}
}
