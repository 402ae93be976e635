package e2e

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser starts a headless Chromium that can resolve no host name, so a page that needed another host would break.
func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.NeedTool(t, "chromium")),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	ctx, stopBrowser := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	testenv.Check(t, chromedp.Do(ctx, chromedp.EmulateViewport(1200, 520)))
	return browser{t: t, ctx: ctx}
}

func (b browser) visit(url string) {
	b.t.Helper()
	testenv.Check(b.t, chromedp.Do(b.ctx, chromedp.Navigate(url)))
}

// await waits until the page has loaded and a JavaScript expression is true.
func (b browser) await(condition string) {
	b.t.Helper()
	script := `if (document.readyState != "complete" || !(` + condition + `)) throw document.body.innerText; true`
	testenv.Eventually(b.t, func() error {
		_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script))
		return err
	})
}

func (b browser) press(keys string) {
	b.t.Helper()
	testenv.Check(b.t, chromedp.Do(b.ctx, chromedp.KeyEvent(keys)))
}

// followLink presses Tab until the focus is on a link whose text ends with suffix, and then presses Enter.
func (b browser) followLink(suffix string) {
	b.t.Helper()
	const focusedLinkText = `document.activeElement.tagName == "A" ? document.activeElement.innerText : ""`
	for range 100 {
		b.press(kb.Tab)
		text := testenv.Must(chromedp.Run(b.ctx, chromedp.Evaluate[string](focusedLinkText)))(b.t)
		if strings.HasSuffix(text, suffix) {
			b.press(kb.Enter)
			return
		}
	}
	b.t.Fatalf("the keyboard does not reach %q", suffix)
}

// expectPage waits for a page that shows text. The page must be styled, have no script or image, fit the window and
// load nothing from another origin. If $SCREENSHOTS is set, a screenshot is saved there under the name.
func (b browser) expectPage(name, text string) {
	b.t.Helper()
	b.await("document.body.innerText.includes(`" + text + "`)")
	b.await(`getComputedStyle(document.querySelector("nav")).display == "flex" &&
		!document.querySelector("script, img") &&
		document.querySelector("main").scrollWidth <= innerWidth &&
		performance.getEntriesByType("resource").every(r => r.name.startsWith(location.origin))`)

	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		screenshot := testenv.Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b.t)
		testenv.Check(b.t, os.WriteFile(filepath.Join(dir, name+".png"), screenshot, 0o644))
	}
}

func TestTheWebPageWorksByKeyboard(t *testing.T) {
	t.Parallel()
	const hostileName = `<img src=x onerror=alert(1)>`
	namespace := cluster.Namespace(t)
	hostileImage := registryHost + "/" + namespace + "/odd:1"
	absentImage := registryHost + "/absent:1"
	registry.Push(t, hostileImage, testenv.Must(ociimage.New(runtime.GOARCH, v1.Config{}, []ociimage.File{
		{Name: "package.json", Mode: 0o644, Data: []byte(`{"name":"` + hostileName + `","version":"1.0.0"}`)},
	}))(t))
	cluster.Add(t,
		harness.NewPod(namespace, hostileImage),
		harness.NewPod(namespace, absentImage),
		harness.NewScan(namespace),
	)
	plugin.AwaitFind(t, "*onerror*", catalogapi.Yes, has.Missing("ImageNotSearched", absentImage))
	plugin.AwaitStatus(t, "-n "+namespace, harness.ExitOK, has.FailedImage(absentImage, stocktake.ReasonNotFound))

	baseURL := forwardToCatalog(t)
	b := newBrowser(t)
	b.visit(baseURL)
	b.expectPage("coverage", "NotFound")

	b.await(`document.activeElement.name == "package"`)
	b.press("libc*" + kb.Tab + "<3" + kb.Enter)
	b.expectPage("find", "Deployment/worker")
	// Some namespaces have no scan, and the page must report that gap.
	b.await(`location.search.includes("version=%3C3") && document.body.innerText.includes("No scan covers")`)

	b.followLink("debian:1")
	b.expectPage("image", "Download the SBOM")
	b.followLink("Compare with another image")
	b.await(`document.activeElement.name == "to"`)
	b.press(hostileImage + kb.Enter)
	b.expectPage("diff", hostileName)

	b.visit(baseURL + "images?namespace=demo")
	b.expectPage("images", "nats:1")
}
