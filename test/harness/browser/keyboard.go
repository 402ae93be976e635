package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const maxTabStops = 200

// Press types text, which may include the keys of package kb.
func (b *Browser) Press(t *testing.T, keys string) {
	t.Helper()
	b.do(t, chromedp.KeyEvent(keys, asKeyboard))
}

// asKeyboard makes a key type nothing if the page has cancelled its keydown event, as a real one does.
func asKeyboard(event *input.DispatchKeyEventParams) {
	if event.Type == input.DispatchKeyEventTypeKeyDown {
		event.Type = input.DispatchKeyEventTypeRawKeyDown
	}
}

// PressCtrl presses a key together with Ctrl.
func (b *Browser) PressCtrl(t *testing.T, key string) {
	t.Helper()
	b.do(t, chromedp.KeyEvent(key, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

// Paste puts text into the focused field at once, which is faster than a key for each character.
func (b *Browser) Paste(t *testing.T, text string) {
	t.Helper()
	testenv.Must(chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text}))(t)
}

// TabTo presses Tab until the focus is on an element that matches a selector, and whose text contains text.
func (b *Browser) TabTo(t *testing.T, selector, text string) {
	t.Helper()
	const format = `document.activeElement.matches(%s) && document.activeElement.textContent.includes(%s)`
	hasArrived := fmt.Sprintf(format, quote(selector), quote(text))
	for range maxTabStops {
		if Evaluate[bool](t, b, hasArrived) {
			return
		}
		b.Press(t, kb.Tab)
	}
	t.Fatalf("the keyboard does not reach %s with %q at %s", selector, text, b.URL(t))
}

// Enter presses Enter, and waits until that has loaded a page.
func (b *Browser) Enter(t *testing.T) {
	t.Helper()
	Evaluate[bool](t, b, `window.isPreviousPage = true`)
	b.Press(t, kb.Enter)
	b.Await(t, `!window.isPreviousPage`)
}

// Follow goes to a link or a button as in TabTo, and loads the page that it leads to.
func (b *Browser) Follow(t *testing.T, selector, text string) {
	t.Helper()
	b.TabTo(t, selector, text)
	b.Enter(t)
}

// Download goes to a link as in TabTo, and returns the file that the browser saves from it.
func (b *Browser) Download(t *testing.T, selector, text string) (name, content string) {
	t.Helper()
	dir := t.TempDir()
	testenv.Must(chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir,
	}))(t)
	b.TabTo(t, selector, text)
	b.Press(t, kb.Enter)

	// Chromium writes under a temporary name, and may create the final file empty before it renames.
	testenv.Eventually(t, func() error {
		files, _ := filepath.Glob(filepath.Join(dir, "[^.]*"))
		if len(files) == 1 && !strings.HasSuffix(files[0], ".crdownload") {
			if data, _ := os.ReadFile(files[0]); len(data) > 0 {
				name, content = filepath.Base(files[0]), string(data)
				return nil
			}
		}
		return fmt.Errorf("the downloads are %q", files)
	})
	return name, content
}

// Clipboard returns the text that was last copied.
func (b *Browser) Clipboard(t *testing.T) string {
	t.Helper()
	testenv.Must(chromedp.CallBrowser(b.ctx, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "clipboard-read"},
		Setting:    cdpbrowser.PermissionSettingGranted,
	}))(t)
	return Evaluate[string](t, b, `navigator.clipboard.readText()`)
}
