package pull

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestResolveSendsOneHEADRequestToTheMirrorWithItsCredentials(t *testing.T) {
	var heads, others atomic.Int32
	count := func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodHead {
			heads.Add(1)
		} else if r.URL.Path != "/v2/" {
			others.Add(1)
		}
		return false
	}
	upstream := registry.Start(t, count)
	mirror := registry.Start(t, count, registry.RequireBasicAuth("/", "me", "secret"))
	want := mirror.Push(t, "app:1", registry.Index(t, registry.Image(t, "amd64", "a")))
	client := Client{Credentials: keyring.Keyring{{Scope: mirror.Host, Username: "me", Password: "secret"}}}
	client.Registries.Mirrors = map[string][]string{upstream.Host: {mirror.Host}}

	got := testenv.Must(client.Resolve(t.Context(), byTag(upstream.Host+"/app:1")))(t)
	if got != want || heads.Load() != 1 || others.Load() != 0 {
		t.Errorf("got %s after %d HEAD and %d other requests, want %s after one HEAD", got, heads.Load(), others.Load(), want)
	}

	_, err := client.Resolve(t.Context(), byTag(mirror.Host+"/app:deleted"))
	if failure, ok := errors.AsType[*report.Failure](err); !ok || failure.Reason != stocktake.ReasonNotFound {
		t.Errorf("a deleted tag: got %v, want NotFound", err)
	}
}

func TestResolveSendsAGETOnlyIfHEADCannotGiveTheDigest(t *testing.T) {
	tests := []struct {
		name       string
		headStatus int
		wantGET    bool
	}{
		{name: "no digest header", headStatus: http.StatusOK, wantGET: true},
		{name: "no such method", headStatus: http.StatusMethodNotAllowed, wantGET: true},
		{name: "denied", headStatus: http.StatusForbidden},
		{name: "rate-limited", headStatus: http.StatusTooManyRequests},
	}
	for _, tt := range tests {
		var sentGET atomic.Bool
		reg := registry.Start(t, func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/manifests/") {
				sentGET.Store(true)
			}
			return r.Method == http.MethodHead && registry.RespondWith("/", tt.headStatus)(w, r)
		})
		want := reg.Push(t, "app:1", registry.Image(t, "amd64", "a"))

		got, err := anonymous.Resolve(t.Context(), byTag(reg.Host+"/app:1"))
		if sentGET.Load() != tt.wantGET || (got == want) != tt.wantGET || (err == nil) != tt.wantGET {
			t.Errorf("%s: got %q and %v, with a GET: %t", tt.name, got, err, sentGET.Load())
		}
	}
}
