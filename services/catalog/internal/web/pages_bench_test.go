package web

import (
	"context"
	"fmt"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/synthetic"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// Of the images that run, a tenth have had a rollout every three days for a month.
const (
	runningImages   = 5000
	rolloutsInMonth = 10
)

// pageURLs has every page. %d stands for the number of the request, and %t for that of a team.
var pageURLs = [][2]string{
	{"overview", "/"},
	{"overview-namespace", "/?namespace=team-%t"},
	{"trend", "/trend"},
	{"findings", "/findings?page=%d"},
	{"findings-sorted", "/findings?sort=package&page=%d"},
	{"findings-filtered", "/findings?filter=LIBRARY%d"},
	{"advisory-library", "/advisories/CVE-2001-1000%d0"},
	{"advisory-base", "/advisories/CVE-2000-1000%t0"},
	{"fixes", "/fixes?page=%d"},
	{"fix", "/fix?package=pkg:npm/library0@1.0.0&origin=application&page=%t"},
	{"workloads", "/workloads?sort=workload&page=%t"},
	{"workload", "/workloads/team-0/Deployment/app%t00"},
	{"images", "/images?page=%t"},
	{"image", "/image?name=app%d:1"},
	{"image-findings", "/image?name=app%d:1&tab=findings"},
	{"compare", "/diff?from=app%d:1&to=app4999:1"},
	{"licenses", "/licenses"},
	{"license", "/license?name=Licence-0&page=%t"},
	{"license-packages", "/license?name=Licence-0&tab=packages&page=%d"},
	{"scans", "/scans"},
	{"search-library", "/search?q=library%d"},
	{"search-base", "/search?q=base%t"},
	{"suggestions", "/suggest?q=rary%d"},
	{"overview-30d", "/?since=30d"},
	{"findings-30d", "/findings?since=30d&page=%d"},
	{"licenses-30d", "/licenses?since=30d"},
}

// changingCluster lets a benchmark pretend that the cluster has changed. It keeps the State, because the fake client
// copies every object and the informer cache does not.
type changingCluster struct {
	query.Cluster
	state      *query.State
	generation atomic.Uint64
}

func (c *changingCluster) Generation() uint64 { return c.generation.Load() }

func (c *changingCluster) State(context.Context) (*query.State, error) { return c.state, nil }

// BenchmarkPages requests every page through HTTP, from a real index and history in SQLite. Package querytest stands in
// for the API server, the watcher and the matcher. "changed" is the slowest of some requests that each follow a change
// of the cluster, after which the catalog counts everything again.
func BenchmarkPages(b *testing.B) {
	const samples, changes = 300, 10
	catalog := largeCluster().Catalog(b)
	cluster := &changingCluster{Cluster: catalog.Cluster, state: testenv.Must(catalog.Cluster.State(b.Context()))(b)}
	catalog.Cluster = cluster
	server := httptest.NewServer(newHandler(catalog, authenticateLocal))
	defer server.Close()

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(testenv.Milliseconds(timePage(b, server.URL+"/", 0)), "ms/first-overview")
	for _, page := range pageURLs {
		var steady, changed []time.Duration
		for i := range samples {
			steady = append(steady, timePage(b, server.URL+page[1], i))
		}
		for i := range changes {
			cluster.generation.Add(1)
			changed = append(changed, timePage(b, server.URL+page[1], i))
		}
		b.ReportMetric(testenv.Milliseconds(testenv.Percentile(steady, 99)), "p99-ms/"+page[0])
		b.ReportMetric(testenv.Milliseconds(slices.Max(changed)), "changed-ms/"+page[0])
	}
	b.ReportMetric(liveHeap()/1e6, "heap-MB")
}

func timePage(b *testing.B, address string, number int) time.Duration {
	address = strings.NewReplacer("%d", strconv.Itoa(number), "%t", strconv.Itoa(1+number%49)).Replace(address)
	start := time.Now()
	getBody(b, address)
	return time.Since(start)
}

// largeCluster has 100 namespaces and 50 owners. An image has 400 packages and about 210 findings.
func largeCluster() querytest.Cluster {
	scan := querytest.Scan{Namespace: querytest.ReleaseNamespace, Target: &kusari.Target{AllNamespaces: true}}
	var cluster querytest.Cluster
	advisories := map[string]*catalogapi.Advisory{}
	for number := range runningImages {
		namespace, name, owner := fmt.Sprint("team-", number%100), fmt.Sprint("app", number), fmt.Sprint("owner-", number%50)
		image := syntheticImage(number, "1", advisories)
		image.Workloads = owned(namespace, name, owner)
		scan.Images, cluster.OtherNamespaces = append(scan.Images, image), append(cluster.OtherNamespaces, namespace)

		run := querytest.Run{Workload: namespace + "/Deployment/" + name, Owner: owner, ScanIn: scan.Namespace, From: 900}
		for rollout := 0; number%10 == 0 && rollout < rolloutsInMonth; rollout++ {
			run.Image, run.To = syntheticImage(number, fmt.Sprint("0.", rollout),
				advisories), float64(72*(rolloutsInMonth-rollout))
			run.Image.Packages[0].Version = fmt.Sprint(rollout)
			cluster.History, run.From = append(cluster.History, run), run.To
		}
		run.Image, run.To, run.HasImageScan = image, 0, true
		cluster.History = append(cluster.History, run)
	}
	cluster.Scans = []querytest.Scan{scan}
	cluster.Exceptions = append(cluster.Exceptions, querytest.Exception("team-1/accepted", "CVE-2000-100000"))
	return cluster
}

// syntheticImage has two advisories about each of 60 base packages, and one about three in ten libraries.
func syntheticImage(number int, tag string, advisories map[string]*catalogapi.Advisory) querytest.Image {
	image := querytest.Image{Ref: fmt.Sprintf("registry.example/app%d:%s", number, tag)}
	image.Layers = []string{fmt.Sprint("sha256:base", number%synthetic.BaseImages), querytest.Digest(image.Ref)}
	for i, p := range synthetic.Packages(number) {
		listed := sbom.Package{Name: p.Name, Version: p.Version, PURL: p.PURL(), Licenses: []string{p.License()}}
		layer := image.Layers[min(i/synthetic.BasePackages, 1)]
		var ids []string
		if library, isLibrary := strings.CutPrefix(p.Name, "library"); isLibrary && library[len(library)-1] < '3' {
			ids = []string{"CVE-2001-1000" + library}
		} else if i < 60 {
			ids = []string{fmt.Sprint("CVE-2000-1000", i, "0"), fmt.Sprint("CVE-2000-1000", i, "1")}
		}
		for _, id := range ids {
			if advisories[id] == nil {
				advisories[id] = syntheticAdvisory(id, len(advisories))
			}
			fix := catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{"9.0.0"}}
			image.Findings = append(image.Findings, vuln.Finding{
				Advisory: advisories[id], Package: listed, Fix: fix, Layer: layer,
			})
		}
		listed.Details = &catalogapi.PackageDetails{Layer: layer}
		image.Packages = append(image.Packages, listed)
	}
	return image
}

func syntheticAdvisory(id string, number int) *catalogapi.Advisory {
	severities := []catalogapi.Severity{
		catalogapi.SeverityLow, catalogapi.SeverityMedium, catalogapi.SeverityHigh, catalogapi.SeverityCritical,
	}
	return &catalogapi.Advisory{
		ID: id, Description: strings.Repeat("A synthetic advisory. ", 20), Severity: severities[number%len(severities)],
		EPSS: float64(number%997) / 1000, Risk: float64(number % 89), KnownExploited: number%500 == 499,
	}
}
