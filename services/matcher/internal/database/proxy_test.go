package database

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
)

// Go reads the proxy's variables only once, so the test runs itself again with them.
func TestADownloadGoesThroughTheProxy(t *testing.T) {
	t.Parallel()
	const mirror, childVariable = "mirror.test", "STOCKTAKE_BEHIND_PROXY"
	if os.Getenv(childVariable) != "" {
		startMatcher(t, Options{URL: "http://" + mirror}, newStandInCatalog()).await(t, monday, "")
		return
	}

	site := t.TempDir()
	testenv.Must(grypedb.Publish(site, monday, grypedb.Log4Shell()...))(t)
	routes := http.NewServeMux()
	routes.Handle(mirror+"/", http.FileServer(http.Dir(site)))
	proxy := httptest.NewServer(routes)
	defer proxy.Close()

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1", "HTTP_PROXY="+proxy.URL, "NO_PROXY=", "no_proxy=")
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
