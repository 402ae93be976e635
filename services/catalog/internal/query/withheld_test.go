package query_test

import (
	"io"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// namingDatabase returns a shared cluster whose images are app and the given ones. If listed is true, a WorkloadSlice
// has the idle workload prod/zero, which names database.
func namingDatabase(listed bool, list ...querytest.Image) cluster {
	return sharedCluster(func(scan *querytest.Scan) {
		scan.Images = append(scan.Images[:1], list...)
		if listed {
			scan.Idle = idle("prod", database.Ref)
		}
	})
}

// databaseTemplate returns the ImageScan of the template of prod/zero, pulled with the secrets of some namespaces.
func databaseTemplate(pulledWith ...string) querytest.Image {
	image := usedBy(database, querytest.Stopped("prod", "zero"))
	image.ByTag, image.PulledWith = true, pulledWith
	return image
}

func withEdit(image querytest.Image, edit func(*stocktake.ImageScan)) querytest.Image {
	image.Edit = edit
	return image
}

var theirDatabase = usedBy(database, querytest.Running("secret", "secret"))

func TestNamingAnImageRevealsNothingAboutIt(t *testing.T) {
	pinned := usedBy(database, querytest.Stopped("prod", "zero"), querytest.Running("secret", "secret"))
	left := withEdit(pinned, func(s *stocktake.ImageScan) { s.Spec.Namespaces = []string{"prod", "secret"} })
	left.LeftScope = time.Hour
	waiting, failed := databaseTemplate(), databaseTemplate()
	waiting.NoSBOM, failed.NoSBOM, failed.Failure = true, true, stocktake.ReasonImageTooLarge

	// Each view must equal that of a cluster in which nobody has the image.
	want := everythingIn(t, namingDatabase(true).View(t, podLister("prod")))
	for name, c := range map[string]cluster{
		"another team runs it":                 namingDatabase(true, theirDatabase),
		"another team's secret pulled the tag": namingDatabase(false, databaseTemplate("secret")),
		"the Job's own identity pulled it":     namingDatabase(false, databaseTemplate()),
		"it is waiting for its scan":           namingDatabase(false, waiting),
		"its scan failed":                      namingDatabase(false, failed),
		"the template pins its digest":         namingDatabase(false, pinned),
		"it has left the scope":                namingDatabase(true, left),
		"only a sidecar has started": namingDatabase(false, withEdit(pinned, func(s *stocktake.ImageScan) {
			s.Spec.Workloads = workloads{querytest.Running("prod", "zero"), querytest.Running("secret", "secret")}
		})),
	} {
		t.Run(name, func(t *testing.T) {
			view := c.View(t, podLister("prod"))
			assertEqual(t, want, everythingIn(t, view))

			const id = "stocktake/scan-db-1"
			_, err := view.Diff(t.Context(), sharedAppID, id)
			assertEqual(t, query.NotFound, kindOf(t, err))
			assertEqual(t, query.NotFound, kindOf(t, view.Download(t.Context(), catalogapi.Image{ID: id}, io.Discard)))
			result := testenv.Must(view.Find(t.Context(), catalogapi.Query{Package: "redi", Namespace: "prod"}))(t)
			assertEqual(t, unconfirmed, outcomeOf(result))
		})
	}
}

var unconfirmed = outcome{Answer: catalogapi.NotCertain, Missing: []string{"PullNotConfirmed"}, Searched: 1}

func TestAnIdleWorkloadIsSearchedIfItsNamespaceCanPullTheImage(t *testing.T) {
	public := func(s *stocktake.ImageScan) { s.Status.SBOM.Public = true }
	ranEarlier := withEdit(theirDatabase, func(s *stocktake.ImageScan) { s.Spec.PulledIn = []string{"prod", "secret"} })
	// These two are the digests that prod last ran, before the tag was scanned.
	same := usedBy(database, querytest.Running("prod", "zero"))
	same.LeftScope = 150 * time.Minute
	same.Edit = func(s *stocktake.ImageScan) { s.Name += "-pod" }
	older := querytest.Image{Ref: database.Ref, Content: "old", Workloads: same.Workloads, LeftScope: same.LeftScope}
	newer := querytest.Image{Ref: database.Ref, Content: "new", Workloads: theirDatabase.Workloads, LeftScope: time.Hour}
	withOwnScan := namingDatabase(false, databaseTemplate("secret"), newer)
	withOwnScan.Scans = append(withOwnScan.Scans, prod)

	found := outcome{
		Answer: catalogapi.Yes, Notes: []string{"ScannedByTag"}, Searched: 2, Workloads: []string{"prod/Deployment/zero"},
	}
	mayBeMore := found
	mayBeMore.Missing = unconfirmed.Missing
	theirs := namingDatabase(true, theirDatabase)

	cases := []verdictCase{
		{name: "its own secret", cluster: namingDatabase(false, databaseTemplate("prod")), want: found},
		{name: "a public template", cluster: namingDatabase(false, withEdit(databaseTemplate(), public)), want: found},
		{name: "a public image elsewhere", cluster: namingDatabase(true, withEdit(theirDatabase, public)), want: found},
		{name: "it ran what runs elsewhere", cluster: namingDatabase(true, ranEarlier), want: found},
		{name: "it ran the tag's digest", cluster: namingDatabase(false, databaseTemplate(), same), want: found},
		{name: "it ran another digest", cluster: namingDatabase(false, databaseTemplate(), older), want: unconfirmed},
		{name: "the tag moved on", cluster: namingDatabase(false, databaseTemplate("prod"), newer), want: mayBeMore},
		{name: "it may list both teams' pods", cluster: theirs, caller: podLister("prod", "secret"), want: found},
		{name: "it may list all pods", cluster: theirs, caller: allPodsLister, want: found},
		{
			name:    "it may read the scan",
			cluster: theirs,
			caller:  querytest.Caller{OnlyScansIn: []string{"stocktake"}},
			want:    found,
		},
		{
			name:    "its own scan covers the namespace",
			cluster: withOwnScan,
			caller:  querytest.Caller{OnlyScansIn: []string{"prod"}, PodsIn: []string{"prod"}},
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
	}
	for i := range cases {
		if cases[i].caller.OnlyScansIn == nil {
			cases[i].caller = podLister("prod")
		}
		cases[i].query = catalogapi.Query{Package: "redis", Namespace: "prod"}
	}
	runVerdictCases(t, cases)
}

func TestASharedScanHidesTheDigestThatATagMovedTo(t *testing.T) {
	moved := withEdit(databaseTemplate("prod"), func(s *stocktake.ImageScan) { s.Status.TagMovedTo = "sha256:secret" })
	view := namingDatabase(false, moved).View(t, podLister("prod"))
	assertEqual(t, []catalogapi.MovedTag{{Image: database.Ref}}, view.Overview().MovedTags)
}
