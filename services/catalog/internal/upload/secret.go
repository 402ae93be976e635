package upload

import (
	"context"
	"crypto/tls"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
)

const (
	// secretTTL is how long the Secret is reused, and failureTTL is how long the failure to read it is.
	secretTTL     = 10 * time.Second
	failureTTL    = time.Second
	secretTimeout = 5 * time.Second
)

// keys is the content of the dispatcher's Secret.
type keys struct {
	certificate tls.Certificate
	signingKey  []byte
}

// secretCache reads the Secret when it is needed, because the dispatcher may create or replace it at any time.
type secretCache struct {
	reader client.Reader
	name   client.ObjectKey
	clock  clock.PassiveClock

	mu        sync.Mutex
	keys      *keys
	err       error
	expiresAt time.Time
}

// get keeps using the last keys while the API server does not answer.
func (c *secretCache) get(ctx context.Context) (*keys, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clock.Now().Before(c.expiresAt) {
		return c.keys, c.err
	}

	// Other requests share the result, so this one's cancellation must not decide it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), secretTimeout)
	defer cancel()
	var secret corev1.Secret
	err := c.reader.Get(ctx, c.name, &secret)
	switch {
	case err == nil:
		c.keys, c.err = parseKeys(&secret)
	case c.keys == nil || apierrors.IsNotFound(err):
		c.keys, c.err = nil, fmt.Errorf("reading the Secret %s, which the dispatcher creates: %w", c.name, err)
	}

	c.expiresAt = c.clock.Now().Add(secretTTL)
	if c.err != nil {
		c.expiresAt = c.clock.Now().Add(failureTTL)
	}
	return c.keys, c.err
}

func parseKeys(secret *corev1.Secret) (*keys, error) {
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, fmt.Errorf("the Secret %s is invalid, so delete it to get a new one: %w", secret.Name, err)
	}
	return &keys{certificate: certificate, signingKey: secret.Data[catalogupload.SigningKey]}, nil
}

func (c *secretCache) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	current, err := c.get(hello.Context())
	if err != nil {
		return nil, err
	}
	return &current.certificate, nil
}
