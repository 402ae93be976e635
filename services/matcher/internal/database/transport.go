package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
)

const (
	// stallTimeout is how long a server may send nothing.
	stallTimeout = 30 * time.Second
	// downloadTimeout ends a download that only trickles.
	downloadTimeout = time.Hour
	maxRedirects    = 10
)

// newHTTPClient returns the client for sources. It takes the proxy and the CA bundle from the environment.
func newHTTPClient(stall time.Duration) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// A server may label a .tar.gz as gzip-encoded, and its checksum is of the compressed bytes.
	transport.DisableCompression = true
	return &http.Client{
		Transport:     stallGuard{inner: transport, timeout: stall},
		CheckRedirect: checkRedirect,
		Timeout:       downloadTimeout,
	}
}

// checkRedirect keeps a credential or a signed URL from the next host, and a download from losing TLS.
func checkRedirect(request *http.Request, via []*http.Request) error {
	switch {
	case len(via) >= maxRedirects:
		return fmt.Errorf("it was redirected %d times", maxRedirects)
	case via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https":
		return errors.New("it was redirected from HTTPS to plain HTTP")
	case request.URL.Host != via[0].URL.Host:
		request.Header.Del("Authorization")
	}
	request.Header.Del("Referer")
	return nil
}

// stallGuard fails a request whose server goes silent, before the response or in the middle of it.
type stallGuard struct {
	inner   http.RoundTripper
	timeout time.Duration
}

func (g stallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &guardedBody{ctx: ctx, cancel: cancel, timeout: g.timeout}
	body.timer = time.AfterFunc(g.timeout, func() { cancel(fmt.Errorf("the server sent nothing for %s", g.timeout)) })
	defer body.timer.Stop()

	request = request.Clone(ctx)
	request.Header.Set("User-Agent", "stocktake/"+buildinfo.Get())
	response, err := g.inner.RoundTrip(request)
	if err != nil {
		defer cancel(nil)
		return nil, body.explain(err)
	}
	body.ReadCloser, response.Body = response.Body, body
	return response, nil
}

// guardedBody runs the timer only during a Read, so that a slow disk does not count as a silent server.
type guardedBody struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
}

func (b *guardedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.timeout)
	defer b.timer.Stop()
	n, err := b.ReadCloser.Read(p)
	return n, b.explain(err)
}

func (b *guardedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// explain replaces "context canceled", which is all that HTTP/2 says, with the cause.
func (b *guardedBody) explain(err error) error {
	if errors.Is(err, context.Canceled) && b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}
