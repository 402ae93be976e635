package query_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestAMovedTagRulesOutANoWhereItIsUsed(t *testing.T) {
	moved := app
	moved.ByTag, moved.Public = true, true
	moved.Edit = func(imageScan *stocktake.ImageScan) { imageScan.Status.TagMovedTo = querytest.Digest("new") }
	// dev runs the digest that the tag pointed to.
	c := cluster{Scans: scans{{Namespace: "prod", Images: images{moved}}, {Namespace: "dev", Images: images{app}}}}

	notCertain := outcome{
		Answer:   catalogapi.NotCertain,
		Missing:  []string{"TagMoved"},
		Notes:    []string{"ScannedByTag"},
		Searched: 1,
	}
	runVerdictCases(t, []verdictCase{
		{name: "everywhere", cluster: c, query: findAbsentInScope, want: notCertain},
		{name: "in a shared scan", cluster: c, caller: podLister("prod"), query: findAbsentIn("prod"), want: notCertain},
		{name: "elsewhere", cluster: c, query: findAbsentIn("dev"), want: outcome{Answer: catalogapi.No, Searched: 1}},
	})
}

func TestATagIsAsRecentAsTheRunThatConfirmedIt(t *testing.T) {
	startedAt := metav1.NewTime(querytest.Now.Add(-time.Minute))
	for checkedRun, want := range map[int64]metav1.Time{0: querytest.ScannedAt, 2: querytest.ScannedAt, 3: startedAt} {
		image := app
		image.ByTag = true
		image.Edit = func(imageScan *stocktake.ImageScan) { imageScan.Status.SBOM.CheckedRun = checkedRun }
		c := prodWith(image)
		c.Scans[0].Edit = func(scan *kusari.NamespaceScan) {
			scan.Status.Run = &kusari.Run{Number: 3, StartedAt: &startedAt}
		}

		result := testenv.Must(c.View(t, querytest.Caller{}).Find(t.Context(), findLodash))(t)
		assertEqual(t, []catalogapi.TagScan{{Image: app.Ref, At: want}}, result.ScannedByTag)
	}
}
