package cli

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestWaitingCoversOnlyARunRequestThatHasNotStarted(t *testing.T) {
	tests := []struct {
		name        string
		requestedAt string
		wantScanned int32
		wantDone    bool
	}{
		{name: "no request", wantScanned: 2, wantDone: true},
		{name: "the request of the last run", requestedAt: "earlier", wantScanned: 2, wantDone: true},
		{name: "a new request", requestedAt: "now", wantScanned: 0, wantDone: false},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			var scan kusari.NamespaceScan
			scan.Annotations = map[string]string{kusari.RequestedAtAnnotation: tc.requestedAt}
			scan.Status.Run = &kusari.Run{RequestedAt: "earlier"}
			scan.Status.Images = &kusari.ImageCounts{Total: 2, Scanned: 2}
			state := scanState{object: &scan}

			want := kusari.ImageCounts{Total: 2, Scanned: tc.wantScanned}
			if got := countImages([]scanState{state}); got != want {
				t.Errorf("got the counts %+v, want %+v", got, want)
			}
			if got := state.isDone(); got != tc.wantDone {
				t.Errorf("isDone() = %t, want %t", got, tc.wantDone)
			}
		})
	}
}

func TestWaitingCoversAnImageScanThatIsAheadOfTheStatus(t *testing.T) {
	var scan kusari.NamespaceScan
	scan.Status.Run = &kusari.Run{}
	scan.Status.Images = &kusari.ImageCounts{Total: 6, Scanned: 6}
	scan.Status.Conditions = []kusari.Condition{{Type: kusari.ConditionReady, Reason: kusari.ReasonScanCompleted}}
	unscanned := []catalogapi.Image{{InScope: true}}

	state := scanState{Scan: inventory.SummarizeScan(&scan, unscanned, ""), object: &scan}
	if state.isDone() {
		t.Error("the scan is done although an image has no result")
	}
}

func TestProgressBarFillsForScannedAndFailedImages(t *testing.T) {
	const want = "[####################----------] 1 of 3 scanned, 1 failed"
	if got := progressBar(kusari.ImageCounts{Total: 3, Scanned: 1, Failed: 1}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
