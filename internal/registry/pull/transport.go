package pull

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var errNoTLS = errors.New("the registry does not use TLS")

// strictTransport turns off two behaviours of go-containerregistry: falling back to plain HTTP for a private
// address, which would expose credentials, and retrying after a rate limit.
type strictTransport struct {
	inner http.RoundTripper
	// host is the registry. Requests to other hosts, such as a token service, keep their scheme.
	host string
	// plainHTTP allows requests to host without TLS.
	plainHTTP bool
}

func (s strictTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	requireTLS := !s.plainHTTP && request.URL.Host == s.host
	if requireTLS && request.URL.Scheme == "http" {
		request = request.Clone(request.Context())
		request.URL.Scheme = "https"
	}

	response, err := cmp.Or(s.inner, remote.DefaultTransport).RoundTrip(request)
	if _, answeredWithoutTLS := errors.AsType[tls.RecordHeaderError](err); answeredWithoutTLS && requireTLS {
		return nil, errNoTLS
	}
	if err != nil || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}

	_ = response.Body.Close()
	failure := report.Permanent(stocktake.ReasonRateLimited, "429 Too Many Requests")
	failure.RetryAfter = retryAfter(response.Header)
	return nil, failure
}

// retryAfter returns the wait in the Retry-After header, or zero if that header is missing or invalid.
func retryAfter(header http.Header) (seconds int64) {
	text := strings.TrimSpace(header.Get("Retry-After"))
	if until, err := http.ParseTime(text); err == nil {
		// Prefer the server's clock, which may differ from the local clock.
		now, err := http.ParseTime(header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		return max(int64(until.Sub(now).Seconds()), 0)
	}
	seconds, _ = strconv.ParseInt(text, 10, 32)
	return max(seconds, 0)
}
