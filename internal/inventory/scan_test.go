package inventory

import (
	"testing"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestCoverageCountsImageScansAndNotAnOlderStatus(t *testing.T) {
	scanned := catalogapi.Image{ID: "scanned", InScope: true, SBOM: &stocktake.SBOM{}}
	pending := catalogapi.Image{ID: "pending", InScope: true}

	tests := []struct {
		name         string
		images       []catalogapi.Image
		unlisted     int32
		wantCoverage catalogapi.Coverage
		wantWaiting  int
	}{
		{
			name:         "an image has left the scope",
			images:       []catalogapi.Image{scanned},
			wantCoverage: catalogapi.Coverage{Images: 1, Covered: 1},
		},
		{
			name:         "two images have appeared, and one has no ImageScan yet",
			images:       []catalogapi.Image{scanned, pending},
			unlisted:     1,
			wantCoverage: catalogapi.Coverage{Images: 3, Covered: 1},
			wantWaiting:  2,
		},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			var scan kusari.NamespaceScan
			scan.Status.Images = &kusari.ImageCounts{Total: 2, Scanned: 2}
			scan.Status.UnlistedImages = tc.unlisted

			got := SummarizeScan(&scan, tc.images, "")
			if got.Coverage != tc.wantCoverage || got.Waiting != tc.wantWaiting {
				t.Errorf("got %+v and %d waiting, want %+v and %d", got.Coverage, got.Waiting, tc.wantCoverage, tc.wantWaiting)
			}
		})
	}
}

func TestAScanIsBlockedWhileItsStatusDescribesAnEarlierSpec(t *testing.T) {
	var scan kusari.NamespaceScan
	scan.Generation = 2
	scan.Status.ObservedGeneration = 1
	scan.Status.Conditions = []kusari.Condition{{Type: kusari.ConditionReady, Reason: kusari.ReasonScanCompleted}}

	got := SummarizeScan(&scan, nil, "")
	if !got.Blocked || got.Reason != kusari.ReasonNotYetReconciled {
		t.Errorf("got blocked=%t with the reason %s, want blocked with NotYetReconciled", got.Blocked, got.Reason)
	}
}
