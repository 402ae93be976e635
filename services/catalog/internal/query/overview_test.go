package query_test

import (
	"testing"
	"time"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestOverview(t *testing.T) {
	type scanSummary struct {
		ID, Reason      string
		Stale           bool
		Images, Covered int
		Failed, Waiting int
	}
	coverage := func(namespace string, covered, total int) catalogapi.Namespace {
		return catalogapi.Namespace{Name: namespace, Coverage: catalogapi.Coverage{Images: total, Covered: covered}}
	}
	c := cluster{Scans: scans{
		{Namespace: "prod", Images: images{
			usedBy(app, querytest.Running("prod", "shop"), querytest.Running("prod", "canary")),
			{Ref: "reg.test/pending:1", NoSBOM: true},
			{Ref: "reg.test/absent:1", NoSBOM: true, Failure: stocktake.ReasonNotFound},
			{Ref: "reg.test/gone:1", LeftScope: time.Hour},
		}},
		{Namespace: "dev", HeartbeatAge: expired, Images: images{app, database}},
	}}
	prodSummary := scanSummary{
		ID:      "prod/scan",
		Reason:  kusari.ReasonScanCompleted,
		Images:  3,
		Covered: 1,
		Failed:  1,
		Waiting: 1,
	}
	devSummary := scanSummary{ID: "dev/scan", Reason: kusari.ReasonStale, Stale: true, Images: 2, Covered: 2}

	tests := []struct {
		name           string
		caller         querytest.Caller
		wantScans      []scanSummary
		wantNamespaces []catalogapi.Namespace
		wantSearched   int
		wantBlocked    []string
	}{
		{
			name:           "counts each image once per scan and namespace",
			wantScans:      []scanSummary{devSummary, prodSummary},
			wantNamespaces: []catalogapi.Namespace{coverage("dev", 2, 2), coverage("prod", 1, 3)},
			wantSearched:   2,
			wantBlocked:    []string{"dev/scan"},
		},
		{
			name:           "omits the scans that the caller may not read",
			caller:         tenant,
			wantScans:      []scanSummary{prodSummary},
			wantNamespaces: []catalogapi.Namespace{coverage("prod", 1, 3)},
			wantSearched:   1,
		},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			overview := c.View(t, tc.caller).Overview()

			var gotScans []scanSummary
			for _, scan := range overview.Scans {
				gotScans = append(gotScans, scanSummary{
					ID:      scan.ID(),
					Reason:  scan.Reason,
					Stale:   scan.Stale,
					Images:  scan.Images,
					Covered: scan.Covered,
					Failed:  len(scan.Failures),
					Waiting: scan.Waiting,
				})
			}
			assertEqual(t, tc.wantScans, gotScans)
			assertEqual(t, tc.wantNamespaces, overview.Namespaces)
			assertEqual(t, tc.wantSearched, overview.Searched)
			assertEqual(t, tc.wantBlocked, overview.BlockedScans)
		})
	}
}
