package pull

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var errPlain = errors.New("it does not speak TLS")

// guard stops what the library would do unasked: send a login without TLS to a private address,
// and ask again after a rate limit.
type guard struct {
	inner http.RoundTripper
	host  string
	plain bool
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	strict := !g.plain && request.URL.Host == g.host
	if strict && request.URL.Scheme == "http" {
		request = request.Clone(request.Context())
		request.URL.Scheme = "https"
	}
	response, err := cmp.Or(g.inner, remote.DefaultTransport).RoundTrip(request)
	if _, plainAnswer := errors.AsType[tls.RecordHeaderError](err); plainAnswer && strict {
		return nil, errPlain
	} else if err != nil || response.StatusCode != http.StatusTooManyRequests {
		return response, err
	}
	_ = response.Body.Close()
	failure := report.Permanent(stocktake.ReasonRateLimited, "429 Too Many Requests")
	failure.RetryAfter = retryAfter(response.Header)
	return nil, failure
}

// retryAfter returns zero if the header is absent or makes no sense.
func retryAfter(header http.Header) (seconds int64) {
	text := strings.TrimSpace(header.Get("Retry-After"))
	if until, err := http.ParseTime(text); err == nil {
		now, err := http.ParseTime(header.Get("Date")) // by the same clock
		if err != nil {
			now = time.Now()
		}
		return max(int64(until.Sub(now).Seconds()), 0)
	}
	seconds, _ = strconv.ParseInt(text, 10, 32)
	return max(seconds, 0)
}

func unreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op != "read"
}
