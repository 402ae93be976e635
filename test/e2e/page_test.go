package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/test/harness/browser"
)

// test/integration covers every view. This test covers what only the real scanner records.
func TestTheWebPageShowsWhatTheScannerFound(t *testing.T) {
	t.Parallel()
	b := browser.New(t)
	b.VisitUntil(t, forwardToCatalog(t)+"workloads/demo/Deployment/worker", "debian:1")
	b.Follow(t, `#containers a[href^="/image?"]`, "debian:1")
	b.ExpectSound(t)

	b.Follow(t, "#packages .choices a", "Layer 1")
	b.AwaitText(t, "#packages .choices [aria-current]", "Layer 1")
	b.AwaitText(t, "#packages tbody", "libc6")
	b.Await(t, `[...document.querySelectorAll('td[data-label="Needed by"]')].some(cell => cell.textContent.trim())`)

	name, content := b.Download(t, "a", "Download the SBOM")
	if !strings.HasPrefix(name, "debian_1_") || !strings.Contains(content, "pkg:deb/debian/libc6@") {
		t.Errorf("the SBOM is saved as %s, with %.500s", name, content)
	}
}

// This test takes the README's picture. hack/e2e.sh runs it alone, before it changes the demo for the other tests.
func TestTheDemosOverviewLeadsToLog4Shell(t *testing.T) {
	if os.Getenv("STOCKTAKE_E2E") != "demo" {
		t.Skip("it needs the demo as it starts: run hack/e2e.sh with SCREENSHOTS set")
	}
	b := browser.New(t)
	b.VisitUntil(t, forwardToCatalog(t), "Known exploited 1", "Upgrade log4j-core")
	b.ExpectSound(t)
	b.Screenshot(t, "overview")
}
