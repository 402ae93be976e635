package catalogupload

import (
	"crypto/rand"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

// certificateLifetime outlasts the cluster. Deleting the Secret replaces the certificate and the signing key.
const certificateLifetime = 30 * 365 * 24 * time.Hour

// NewSecretData generates the content of the dispatcher's Secret.
func NewSecretData() (map[string][]byte, error) {
	options := cert.SelfSignedCertKeyOptions{Host: ServerName, MaxAge: certificateLifetime}
	certificate, privateKey, err := cert.GenerateSelfSignedCertKeyWithOptions(options)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{
		corev1.TLSCertKey:       certificate,
		corev1.TLSPrivateKeyKey: privateKey,
		SigningKey:              []byte(rand.Text()),
	}, nil
}
