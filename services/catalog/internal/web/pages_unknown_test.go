package web

import (
	"slices"
	"strings"
	"testing"
	"time"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestWhatIsNotKnownIsNeverGreen(t *testing.T) {
	clean := querytest.Image{Ref: "app:1", Packages: querytest.Packages("a@1")}
	for name, tc := range map[string]struct {
		edit               func(*querytest.Cluster)
		workload, coverage string
	}{
		"all is known":       {func(*querytest.Cluster) {}, "None found", "Covered"},
		"no database":        {func(c *querytest.Cluster) { c.Matcher.NoDatabase = true }, "Not known", "Covered"},
		"a stale database":   {func(c *querytest.Cluster) { c.Matcher.Age = 1000 * time.Hour }, "Not known", "Covered"},
		"a sample":           {func(c *querytest.Cluster) { c.Matcher.Sample = true }, "Not known", "Covered"},
		"not matched":        {func(c *querytest.Cluster) { c.Scans[0].Images[0].NotMatched = true }, "Not known", "Covered"},
		"a stale scan":       {func(c *querytest.Cluster) { c.Scans[0].NoLease = true }, "Not known", "Scan blocked"},
		"unlisted workloads": {func(c *querytest.Cluster) { c.Scans[0].Images[0].Unlisted = 1 }, "None found", "Has gaps"},
		"a moved tag": {func(c *querytest.Cluster) {
			c.Scans[0].Images[0].Edit = func(s *stocktake.ImageScan) { s.Status.TagMovedTo = querytest.Digest("next") }
		}, "Not known", "Covered"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := querytest.Cluster{Scans: []querytest.Scan{{Namespace: "prod", Images: []querytest.Image{clean}}}}
			tc.edit(&cluster)
			s := newSite(t, cluster, querytest.Caller{})
			got := slices.Concat(s.column("/workloads", "workloads", "worst"), s.column("/", "namespaces", "coverage"))
			if want := []string{tc.workload, tc.coverage}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			if green := len(s.open("/").withClass("tiles")[0].withClass("good")) > 0; green != (got[0] == "None found") {
				t.Errorf("a tile is green: %t", green)
			}
		})
	}
}

func TestAnAcceptedRiskIsNotAnAllClear(t *testing.T) {
	s := newSite(t, sampleCluster(), querytest.Caller{})
	got := s.open("/advisories/" + querytest.Unlikely.ID + "?namespace=bank").withClass("verdict")[0].text()
	if !strings.HasPrefix(got, "Excepted") || !strings.Contains(got, "Exceptions cover 1 finding") {
		t.Errorf("the verdict is %q", got)
	}
	if got := s.open("/findings").withClass("verdict")[0].text(); !strings.Contains(got, "Exceptions cover 1 finding") {
		t.Errorf("the verdict is %q", got)
	}
}

func TestThePastShowsATeamNoMoreThanThePresent(t *testing.T) {
	reader := newSite(t, sampleCluster(), querytest.Caller{OnlyScansIn: []string{"bank"}})
	got := reader.column("/?since=24h&filter=prod", "namespaces", "coverage")
	if !slices.Equal(got, []string{"Unscanned"}) {
		t.Errorf("a namespace that the caller may not see is %q", got)
	}
	if got := reader.column("/trend?namespace=prod", "trend", "history"); slices.Contains(got, "Complete") {
		t.Errorf("its trend is %q", got)
	}
	// Another team may have been the first to run an image that is still in use.
	if got := reader.column("/findings?since=24h&kev=true", "findings", "first_seen"); !slices.Equal(got, []string{""}) {
		t.Errorf("Log4Shell was first seen at %q", got)
	}

	allPods := newSite(t, sampleCluster(), querytest.Caller{
		OnlyScansIn: []string{}, AllPods: true, CannotListNamespaces: true,
	})
	if got := allPods.column("/?sort=namespace", "namespaces", "namespace"); !slices.Equal(got, []string{"bank", "prod"}) {
		t.Errorf("a caller who may not list namespaces sees %q", got)
	}
}

func TestEveryImageHasAPageOfItsOwn(t *testing.T) {
	manifest := querytest.Image{Ref: "app:manifest", Packages: querytest.Packages("a@1")}
	index, untagged := manifest, querytest.Image{Ref: "app:manifest", Content: "next", ByTag: true, NoSBOM: true}
	index.Ref, untagged.Workloads = "app:index", owned("prod", "pending", "")
	index.Edit = func(s *stocktake.ImageScan) { s.Status.SBOM.ManifestDigest = querytest.Digest(manifest.Ref) }
	scan := querytest.Scan{Namespace: "prod", Images: []querytest.Image{manifest, index, untagged}}
	s := newSite(t, querytest.Cluster{Scans: []querytest.Scan{scan}}, querytest.Caller{})

	var got []string
	for _, row := range s.open("/images?sort=digest").named("tbody")[0].named("tr") {
		got = append(got, s.column(row.named("a")[0].attribute("href")+"&tab=workloads", "workloads", "workload")...)
	}
	if want := []string{"Deployment/pending", "Deployment/shop", "Deployment/shop"}; !slices.Equal(got, want) {
		t.Errorf("the images' pages have the workloads %q, want %q", got, want)
	}
}
