package integration

import (
	"net/url"
	"testing"

	"github.com/stocktake-k8s/stocktake/test/harness/browser"
)

// The steps share a cluster and a browser. The last three change the cluster.
func TestTheWebPageWorksInABrowser(t *testing.T) {
	t.Parallel()
	s := newPageScenario(t)
	t.Run("every view is sound and accessible", s.checkViews)
	t.Run("the search box suggests", s.checkSearch)
	t.Run("links keep the menus' filters", s.checkMenus)
	t.Run("tables sort and filter", s.checkTables)
	t.Run("compare chooses between digests", s.checkCompare)
	t.Run("the theme survives a reload", s.checkTheme)
	t.Run("files are downloaded", s.checkDownloads)
	t.Run("the copied exception applies", s.checkException)
	t.Run("each token sees its own namespace", s.checkLogins)
	t.Run("an open page survives a restart", s.checkRestart)
}

type pageView struct {
	name, url string
	// want holds parts of the content, as in AwaitText.
	want []string
	// onFirstScreen selects what a phone must show without scrolling.
	onFirstScreen string
}

func (s *pageScenario) views(t *testing.T) []pageView {
	s.open(t, "/fixes", "Upgrade log4j-core")
	fix := browser.Evaluate[string](t, s.Browser, `document.querySelector("#fixes tbody a").getAttribute("href")`)
	view := func(name, path string, want ...string) pageView {
		return pageView{name: name, url: s.catalog.Local + path, want: want}
	}
	answer := func(table string, v pageView) pageView {
		v.onFirstScreen = table + ` tbody tr:first-child a[href^="/workloads/"]`
		return v
	}
	cart := "/workloads/" + s.mine + "/StatefulSet/cart"
	license := "/license?name=" + url.QueryEscape(markupLicense)
	return []pageView{
		view("overview", "/", "Known exploited 1", "Upgrade log4j-core", s.empty+" Empty", s.unscanned+" Unscanned"),
		view("trend", "/trend", "Workloads by their worst finding", "Today's advisories"),
		view("findings", "/findings", log4Shell, oldAdvisory, theirAdvisory, markupDescription),
		answer("#affected", view("advisory", "/advisories/"+log4Shell,
			"Affected Found in 2 images", "StatefulSet/shop", markupOwner, "kind: VulnerabilityException")),
		answer("#affected", view("advisory-markup", "/advisories/"+oldAdvisory, markupDescription, "StatefulSet/bank")),
		view("fixes", "/fixes", "Upgrade log4j-core from 2.14.1 to 2.15.0", "Upgrade pad"),
		view("fix", fix, "It removes 1 finding from 2 images", "reg.test/mine:1", markupOwner),
		view("workloads", "/workloads", "StatefulSet/broken", "StatefulSet/bank", markupOwner),
		view("workload", cart, "reg.test/cart:2.0.0", "cart 1.0.0 → 2.0.0", markupOwner),
		view("workload-findings", "/workloads/"+s.mine+"/StatefulSet/shop?tab=findings", log4Shell, "!"+theirAdvisory),
		view("images", "/images", "reg.test/mine:1", movingTag, "NotFound"),
		view("image", "/image?name=odd:1", "Download the SBOM", markupPackage, markupLicense),
		view("image-findings", "/image?name=mine:1&tab=findings", log4Shell, "!"+theirAdvisory),
		view("image-licenses", "/image?name=odd:1&tab=licenses", markupLicense, "!"+markupPackage),
		view("image-workloads", "/image?name=odd:1&tab=workloads", "StatefulSet/odd", markupOwner),
		view("image-failed", "/image?name=absent:1", "Not certain", "NotFound", "!Download the SBOM"),
		view("compare", "/diff?from=cart:2.0.0&to=odd:1", "They differ in 3 packages", markupPackage),
		view("compare-digests", "/diff?from=api:latest&to=odd:1", "From which image?", "stands for 2 images"),
		view("licenses", "/licenses", "SSPL-1.0", "Not known", markupLicense),
		view("license", license, markupLicense, "StatefulSet/odd"),
		view("license-packages", license+"&tab=packages", markupPackage),
		view("scans", "/scans", scanID(s.scan), "reg.test/absent:1", "Vulnerability database"),
		answer("#matches", view("search", "/search?q=log4j-core", "Found in 2 images", "StatefulSet/shop")),
		answer("#matches", view("search-markup", "/find?package=*onerror*", markupPackage, "StatefulSet/odd")),
		view("search-empty", "/find", "Type any of these"),
		view("not-found", "/nowhere", "There is no page at /nowhere", "Go to the overview"),
		{name: "login", url: s.catalog.Exposed, want: []string{"Kubernetes bearer token"}},
	}
}

// Each view gets both widths and both schemes. The pairs alternate, because all four would take twice as long.
func (s *pageScenario) checkViews(t *testing.T) {
	schemes := []string{"light", "dark"}
	for i, view := range s.views(t) {
		t.Run(view.name, func(t *testing.T) {
			desktop, phone := browser.Desktop(schemes[i%2]), browser.Phone(schemes[1-i%2])
			s.Use(t, desktop)
			s.VisitUntil(t, view.url, view.want...)
			s.expectAudited(t, view.name+"-"+desktop.String())

			s.Use(t, phone)
			s.AwaitText(t, "main", view.want...)
			if view.onFirstScreen != "" {
				s.ExpectOnFirstScreen(t, view.onFirstScreen)
			}
			s.expectAudited(t, view.name+"-"+phone.String())
		})
	}
	s.Use(t, browser.Desktop("light"))
}
