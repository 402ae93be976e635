// Package bootstrap prepares a NATS server to start. It keeps the passwords and the certificate authority in Secrets,
// and writes the server's configuration and TLS files from them.
package bootstrap

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// Server describes the chart's NATS StatefulSet.
type Server struct {
	// Name is shared by the StatefulSet, its Service and its ServiceAccount.
	Namespace, Name string
	// Prefix starts every subject and stream name.
	Prefix string
	// Dir is where the server's files are written.
	Dir      string
	Replicas int
	// ExtraHosts are added to the certificate's names.
	ExtraHosts []string
	// Binder lets the binder add-on authenticate bound workloads through an auth callout.
	Binder bool
}

// Prepare creates the Secrets that are missing, and writes the server's files.
func (s Server) Prepare(ctx context.Context, core corev1client.CoreV1Interface) error {
	owner, err := core.ServiceAccounts(s.Namespace).Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	secrets := secretClient{client: core.Secrets(s.Namespace), owner: owner}

	tlsSecret, err := secrets.getOrCreate(ctx, "tls", newCASecretData)
	if err != nil {
		return err
	}
	certificate, err := servingCertificateFrom(tlsSecret, s.certificateHosts())
	if err != nil {
		return fmt.Errorf("the Secret %s: %w", tlsSecret.Name, err)
	}
	if err := secrets.publishCABundle(ctx, certificate.caBundle); err != nil {
		return err
	}

	config, err := s.renderConfig(ctx, secrets)
	if err != nil {
		return err
	}
	return s.writeFiles(map[string][]byte{
		"nats.conf":             config,
		corev1.TLSCertKey:       certificate.certificate,
		corev1.TLSPrivateKeyKey: certificate.privateKey,
		caBundleKey:             certificate.caBundle,
	})
}

// certificateHosts returns the server's names. The first is the one that Stocktake's services connect to.
func (s Server) certificateHosts() []string {
	service := fmt.Sprintf("%s.%s.svc", s.Name, s.Namespace)
	hosts := []string{
		service,
		service + ".cluster.local",
		s.Name + "." + s.Namespace,
		s.Name,
		"*." + s.headlessService(),
		"localhost",
		"127.0.0.1",
	}
	return append(hosts, s.ExtraHosts...)
}

// headlessService returns the domain under which the servers find each other.
func (s Server) headlessService() string { return fmt.Sprintf("%s-peers.%s.svc", s.Name, s.Namespace) }

func (s Server) writeFiles(files map[string][]byte) error {
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(s.Dir, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}
