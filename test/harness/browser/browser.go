// Package browser drives the catalog's web page in a headless Chromium. It is apart from package harness so that only
// the suites with a browser link chromedp.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Screen is the size of a window, and the colour scheme that its system prefers.
type Screen struct {
	Width, Height int64
	Scheme        string
}

// Desktop returns a laptop's screen. The scheme is "light" or "dark".
func Desktop(scheme string) Screen { return Screen{Width: 1280, Height: 800, Scheme: scheme} }

// Phone returns a phone's screen.
func Phone(scheme string) Screen { return Screen{Width: 390, Height: 844, Scheme: scheme} }

func (s Screen) String() string { return fmt.Sprintf("%d-%s", s.Width, s.Scheme) }

// Browser is a Chromium with one tab.
type Browser struct{ ctx context.Context }

// New starts a browser that can resolve no host name, so a page that needed another host would break. The test fails
// if a page opens a dialog, throws an exception, or violates its content security policy.
func New(t *testing.T) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.NeedTool(t, "chromium")),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.WSURLReadTimeout(testenv.Timeout),
	)
	ctx, stopBrowser := chromedp.NewExecAllocator(t.Context(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)

	testenv.Check(t, chromedp.Do(ctx)) // The browser lives as long as the context of its first action.

	b := &Browser{ctx: ctx}
	b.Use(t, Desktop("light"))
	focus := emulation.SetFocusEmulationEnabledParams{Enabled: true}
	testenv.Must(chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, focus))(t)
	b.failOnErrors(t)
	return b
}

func (b *Browser) failOnErrors(t *testing.T) {
	var watchers sync.WaitGroup
	t.Cleanup(watchers.Wait) // They end with the test's context.
	messages, dialogs := chromedp.Console(b.ctx), chromedp.Events(b.ctx, page.JavascriptDialogOpening)
	watchers.Go(func() {
		for message, err := range messages {
			// Chromium also logs an error page's status. ExpectSound checks what a page has loaded.
			isError := message.IsException() || (message.Type == chromedp.ConsoleError && message.Source != "network")
			if err == nil && isError {
				t.Errorf("the console has an error from %s: %s", message.URL, message.Text)
			}
		}
	})
	watchers.Go(func() {
		for dialog, err := range dialogs {
			if err == nil {
				t.Errorf("%s opened the dialog %q", dialog.URL, dialog.Message)
				_, _ = chromedp.Call(b.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{})
			}
		}
	})
}

// Use changes the screen. The page is not loaded again.
func (b *Browser) Use(t *testing.T, screen Screen) {
	t.Helper()
	b.do(t, chromedp.EmulateViewport(screen.Width, screen.Height))
	testenv.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.Scheme}},
	}))(t)
}

func (b *Browser) do(t *testing.T, action chromedp.Action[chromedp.Void]) {
	t.Helper()
	testenv.Must(run(b, action))(t)
}

func run[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, testenv.Timeout)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Evaluate returns the value of a JavaScript expression, or of the promise that it gives.
func Evaluate[T any](t *testing.T, b *Browser, expression string) T {
	t.Helper()
	return testenv.Must(run(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise)))(t)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}

// Visit loads a page.
func (b *Browser) Visit(t *testing.T, url string) {
	t.Helper()
	b.do(t, chromedp.Navigate(url))
}

// VisitUntil loads a page again and again until its content has every part, as in AwaitText.
func (b *Browser) VisitUntil(t *testing.T, url string, parts ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		b.Visit(t, url)
		return b.hasText("main", parts)
	})
}

// URL returns the page's address.
func (b *Browser) URL(t *testing.T) string {
	t.Helper()
	return Evaluate[string](t, b, "location.href")
}

// Await waits until the page has loaded and a JavaScript expression is true.
func (b *Browser) Await(t *testing.T, condition string) {
	t.Helper()
	script := `document.readyState == "complete" && (` + condition + `) ? "" :
		location + "\n" + document.body.innerText`
	testenv.Eventually(t, func() error {
		text, err := run(b, chromedp.Evaluate[string](script))
		if text != "" {
			return fmt.Errorf("want %s at %.3000s", condition, text)
		}
		return err
	})
}

// AwaitText waits until the visible text of the first element that matches a selector has every part. A space in a
// part matches any run of white space. A part that starts with "!" must be absent.
func (b *Browser) AwaitText(t *testing.T, selector string, parts ...string) {
	t.Helper()
	testenv.Eventually(t, func() error { return b.hasText(selector, parts) })
}

func (b *Browser) hasText(selector string, parts []string) error {
	text, err := run(b, chromedp.Evaluate[string](`document.querySelector(`+quote(selector)+`).innerText`))
	if err != nil {
		return fmt.Errorf("reading %s: %w", selector, err)
	}
	text = strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if wanted, wantAbsent := strings.CutPrefix(part, "!"); strings.Contains(text, wanted) == wantAbsent {
			return fmt.Errorf("want %q in %s: %.3000s", part, selector, text)
		}
	}
	return nil
}

// Texts returns the visible text of each element that matches a selector.
func (b *Browser) Texts(t *testing.T, selector string) []string {
	t.Helper()
	return Evaluate[[]string](t, b, `[...document.querySelectorAll(`+quote(selector)+`)].map(e => e.innerText)`)
}

// Screenshot saves the whole page as $SCREENSHOTS/NAME.png, if that variable is set.
func (b *Browser) Screenshot(t *testing.T, name string) {
	t.Helper()
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		image := testenv.Must(run(b, chromedp.FullScreenshot(100)))(t)
		testenv.Check(t, os.MkdirAll(dir, 0o755))
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o644))
	}
}
