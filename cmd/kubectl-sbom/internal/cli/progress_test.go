package cli

import (
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestOnlyARequestThatIsYetToStartIsWaitedFor(t *testing.T) {
	for request, want := range map[string]string{"earlier": "2 of 2", "": "2 of 2", "now": "0 of 2"} {
		var scan kusari.NamespaceScan
		scan.Annotations = map[string]string{kusari.RequestedAtAnnotation: request}
		scan.Status.Run, scan.Status.Images = &kusari.Run{RequestedAt: "earlier"}, &kusari.ImageCounts{Total: 2, Scanned: 2}
		state := scanState{object: &scan}
		if got := bar([]scanState{state}); !strings.Contains(got, want) || state.settled() == (request == "now") {
			t.Errorf("with the request %q it shows %s, and settled is %t", request, got, state.settled())
		}
	}
}

func TestAnImageScanThatIsAheadOfStatusIsWaitedFor(t *testing.T) {
	var scan kusari.NamespaceScan
	scan.Status.Run, scan.Status.Images = &kusari.Run{}, &kusari.ImageCounts{Total: 6, Scanned: 6}
	scan.Status.Conditions = []kusari.Condition{{Type: kusari.ConditionReady, Reason: kusari.ReasonScanCompleted}}
	if (scanState{inventory.ScanOf(&scan, []catalogapi.Image{{InScope: true}}, ""), &scan}).settled() {
		t.Error("it has settled with an image that has no result")
	}
}
