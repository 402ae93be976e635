package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// crawl visits every page that links lead to from a start, apart from other orders and times.
func crawl(s site, start string, visit func(address string, page element)) {
	seen, queue := sets.New(start), []string{start}
	for ; len(queue) > 0; queue = queue[1:] {
		page := s.open(queue[0])
		visit(queue[0], page)
		for _, link := range page.named("a") {
			address, _, _ := strings.Cut(link.attribute("href"), "#")
			if !seen.Has(address) && isWorthCrawling(start, address, link) {
				seen.Insert(address)
				queue = append(queue, address)
			}
		}
	}
}

func isWorthCrawling(start, address string, link element) bool {
	from, _ := url.Parse(start)
	to, _ := url.Parse(address)
	for _, filter := range []string{"at", "since", "until", "inScope", "owner", "namespace"} {
		if to.Query().Get(filter) != from.Query().Get(filter) {
			return false
		}
	}
	// The buttons above a table combine in too many ways.
	class := element{link.Parent}.attribute("class")
	isButton := strings.Contains(class, "choices") && len(to.Query()) > len(from.Query())+1
	return strings.HasPrefix(address, "/") && to.Path != "/download" && !isButton &&
		!strings.Contains(address, "csv=") && !strings.Contains(address, "sort=")
}

func TestEveryLinkLeadsToAPageInWhichMarkupStaysText(t *testing.T) {
	s := newSite(t, sampleCluster(), querytest.Caller{})
	for _, start := range []string{"/", "/?since=30d", "/?at=200h", "/?namespace=prod&owner=Payments"} {
		paths, hostilePages := sets.New[string](), 0
		crawl(s, start, func(address string, page element) {
			paths.Insert(strings.Split(strings.Split(address, "?")[0], "/")[1])
			if strings.Contains(page.text(), hostile) {
				hostilePages++
			}
			checkPage(t, address, page)
		})
		want := []string{
			"", "advisories", "diff", "findings", "fixes", "image", "images", "license", "licenses", "scans", "workloads",
		}
		if !paths.HasAll(want...) || hostilePages == 0 {
			t.Errorf("%s leads only to %q, and to %d pages with markup", start, sets.List(paths), hostilePages)
		}
	}
}

func checkPage(t *testing.T, address string, page element) {
	isInline := func(e element) bool {
		return e.attribute("style") != "" || strings.HasPrefix(e.attribute("href"), "javascript")
	}
	if len(page.named("script")) != 1 || len(page.named("style")) > 0 || len(page.all(isInline)) > 0 {
		t.Errorf("%s has a script or a style of its own", address)
	}
	if text := page.byID("main").text(); strings.Contains(text, "/scan-") || strings.Contains(text, "--in-scope") {
		t.Errorf("%s shows an ImageScan's name or a flag: %s", address, text)
	}
}

// numberLinks returns the links of the tiles, the legends and the tables that may be numbers.
func numberLinks(page element) (links []element) {
	for _, class := range []string{"tile", "legend", "below", "number"} {
		for _, holder := range page.withClass(class) {
			links = append(links, holder.named("a")...)
		}
	}
	return links
}

func TestEveryNumberLinksToThatManyRows(t *testing.T) {
	s := newSite(t, sampleCluster(), querytest.Caller{})
	checked, counted := sets.New[string](), regexp.MustCompile(`(?:^| )(\d+)(?: [a-z ]+)?$`)
	check := func(from string, link element) {
		address, number := link.attribute("href"), counted.FindStringSubmatch(link.text())
		if number == nil || checked.Has(address+number[1]) {
			return
		}
		checked.Insert(address + number[1])
		target := s.open(address)
		if _, id, ok := strings.Cut(address, "#"); ok {
			target = target.byID(id)
		}
		if rows := len(cmp.Or(target.named("tbody")...).named("tr")); strconv.Itoa(rows) != number[1] {
			t.Errorf("%q on %s leads to %d rows at %s", link.text(), from, rows, address)
		}
	}
	for _, start := range []string{"/", "/?since=30d"} {
		crawl(s, start, func(address string, page element) {
			for _, link := range numberLinks(page) {
				check(address, link)
			}
		})
	}
	if len(checked) < 100 {
		t.Errorf("only %d numbers are links", len(checked))
	}
}

func TestLinksKeepTheFilters(t *testing.T) {
	s := newSite(t, sampleCluster(), querytest.Caller{})
	crawl(s, "/?namespace=prod&owner=Payments&since=30d", func(address string, page element) {
		links := page.byID("main").named("a")
		for _, link := range append(links, page.named("nav")[0].named("a")...) {
			to, _ := url.Parse(link.attribute("href"))
			// A download has no filters, and a scan's numbers are for all of its images.
			if to.Path == "/download" || to.Query().Has("scan") {
				continue
			}
			isOtherTime := to.Query().Has("at") || to.Path == "/fixes"
			if q := to.Query(); !q.Has("namespace") || !q.Has("owner") || (!q.Has("since") && !isOtherTime) {
				t.Errorf("%q on %s leads to %s", link.text(), address, to)
			}
		}
	})
}

func TestATeamSeesNothingOfAnother(t *testing.T) {
	s := newSite(t, sampleCluster(), querytest.Caller{OnlyScansIn: []string{}, PodsIn: []string{"prod"}})
	hidden := regexp.MustCompile(`(?i)bank|secret|ledger|unscanned<|` + querytest.Likely.ID)
	for _, start := range []string{"/", "/?since=30d"} {
		crawl(s, start, func(address string, _ element) {
			if response, _ := s.get(address); hidden.Match(response.Body.Bytes()) {
				t.Errorf("%s shows %q", address, hidden.Find(response.Body.Bytes()))
			}
		})
	}
	for _, typed := range []string{"sec", "led", "CVE-2026-000", querytest.Digest("reg.test/secret:1")[7:]} {
		response, _ := s.get("/suggest?q=" + typed)
		if response.Code != http.StatusOK || hidden.Match(response.Body.Bytes()) {
			t.Errorf("%q suggests %s", typed, response.Body)
		}
	}
	for _, address := range []string{
		"/image?name=secret:1", "/download?name=secret:1", "/workloads/bank/Deployment/ledger",
	} {
		if response, _ := s.get(address); response.Code != http.StatusNotFound {
			t.Errorf("%s gives %d", address, response.Code)
		}
	}
}

func TestTablesHaveTheRightRows(t *testing.T) {
	s := newSite(t, sampleCluster(), querytest.Caller{})
	const (
		shop      = "/workloads/prod/Deployment/shop"
		image     = "/image?name=shop:1"
		log4Shell = "/advisories/cve-2021-44228"
	)
	for _, tc := range []struct{ address, table, column, want string }{
		{"/?sort=namespace", "namespaces", "coverage", "Covered|Empty|Covered|Unscanned"},
		{"/?sort=namespace", "namespaces", "findings", "2|0|3|"},
		{"/?owner=banking", "namespaces", "namespace", "bank|unscanned"},
		{"/findings", "findings", "advisory", "CVE-2021-44228|CVE-2026-0001|CVE-2026-0002|CVE-2026-0666"},
		{"/findings", "findings", "workloads", "3|1|2|1"},
		{"/findings?excepted=true", "findings", "advisory", "CVE-2026-0002"},
		{"/findings?namespace=bank&fixable=true", "findings", "advisory", "CVE-2021-44228"},
		{"/findings?owner=payments&at=200h", "findings", "advisory", "CVE-2026-0002"},
		{"/findings?filter=LODASH+hIGH", "findings", "advisory", "CVE-2026-0002"},
		{"/workloads?worst=unknown", "workloads", "workload", "Deployment/absent"},
		{"/workloads?incomplete=true&sort=-workload", "workloads", "workload", "Deployment/odd|Deployment/absent"},
		{"/workloads?at=675h", "workloads", "workload", "Deployment/retired"},
		{"/images?image=SHOP", "images", "workloads", "3"},
		{"/images?scan=bank/scan&sort=image", "images", "image", "reg.test/secret:1|reg.test/shop:1"},
		{"/fixes?owner=Banking", "fixes", "fix", "Upgrade log4j-core from 2.14.1 to 2.15.0"},
		{"/fix?package=pkg:npm/log4j-core@2.14.1&origin=unknown", "findings", "advisory", "CVE-2021-44228"},
		{log4Shell, "owners", "owner", "No owner|Banking|Payments"},
		{log4Shell + "?at=200h", "affected", "workload", "Deployment/worker|Deployment/ledger"},
		{log4Shell + "?owner=Payments", "windows", "seconds", "360000|720000"},
		{shop, "containers", "image", "reg.test/shop:1"},
		{
			shop, "rollouts", "packages",
			"1 changed: log4j-core 2.15.0 → 2.14.1|1 changed: log4j-core 2.14.1 → 2.15.0|First seen",
		},
		{shop, "rollouts", "remarks", "rollback||"},
		{shop + "?at=200h", "containers", "image", "reg.test/shop:2"},
		{"/workloads/prod/deploy/retired", "containers", "image", "reg.test/shop:2"},
		{image, "packages", "package", "zlib|express|lodash|log4j-core"},
		{image, "packages", "needed_by", "||express|"},
		{image + "&layer=sha256:base", "packages", "paths", "/app/zlib"},
		{image + "&tab=licenses", "licenses", "license", "MIT|Not known|Apache-2.0"},
		{image + "&tab=workloads&namespace=bank", "workloads", "workload", "Deployment/ledger"},
		{"/image?name=odd:1&filter=cmd&sort=version", "packages", "version", "1.9|1.10"},
		{"/image?name=odd:1&filter=cmd", "packages", "package", "'=cmd|'=cmd"},
		{"/licenses?filter=a", "licenses", "workloads", "3|1"},
		{"/licenses?namespace=bank", "licenses", "packages", "1|3|1"},
		{"/licenses?at=675h", "licenses", "packages", "1|2|1"},
		{"/license?unknown=true&tab=packages", "packages", "package", "zlib"},
		{"/find?package=log4j-core&version=%3C2.15&owner=banking", "matches", "workload", "Deployment/ledger"},
		{"/find?package=log4j-core&owner=Payments&at=200h", "matches", "version", "2.15.0"},
		{"/diff?from=shop:1&to=" + querytest.Digest("reg.test/shop:2")[7:19], "changes", "to", "2.15.0"},
		{
			"/diff?from=api:latest&to=shop:1&from-choices.sort=digest", "from-choices", "image",
			"reg.test/api:latest|reg.test/api:latest",
		},
		{"/trend?since=700h&until=100h&filter=02-16", "trend", "exploited", "3"},
		{"/scans", "unchecked", "image", "reg.test/absent:1|reg.test/odd:1"},
	} {
		if got := strings.Join(s.column(tc.address, tc.table, tc.column), "|"); got != tc.want {
			t.Errorf("%s: the %s of %s are %q, want %q", tc.address, tc.column, tc.table, got, tc.want)
		}
	}
}

func TestTablesArePagedOnTheServer(t *testing.T) {
	image := querytest.Image{Ref: "app:1"}
	for i := range 120 {
		image.Packages = append(image.Packages, querytest.Packages(fmt.Sprintf("Package%d@1", i))...)
	}
	s := newSite(t, querytest.Cluster{
		Scans: []querytest.Scan{{Namespace: "prod", Images: []querytest.Image{image}}},
	}, querytest.Caller{})

	var firsts []string
	for address := "/image?name=app&sort=-package&filter=package"; address != ""; {
		page := s.open(address)
		firsts, address = append(firsts, page.named("td")[0].named("a")[0].text()), ""
		for _, next := range page.all(func(e element) bool { return e.attribute("rel") == "next" }) {
			address = next.attribute("href")
		}
	}
	if want := []string{"Package119", "Package69", "Package19"}; !slices.Equal(firsts, want) {
		t.Errorf("the pages start with %q, want %q", firsts, want)
	}
	if rows := s.column("/image?name=app&page=2", "packages", "package"); len(rows) != 120 {
		t.Errorf("the CSV has %d rows", len(rows))
	}
}

func TestTheVerdictLeadsEachAnswer(t *testing.T) {
	sample := newSite(t, sampleCluster(), querytest.Caller{})
	unmatched := sampleCluster()
	unmatched.Matcher.NoDatabase, unmatched.Scans = true, unmatched.Scans[2:]
	noDatabase := newSite(t, unmatched, querytest.Caller{})

	for _, tc := range []struct {
		site          site
		address, want string
	}{
		{sample, "/", "Vulnerable Found in 3 images, and there may be more."},
		{sample, "/advisories/CVE-2021-44228?namespace=bank", "Affected Found in 1 image."},
		{sample, "/advisories/CVE-2026-0666?owner=Payments&inScope=true", "Not certain"},
		{sample, "/advisories/CVE-2026-0001?owner=Payments&inScope=true", "Not affected"},
		{sample, "/advisories/CVE-2026-0001?namespace=prod", "Not certain Searched 4 of 5 images"},
		{sample, "/find?package=left-pad&namespace=bank", "No such package"},
		{sample, "/find?package=left-pad", "Not certain"},
		{sample, "/workloads/prod/Deployment/absent", "Not certain"},
		{sample, "/workloads/prod/Deployment/api", "No findings"},
		{sample, "/image?name=absent", "Not certain"},
		{noDatabase, "/", "Not certain"},
		{noDatabase, "/fixes", "Not certain"},
	} {
		main := tc.site.open(tc.address).byID("main")
		first := main.all(func(e element) bool { return e.Parent == main.Node && e.Type == html.ElementNode })[1]
		if !strings.HasPrefix(first.text(), tc.want) {
			t.Errorf("%s starts with %q, want %q", tc.address, first.text(), tc.want)
		}
	}
	tiles := noDatabase.open("/").withClass("tiles")[0].text()
	if !strings.Contains(tiles, "Known exploited ? Not known") {
		t.Errorf("without a database, the overview says %q", tiles)
	}
}

func TestTheSearchBoxTakesAnything(t *testing.T) {
	s := newSite(t, sampleCluster(), querytest.Caller{})
	shop := querytest.Digest("reg.test/shop:1")
	for typed, want := range map[string]string{
		"log4j-core":             "Package log4j-core Yes Found in 1 image",
		" lodash <4.17.21 ":      "Package lodash <4.17.21 Yes",
		"pkg:npm/lodash@4.17.20": "Package pkg:npm/lodash@4.17.20 Yes",
		"cve-2021-44228":         "Advisory CVE-2021-44228",
		"ghsa-JFH8-c2jp-5v3q":    "Advisory GHSA-jfh8-c2jp-5v3q",
		"https://nvd.nist.gov/vuln/detail/CVE-2021-44228": "Advisory CVE-2021-44228",
		"shop:1":                    "Image reg.test/shop:1",
		"reg.test/api:latest":       "stands for 2 images",
		shop:                        "Image reg.test/shop:1",
		strings.ToUpper(shop[7:19]): "Image reg.test/shop:1",
		"deploy/shop":               "Workload Deployment/shop",
		"bank/deployments/ledger":   "Workload Deployment/ledger",
		"deploy/retired":            "No longer runs",
		"shop":                      "with that name Deployment/shop prod reg.test/shop:1",
		"":                          "Type any of these",
	} {
		if got := s.open("/search?q=" + url.QueryEscape(typed)).byID("main").text(); !strings.Contains(got, want) {
			t.Errorf("%q gives %.300q, want %q", typed, got, want)
		}
	}

	for typed, want := range map[string]string{
		"LOG": `"kind":"Package","text":"log4j-core"`, "44228": `"text":"CVE-2021-44228"`,
		"deploy/sh": `"text":"Deployment/shop"`,
		"shop":      `"kind":"Image"`, shop[7:15]: `"text":"reg.test/shop:1"`, "nothing": "[]",
	} {
		if response, _ := s.get("/suggest?q=" + typed); !strings.Contains(response.Body.String(), want) {
			t.Errorf("%q suggests %s, want %s", typed, response.Body, want)
		}
	}
}

func TestEarlierURLsStillWork(t *testing.T) {
	s := newSite(t, sampleCluster(), querytest.Caller{})
	for address, want := range map[string]string{
		"/find": "Type any of these",
		"/find?package=lodash&version=&license=&namespace=&inScope=false": "Deployment/shop",
		"/find?purl=pkg:npm/express":                                      "Deployment/shop",
		"/find?license=Apache*":                                           "express",
		"/find?package=CVE-2021-44228":                                    "Who fixes it",
		"/images?image=odd&scan=&namespace=prod":                          "1 of 5 images",
		"/images/prod/scan-shop-1":                                        "Download the SBOM",
		"/images/prod/scan-absent-1":                                      "NotFound",
		"/diff?from=prod/scan-shop-1&to=prod/scan-shop-2":                 "They differ in 1 package.",
	} {
		if got := s.open(address).byID("main").text(); !strings.Contains(got, want) {
			t.Errorf("%s gives %.400q, want %q", address, got, want)
		}
	}
}

func TestErrorsArePagesThatSayWhatToDo(t *testing.T) {
	s := newSite(t, sampleCluster(), querytest.Caller{})
	for address, want := range map[string]struct {
		status int
		text   string
	}{
		"/nowhere":                               {http.StatusNotFound, "There is no page at /nowhere. Check the name"},
		"/api/v1/images/prod/scan-absent-1/sbom": {http.StatusNotFound, "has no SBOM"},
		"/download?name=absent":                  {http.StatusConflict, "The Scans page says why"},
		"/download?name=shop:1":                  {http.StatusBadGateway, "kubectl sbom doctor"},
		"/images/prod/none":                      {http.StatusNotFound, "Go to the overview"},
		"/findings?namespace=prdo":               {http.StatusBadRequest, "Try without the filters"},
		"/findings?owner=nobody":                 {http.StatusNotFound, "Try without the filters"},
		"/findings?severity=bad":                 {http.StatusBadRequest, "is not a severity"},
		"/?since=soon":                           {http.StatusBadRequest, "give a date"},
		"/?namespace=%zz":                        {http.StatusBadRequest, "invalid URL escape"},
		"/find?package=CVE-2021-44228&version=1": {http.StatusBadRequest, "advisory"},
		"/diff?from=absent&to=shop:1":            {http.StatusConflict, "are not known: NotFound"},
		"/diff?from=%3Cb%3E&to=shop:1":           {http.StatusNotFound, `"<b>"`},
		"/findings?csv=other":                    {http.StatusBadRequest, "use the CSV link"},
	} {
		response, _ := s.get(address)
		got := parsePage(t, response).byID("main").text()
		if response.Code != want.status || !strings.Contains(got, want.text) {
			t.Errorf("%s gives %d and %q, want %+v", address, response.Code, got, want)
		}
	}
}

func TestTheOfferedExceptionCoversTheFindings(t *testing.T) {
	const address = "/advisories/CVE-2021-44228"
	for chosen, want := range map[string]string{"": "prod|prod", "prod": "bank", querytest.ReleaseNamespace: ""} {
		cluster := sampleCluster()
		offered := newSite(t, cluster, querytest.Caller{}).open(address + "?except=" + chosen).byID("exception-yaml")
		object := &stocktake.VulnerabilityException{}
		testenv.Check(t, yaml.UnmarshalStrict([]byte(offered.FirstChild.Data), object))

		cluster.Exceptions = append(cluster.Exceptions, object)
		got := newSite(t, cluster, querytest.Caller{}).column(address, "affected", "namespace")
		if strings.Join(got, "|") != want {
			t.Errorf("with the exception for %q, the advisory still affects %q", chosen, got)
		}
	}
}

func TestACSVTellsADeletedNamespaceFromItsSuccessor(t *testing.T) {
	cluster := sampleCluster()
	cluster.History = append(cluster.History, querytest.Run{
		Image: cluster.History[0].Image, From: 710, To: 705, Workload: "prod/Deployment/old", InEarlierNamespace: true,
	})
	s := newSite(t, cluster, querytest.Caller{})
	for _, table := range []string{"affected", "windows"} {
		response, _ := s.get("/advisories/CVE-2021-44228?since=30d&csv=" + table)
		body := response.Body.String()
		if !strings.Contains(body, "Deployment/old,prod (deleted),") || !strings.Contains(body, "Deployment/shop,prod,") {
			t.Errorf("the table %s gave:\n%s", table, body)
		}
	}
}
