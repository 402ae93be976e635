package web

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// hostile is in every kind of text that comes from an image, an advisory or an annotation.
const hostile = `"><script>alert(1)</script>`

var hostileAdvisory = &catalogapi.Advisory{
	ID: "CVE-2026-0666", Severity: catalogapi.SeverityMedium, Description: "One " + hostile + "\n\nTwo",
	URL: "javascript:alert(1)",
}

func owned(namespace, name, owner string) []stocktake.Workload {
	workload := querytest.Running(namespace, name)
	workload.Owner = owner
	return []stocktake.Workload{workload}
}

// shopPackages has express, which needs lodash, in a layer above the base.
func shopPackages(log4j string) []sbom.Package {
	packages := querytest.Packages("zlib@1.9", "express@4.1.0", "lodash@4.17.20", "log4j-core@"+log4j)
	for i := range packages {
		packages[i].Path, packages[i].Details = "/app/"+packages[i].Name, &catalogapi.PackageDetails{Layer: "sha256:app"}
	}
	packages[0].Details.InstalledLayer, packages[0].Licenses = "sha256:base", nil
	packages[1].Details.DependsOn, packages[1].Licenses = []string{"pkg:npm/lodash@4.17.20"}, []string{"Apache-2.0"}
	return packages
}

// sampleCluster has something of every kind that a page shows. Deployment/shop was fixed, and then rolled back.
func sampleCluster() querytest.Cluster {
	lodash := querytest.Finding(querytest.Unlikely, "lodash@4.17.20", "4.17.21")
	exposed := querytest.Image{
		Ref: "reg.test/shop:1", Packages: shopPackages("2.14.1"), Layers: []string{"sha256:base", "sha256:app"},
		Findings:  []vuln.Finding{querytest.Finding(querytest.Log4Shell, "log4j-core@2.14.1", "2.15.0"), lodash},
		Workloads: slices.Concat(owned("prod", "shop", "Payments"), owned("prod", "worker", "")),
	}
	fixed := querytest.Image{Ref: "reg.test/shop:2", Packages: shopPackages("2.15.0"), Findings: []vuln.Finding{lodash}}
	left, inBank := fixed, exposed
	left.LeftScope, inBank.Workloads = time.Hour, owned("bank", "ledger", "Banking")

	odd := querytest.Image{
		Ref: "reg.test/odd:1", Packages: querytest.Packages(hostile+"@1", "=cmd@1.10", "=cmd@1.9"),
		Workloads:  owned("prod", "odd", hostile),
		Findings:   []vuln.Finding{querytest.Finding(hostileAdvisory, hostile+"@1", hostile)},
		Unreadable: []sbom.Unreadable{{Path: "/" + hostile, Reason: hostile}},
	}
	odd.Packages[0].Licenses = []string{hostile}
	latest := func(content, version string) querytest.Image {
		image := querytest.Image{Ref: "reg.test/api:latest", Content: content, Packages: querytest.Packages("api@" + version)}
		image.Workloads = owned("prod", "api", "Payments")
		return image
	}
	absent := querytest.Image{
		Ref: "reg.test/absent:1", NoSBOM: true, Failure: stocktake.ReasonNotFound, Workloads: owned("prod", "absent", ""),
	}
	secret := querytest.Image{
		Ref: "reg.test/secret:1", Packages: querytest.Packages("secretive@1"), Workloads: owned("bank", "secret", "Banking"),
		Findings: []vuln.Finding{querytest.Finding(querytest.Likely, "secretive@1")},
	}
	return querytest.Cluster{
		Scans: []querytest.Scan{
			{Namespace: "prod", Images: []querytest.Image{exposed, left, odd, absent, latest("old", "1"), latest("new", "2")}},
			{Namespace: "bank", Images: []querytest.Image{inBank, secret}},
			{Namespace: "empty"},
		},
		OtherNamespaces: []string{"unscanned"},
		Exceptions:      []*stocktake.VulnerabilityException{querytest.Exception("bank/accepted", querytest.Unlikely.ID)},
		History: []querytest.Run{
			{Image: exposed, From: 500, To: 300, Owner: "Payments"},
			{Image: fixed, From: 300, To: 100, Owner: "Payments"},
			{Image: exposed, From: 100, Owner: "Payments"},
			{Image: exposed, From: 600, Workload: "prod/Deployment/worker"},
			{Image: exposed, From: 400, Workload: "bank/Deployment/ledger", Owner: "Banking", HasImageScan: true},
			{Image: secret, From: 400, Workload: "bank/Deployment/secret", Owner: "Banking"},
			{Image: odd, From: 200, Workload: "prod/Deployment/odd", Owner: hostile, HasImageScan: true},
			{Image: absent, From: 150, Workload: "prod/Deployment/absent"},
			{Image: fixed, From: 700, To: 650, Workload: "prod/Deployment/retired"},
		},
	}
}

// site requests pages as one caller.
type site struct {
	t       *testing.T
	handler http.Handler
}

func newSite(t *testing.T, cluster querytest.Cluster, caller querytest.Caller) site {
	return site{
		t: t, handler: newHandler(cluster.Catalog(t), func(*http.Request) (query.Caller, error) { return caller, nil }),
	}
}

// get follows redirects, and returns the URL at which it has arrived too.
func (s site) get(address string) (*httptest.ResponseRecorder, string) {
	address, _, _ = strings.Cut(address, "#")
	response, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost"+address, nil)
	request.Header.Set("Accept", "text/html,*/*")
	if s.handler.ServeHTTP(response, request); response.Code == http.StatusSeeOther {
		return s.get(response.Header().Get("Location"))
	}
	return response, address
}

// open requests a page that must exist.
func (s site) open(address string) element {
	s.t.Helper()
	response, _ := s.get(address)
	page := parsePage(s.t, response)
	if response.Code != http.StatusOK {
		s.t.Fatalf("%s gives %d: %s", address, response.Code, page.byID("main").text())
	}
	return page
}

// column returns one column of a table's CSV, which has every page of its rows.
func (s site) column(address, table, heading string) (cells []string) {
	s.t.Helper()
	link := s.open(address).byID(table).withClass("csv")
	if len(link) != 1 {
		s.t.Fatalf("%s has no table %s", address, table)
	}
	response, _ := s.get(link[0].attribute("href"))
	records := testenv.Must(csv.NewReader(response.Body).ReadAll())(s.t)
	wanted, kind := slices.Index(records[0], heading), slices.Index(records[0], "row")
	for _, record := range records[1:] {
		if record[kind] == "match" {
			cells = append(cells, record[wanted])
		}
	}
	return cells
}

// element is a part of a page. It may be empty.
type element struct{ *html.Node }

func parsePage(t *testing.T, response *httptest.ResponseRecorder) element {
	t.Helper()
	return element{testenv.Must(html.Parse(bytes.NewReader(response.Body.Bytes())))(t)}
}

func (e element) all(test func(element) bool) (found []element) {
	if e.Node == nil {
		return nil
	}
	for node := range e.Descendants() {
		if test(element{node}) {
			found = append(found, element{node})
		}
	}
	return found
}

func (e element) named(tag string) []element {
	return e.all(func(e element) bool { return e.Type == html.ElementNode && e.Data == tag })
}

func (e element) withClass(class string) []element {
	return e.all(func(e element) bool { return slices.Contains(strings.Fields(e.attribute("class")), class) })
}

func (e element) byID(id string) element {
	return cmp.Or(e.all(func(e element) bool { return e.attribute("id") == id })...)
}

func (e element) attribute(name string) string {
	for _, attribute := range e.Attr {
		if attribute.Key == name {
			return attribute.Val
		}
	}
	return ""
}

func (e element) text() string {
	var text strings.Builder
	for _, node := range e.all(func(e element) bool { return e.Type == html.TextNode }) {
		if node.PrevSibling == nil || node.PrevSibling.Data != "wbr" {
			text.WriteString(" ")
		}
		text.WriteString(node.Data)
	}
	return strings.Join(strings.Fields(text.String()), " ")
}
