package webhookserver

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/kube/secretgen"
)

const (
	pollInterval = 5 * time.Second
	// startupPollInterval applies until the first certificate is loaded.
	startupPollInterval = 200 * time.Millisecond
	retryInterval       = time.Second
	// caResyncInterval is how often the CRD's CA bundle is checked, in case the CRD has been replaced.
	caResyncInterval = time.Minute
)

// certLoader polls the API server for the Secret that holds the serving certificate. The Secret is not mounted,
// because the kubelet takes a minute to update a volume.
type certLoader struct {
	secrets    corev1client.SecretInterface
	client     client.Client
	secretName string
	// certDir is the directory in which the rotator expects the certificate to appear.
	certDir string
	current atomic.Pointer[tls.Certificate]
	loaded  atomic.Bool

	// crdName names the CRD whose conversion webhook needs the CA bundle. It may be empty.
	crdName      string
	injectedCA   []byte
	caInjectedAt time.Time
}

// NeedLeaderElection returns false, because every replica serves the webhooks.
func (l *certLoader) NeedLeaderElection() bool { return false }

// Start reloads the certificate until ctx is done.
func (l *certLoader) Start(ctx context.Context) error {
	defer os.RemoveAll(l.certDir)
	for {
		wait := pollInterval
		if err := l.load(ctx); err != nil && ctx.Err() == nil {
			log.Log.Error(err, "Failed to load the webhook certificate")
			wait = retryInterval
		} else if !l.loaded.Load() {
			wait = startupPollInterval
		}

		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

// load reads the certificate from the Secret. If the Secret is missing, load creates it empty for the rotator to fill.
func (l *certLoader) load(ctx context.Context) error {
	empty := func() (secretgen.Data, error) { return nil, nil }
	secret, err := secretgen.GetOrCreate(ctx, l.secrets, metav1.ObjectMeta{Name: l.secretName}, empty)
	if err != nil || len(secret.Data) == 0 {
		return err
	}

	certPEM := secret.Data[corev1.TLSCertKey]
	pair, err := tls.X509KeyPair(certPEM, secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil //nolint:nilerr // The rotator replaces an invalid key pair.
	}

	previous := l.current.Swap(&pair)
	if previous == nil {
		// The rotator waits for this file before it reports that it is ready.
		if err := os.WriteFile(filepath.Join(l.certDir, corev1.TLSCertKey), certPEM, 0o600); err != nil {
			return err
		}
	}

	if err := l.injectCA(ctx, secret.Data["ca.crt"]); err != nil {
		return err
	}
	l.loaded.Store(true)
	return nil
}

// injectCA sets the CA bundle of the CRD's conversion webhook. The rotator could do this too, but it would cache
// every CRD in the cluster.
func (l *certLoader) injectCA(ctx context.Context, ca []byte) error {
	upToDate := bytes.Equal(ca, l.injectedCA) && time.Since(l.caInjectedAt) < caResyncInterval
	if l.crdName == "" || upToDate {
		return nil
	}

	crd := &unstructured.Unstructured{}
	crd.SetAPIVersion("apiextensions.k8s.io/v1")
	crd.SetKind("CustomResourceDefinition")
	if err := l.client.Get(ctx, client.ObjectKey{Name: l.crdName}, crd); err != nil {
		return err
	}

	bundle := base64.StdEncoding.EncodeToString(ca)
	config, hasWebhook, _ := unstructured.NestedMap(crd.Object, "spec", "conversion", "webhook", "clientConfig")
	if hasWebhook && config["caBundle"] != bundle {
		patch := fmt.Appendf(nil, `{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":%q}}}}}`, bundle)
		if err := l.client.Patch(ctx, crd, client.RawPatch(types.MergePatchType, patch)); err != nil {
			return err
		}
	}

	l.injectedCA = ca
	l.caInjectedAt = time.Now()
	return nil
}

func (l *certLoader) getCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := l.current.Load(); pair != nil {
		return pair, nil
	}
	return nil, errors.New("no certificate has been issued yet")
}
