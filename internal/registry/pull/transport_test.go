package pull

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// dialOnly returns a transport that connects to address, whatever the request's host.
func dialOnly(address string) *http.Transport {
	return &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", address) },
	}
}

func TestPlainHTTPIsUsedOnlyForListedHosts(t *testing.T) {
	var requests atomic.Int32
	reg := registry.Start(t, func(http.ResponseWriter, *http.Request) bool {
		requests.Add(1)
		return false
	})
	reg.Push(t, "app:1", registry.Image(t, "amd64", "a"))

	// By itself, go-containerregistry would fall back to plain HTTP for the private address.
	for _, host := range []string{"10.1.2.3:5000", "reg.test"} {
		requests.Store(0)
		client := Client{Transport: dialOnly(reg.Host)}
		expectFailure(t, byTag(host+"/app:1"), client, stocktake.ReasonRegistryUnavailable, "registries.plainHTTP")
		if requests.Load() > 0 {
			t.Errorf("%s got a request without TLS", host)
		}

		client.Registries.PlainHTTP = []string{"http://" + host + "/"}
		testenv.Must(pullImage(t, byTag(host+"/app:1"), client))(t)
	}
}

func TestARefusedConnectionDoesNotMentionPlainHTTP(t *testing.T) {
	client := Client{Transport: dialOnly(testenv.Must(testenv.FreeAddress())(t))}
	failure := expectFailure(t, byTag("10.1.2.3:5000/app:1"), client,
		stocktake.ReasonRegistryUnavailable, "cannot reach 10.1.2.3:5000 (dial tcp")
	if strings.Contains(failure.Message, "http:") || !strings.Contains(failure.Message, "connection refused") {
		t.Errorf("got %q", failure.Message)
	}
}

func TestARateLimitIsReportedAndNotRetried(t *testing.T) {
	tests := []struct {
		name        string
		retryAfter  string
		wantSeconds int64
	}{
		{name: "seconds", retryAfter: "120", wantSeconds: 120},
		{name: "a date", retryAfter: "Fri, 02 Jan 2026 12:05:00 GMT", wantSeconds: 300},
		{name: "an invalid value", retryAfter: "soon", wantSeconds: 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var requests atomic.Int32
			reg := registry.Start(t, func(w http.ResponseWriter, r *http.Request) bool {
				if !strings.Contains(r.URL.Path, "/manifests/") {
					return false
				}
				requests.Add(1)
				w.Header().Set("Date", "Fri, 02 Jan 2026 12:00:00 GMT")
				w.Header().Set("Retry-After", tt.retryAfter)
				return registry.RespondWith("/", http.StatusTooManyRequests)(w, r)
			})
			// Neither the second ref nor the anonymous try may cause another request.
			wanted := byTag(reg.Host + "/app:1")
			wanted.Refs = append(wanted.Refs, reg.Host+"/other:1")
			client := Client{Credentials: keyring.Keyring{credentialFor(reg.Host, "")}}

			failure := expectFailure(t, wanted, client, stocktake.ReasonRateLimited, "429")
			if failure.RetryAfter != tt.wantSeconds || failure.Registry != reg.Host || !failure.Permanent {
				t.Errorf("got %+v, want a permanent failure that pauses %s for %ds", failure, reg.Host, tt.wantSeconds)
			}
			if got := requests.Load(); got != 1 {
				t.Errorf("got %d requests for manifests, want 1", got)
			}
		})
	}
}
