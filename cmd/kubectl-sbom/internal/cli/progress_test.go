package cli

import (
	"strings"
	"testing"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestOnlyARequestThatIsYetToStartIsWaitedFor(t *testing.T) {
	for request, want := range map[string]string{"earlier": "2 of 2", "": "2 of 2", "now": "0 of 2"} {
		var scan kusari.NamespaceScan
		scan.Annotations = map[string]string{kusari.RequestedAtAnnotation: request}
		scan.Status.Run, scan.Status.Images = &kusari.Run{RequestedAt: "earlier"}, &kusari.ImageCounts{Total: 2, Scanned: 2}
		if got := bar([]kusari.NamespaceScan{scan}); !strings.Contains(got, want) || settled(&scan) == (request == "now") {
			t.Errorf("with the request %q it shows %s, and settled is %t", request, got, settled(&scan))
		}
	}
}
