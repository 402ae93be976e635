package integration

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/browser"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

const (
	// suggestions matches the list only once it answers all that was typed.
	suggestions = "#q-suggestions[aria-busy=false]"
	// activeSuggestion is the text of the option that a screen reader is told about, or "".
	activeSuggestion = `document.getElementById(document.activeElement.getAttribute("aria-activedescendant"))` +
		`?.textContent ?? ""`
)

// search replaces the text of the search box.
func (s *pageScenario) search(t *testing.T, text string) {
	t.Helper()
	s.PressCtrl(t, "k")
	s.Press(t, text)
}

func (s *pageScenario) expectQuery(t *testing.T, want url.Values) {
	t.Helper()
	expectEqual(t, "the URL's query", want, testenv.Must(url.Parse(s.URL(t)))(t).Query())
}

func (s *pageScenario) checkSearch(t *testing.T) {
	s.open(t, "/")
	s.search(t, "onerror")
	s.AwaitText(t, suggestions, markupPackage)
	s.Press(t, kb.ArrowDown)
	s.expectPopupAudited(t, "suggestions")
	s.Press(t, kb.Escape)
	s.Await(t, `document.querySelector("`+suggestions+`").hidden && document.activeElement.value == "onerror"`)

	// The arrows go round a workload, a package, an image and the typed text.
	s.search(t, "cart")
	s.AwaitText(t, suggestions, "StatefulSet/cart", "reg.test/cart:2.0.0")
	var visited []string
	for _, key := range []string{kb.ArrowUp, kb.ArrowDown, kb.ArrowDown, kb.ArrowDown, kb.ArrowUp} {
		s.Press(t, key)
		visited = append(visited, browser.Evaluate[string](t, s.Browser, activeSuggestion))
	}
	image := "Imagereg.test/cart:2.0.0" + inventory.ShortDigest(standin.Digest("reg.test/cart:2.0.0"))
	workload := "WorkloadStatefulSet/cart" + s.mine
	expectEqual(t, "the suggestions", []string{image, "", workload, "Packagecart", workload}, visited)

	// A choice survives the answer that arrives after it. Real keys could not be sure to come first.
	browser.Evaluate[bool](t, s.Browser, `{
		const input = document.activeElement;
		input.value = "car";
		input.dispatchEvent(new Event("input"));
		input.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowDown"}));
	}`)
	s.AwaitText(t, suggestions+" [aria-selected=true]", "StatefulSet/cart")
	s.Enter(t)
	s.AwaitText(t, "h1", "StatefulSet/cart")

	s.search(t, "log4j-core <2.15")
	s.Enter(t)
	s.AwaitText(t, "#matches", "StatefulSet/shop", "StatefulSet/bank")
	s.search(t, strings.ToLower(log4Shell))
	s.AwaitText(t, suggestions, log4Shell)
	s.Enter(t)
	s.AwaitText(t, "h1", log4Shell)
}

func (s *pageScenario) openMenu(t *testing.T, id string) {
	t.Helper()
	s.TabTo(t, id+" summary", "")
	s.Press(t, kb.Enter)
	s.Await(t, `document.querySelector("`+id+`").open`)
}

func (s *pageScenario) checkMenus(t *testing.T) {
	s.open(t, "/workloads", "StatefulSet/shop")
	s.openMenu(t, "#namespace-menu")
	s.Press(t, kb.Tab+kb.Escape)
	s.Await(t, `document.activeElement.matches("#namespace-menu:not([open]) summary")`)

	s.openMenu(t, "#namespace-menu")
	s.expectPopupAudited(t, "namespace-menu")
	position := slices.Index(s.Texts(t, "#namespace-menu option"), s.theirs)
	s.Press(t, kb.Tab+strings.Repeat(kb.ArrowDown, max(position, 0)))
	s.Follow(t, "#namespace-menu button", "Apply")
	s.AwaitText(t, "#workloads", "StatefulSet/bank", "!StatefulSet/shop")

	s.openMenu(t, "#time-menu")
	s.expectPopupAudited(t, "time-menu")
	s.Follow(t, "#time-menu a", "Last 24 hours")
	filters := url.Values{"namespace": {s.theirs}, "since": {"24h"}}
	s.expectQuery(t, filters)

	s.Follow(t, "nav a", "Findings")
	s.Follow(t, "#findings a", log4Shell)
	s.expectQuery(t, filters)
	s.AwaitText(t, "#affected", "StatefulSet/bank", "!StatefulSet/shop")
	s.search(t, "pad")
	s.AwaitText(t, suggestions, "PACKAGE pad", "!"+log4Shell)
	s.Press(t, kb.ArrowUp)
	s.Enter(t)
	s.expectQuery(t, url.Values{"namespace": {s.theirs}, "since": {"24h"}, "package": {"pad"}})

	// The field that is left empty stays out of the URL.
	s.openMenu(t, "#time-menu")
	s.TabTo(t, "input[name=since]", "")
	s.Press(t, "14d")
	s.Enter(t)
	s.expectQuery(t, url.Values{"namespace": {s.theirs}, "since": {"14d"}, "package": {"pad"}})
	s.Follow(t, "a.clear", "")
	s.expectQuery(t, url.Values{"package": {"pad"}})
}

func (s *pageScenario) checkTables(t *testing.T) {
	const names = "#workloads td:first-child a"
	var want []string
	for _, name := range []string{"api", "bank", "broken", "canary", "cart", "odd", "shop"} {
		want = append(want, "StatefulSet/"+name)
	}
	s.open(t, "/workloads")
	s.Follow(t, "th a", "Workload")
	expectEqual(t, "the ascending rows", want, s.Texts(t, names))
	s.Follow(t, `th[aria-sort="ascending"] a`, "Workload")
	slices.Reverse(want)
	expectEqual(t, "the descending rows", want, s.Texts(t, names))

	s.TabTo(t, "#workloads input", "")
	s.Press(t, "SET/CA")
	s.Enter(t)
	expectEqual(t, "the filtered rows", []string{"StatefulSet/cart", "StatefulSet/canary"}, s.Texts(t, names))
}

func (s *pageScenario) checkCompare(t *testing.T) {
	s.open(t, "/diff")
	s.TabTo(t, "#from", "")
	s.Press(t, strings.TrimPrefix(movedDigest, "sha256:")[:12])
	s.AwaitText(t, "#from-suggestions[aria-busy=false]", movingTag)
	s.Press(t, kb.ArrowDown+kb.Enter)
	s.Await(t, `document.activeElement.value == "`+movingTag+"@"+movedDigest+`"`)

	s.Press(t, kb.Tab+"api:latest")
	s.Enter(t)
	s.Follow(t, `#to-choices a[href*="`+standin.Digest(movingTag)+`"]`, movingTag)
	s.AwaitText(t, "#changes tbody", "router", "2.0 1.0")
}

func (s *pageScenario) checkTheme(t *testing.T) {
	background := func() string {
		return browser.Evaluate[string](t, s.Browser, `getComputedStyle(document.body).backgroundColor`)
	}
	s.open(t, "/")
	s.Use(t, browser.Desktop("dark"))
	dark := background()
	s.Use(t, browser.Desktop("light"))
	light := background()
	if light == dark {
		t.Fatalf("the background is %s in both schemes", light)
	}

	for _, want := range []string{dark, light} {
		s.TabTo(t, "#theme", "")
		s.Press(t, kb.Enter)
		expectEqual(t, "the background after the switch", want, background())
		s.open(t, "/")
		expectEqual(t, "the background after a reload", want, background())
	}
}

func (s *pageScenario) checkDownloads(t *testing.T) {
	const image = "reg.test/cart:2.0.0"
	s.open(t, "/image?name="+image)
	name, content := s.Download(t, "a", "Download the SBOM")
	digits := strings.TrimPrefix(inventory.ShortDigest(standin.Digest(image)), "sha256:")
	if !strings.HasPrefix(name, "cart_2.0.0_") || !strings.HasSuffix(name, digits+".cdx.json") {
		t.Errorf("the SBOM of %s is saved as %s", image, name)
	}
	expectEqual(t, "the SBOM", cartSBOM("2.0.0"), content)

	name, content = s.Download(t, "a.csv", "")
	expectEqual(t, "the CSV's name", "packages.csv", name)
	var packages []string
	for _, row := range testenv.Must(parseCSV(content))(t) {
		packages = append(packages, row["purl"])
	}
	packages = slices.DeleteFunc(packages, func(purl string) bool { return purl == "" })
	expectEqual(t, "the CSV's packages", []string{"pkg:npm/cart@2.0.0", "pkg:npm/db@7.0.0"}, packages)
}

func (s *pageScenario) checkException(t *testing.T) {
	path := "/advisories/" + log4Shell + "?namespace=" + s.theirs
	s.open(t, path, "Affected Found in 1 image")
	s.TabTo(t, "#exception button", "Copy")
	s.Press(t, kb.Enter)
	s.AwaitText(t, "#exception", "Copied")

	for _, object := range testenv.Must(harness.Decode([]byte(s.Clipboard(t))))(t) {
		s.Add(t, object)
	}
	s.open(t, path, "StatefulSet/bank", "excepted", "!Set it aside")
	s.open(t, "/advisories/"+log4Shell+"?namespace="+s.mine, "Affected Found in 1 image")
}
