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
	"github.com/stocktake-k8s/stocktake/test/harness"
)

type browser struct {
	*testing.T
	ctx context.Context
}

// newBrowser can look up no host, so a page that needed one would show it.
func newBrowser(t *testing.T) browser {
	ctx, stop := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.NeedTool(t, "chromium")), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	testenv.Check(t, chromedp.Do(ctx, chromedp.EmulateViewport(1200, 520)))
	return browser{t, ctx}
}

// await waits for a JavaScript expression to hold.
func (b browser) await(condition string) {
	b.Helper()
	testenv.Eventually(b, func() error {
		_, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`if (document.readyState != "complete" || !(`+condition+`)) throw document.body.innerText; true`))
		return err
	})
}

func (b browser) press(keys string) {
	b.Helper()
	testenv.Check(b, chromedp.Do(b.ctx, chromedp.KeyEvent(keys)))
}

// open tabs to the link that ends in a text, and follows it.
func (b browser) open(text string) {
	b.Helper()
	for range 100 {
		if b.press(kb.Tab); strings.HasSuffix(testenv.Must(chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.activeElement.tagName == "A" ? document.activeElement.innerText : ""`)))(b), text) {
			b.press(kb.Enter)
			return
		}
	}
	b.Fatalf("the keyboard does not reach %q", text)
}

// expect waits for a text, checks that the page is styled, fits and needs no other host, and saves a picture to $SCREENSHOTS.
func (b browser) expect(name, text string) {
	b.Helper()
	b.await("document.body.innerText.includes(`" + text + "`)")
	b.await(`getComputedStyle(document.querySelector("nav")).display == "flex" && !document.querySelector("script, img") &&
		document.querySelector("main").scrollWidth <= innerWidth && performance.getEntriesByType("resource").every(r => r.name.startsWith(location.origin))`)
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		testenv.Check(b, os.WriteFile(filepath.Join(dir, name+".png"), testenv.Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b), 0o644))
	}
}

func TestTheWebPageByKeyboard(t *testing.T) {
	t.Parallel()
	const hostile = `<img src=x onerror=alert(1)>`
	namespace := cluster.Namespace(t)
	odd := registryHost + "/" + namespace + "/odd:1"
	registry.Push(t, odd, testenv.Must(ociimage.New(runtime.GOARCH, v1.Config{}, []ociimage.File{
		{Name: "package.json", Mode: 0o644, Data: []byte(`{"name":"` + hostile + `","version":"1.0.0"}`)},
	}))(t))
	cluster.Add(t, harness.NewPod(namespace, odd), harness.NewPod(namespace, registryHost+"/absent:1"), harness.NewScan(namespace))
	plugin.Await(t, "find *onerror*", 0, "absent:1")
	plugin.Await(t, "status -n "+namespace, 0, "NotFound")

	ui := follow(t, "ui", "--no-browser", "--port=0")
	if !ui.Scan() {
		t.Fatal("ui printed no address")
	}
	b := newBrowser(t)
	visit := func(path string) { testenv.Check(t, chromedp.Do(b.ctx, chromedp.Navigate(ui.Text()+path))) }
	visit("")
	b.expect("coverage", "NotFound")
	b.await(`document.activeElement.name == "package"`)
	b.press("libc*" + kb.Tab + "<3" + kb.Enter)
	b.expect("find", "Deployment/worker")
	b.await(`location.search.includes("version=%3C3") && document.body.innerText.includes("No scan covers")`)
	b.open("debian:1")
	b.expect("image", "Download the SBOM")
	b.open("Compare with another image")
	b.await(`document.activeElement.name == "to"`)
	b.press(odd + kb.Enter)
	b.expect("diff", hostile)
	visit("images?namespace=demo")
	b.expect("images", "nats:1")
}
