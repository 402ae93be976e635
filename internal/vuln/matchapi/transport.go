package matchapi

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
)

// SecretReader returns the current content of the matcher's Secret.
type SecretReader func(context.Context) (map[string][]byte, error)

// NewHTTPClient returns a client that trusts only the catalog's certificate, and sends the matcher's token. It reads
// the Secret for the first request, and again after a failure, because the dispatcher may replace it at any time.
func NewHTTPClient(readSecret SecretReader) *http.Client {
	return &http.Client{
		Transport:     &transport{readSecret: readSecret},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type transport struct {
	readSecret SecretReader
	// verified is false until the Secret has been read, and after a failure that a new Secret could explain.
	verified atomic.Bool

	mu     sync.Mutex
	secret map[string][]byte
	inner  *http.Transport
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	inner, token, err := t.current(request.Context())
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}

	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := inner.RoundTrip(request)
	if err != nil || response.StatusCode == http.StatusUnauthorized {
		t.verified.Store(false)
	}
	return response, err
}

// current keeps using the last Secret while it cannot be read, so matching does not depend on the API server.
func (t *transport) current(ctx context.Context) (inner *http.Transport, token string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.verified.Swap(true) {
		if err := t.reload(ctx); err != nil && t.inner == nil {
			t.verified.Store(false)
			return nil, "", err
		}
	}
	return t.inner, string(t.secret[catalogupload.TokenKey]), nil
}

func (t *transport) reload(ctx context.Context) error {
	secret, err := t.readSecret(ctx)
	if err != nil || (t.inner != nil && maps.EqualFunc(secret, t.secret, slices.Equal)) {
		return err
	}
	inner, err := catalogupload.NewTransport(secret[catalogupload.CertificateKey])
	if err != nil {
		return fmt.Errorf("the matcher's Secret is invalid: %w", err)
	}
	inner.MaxIdleConnsPerHost = maxIdleConnections

	if t.inner != nil {
		t.inner.CloseIdleConnections()
	}
	t.secret, t.inner = secret, inner
	return nil
}

// maxIdleConnections saves a TLS handshake for each SBOM, when several are fetched at once.
const maxIdleConnections = 16
