package progress

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// period says in which hours an image ran under the tag "app". The image was scanned when it entered the scope.
type period struct {
	// digest is empty for an image that was scanned by tag.
	digest string
	// left is zero for an image that is still in scope.
	entered, left int
}

func (p period) imageScan() *stocktake.ImageScan {
	at := func(hour int) metav1.Time { return APITime(start.Add(time.Duration(hour) * time.Hour)) }
	imageScan := &stocktake.ImageScan{
		Spec:   stocktake.ImageScanSpec{Digest: p.digest, Refs: []string{"app"}, InScopeSince: at(p.entered)},
		Status: stocktake.ImageScanStatus{SBOM: &stocktake.SBOM{CompletedAt: at(p.entered)}},
	}
	if p.left > 0 {
		imageScan.Spec.OutOfScopeSince = new(at(p.left))
	}
	return imageScan
}

func TestATemplatesTagMapsToItsLatestImages(t *testing.T) {
	tests := []struct {
		name        string
		history     []period
		wantDigests []string
	}{
		{
			name:        "the image that left last",
			history:     []period{{digest: "first", entered: 1, left: 2}, {digest: "last", entered: 3, left: 4}},
			wantDigests: []string{"last"},
		},
		{
			name:        "a running image, and a newer one that has left",
			history:     []period{{digest: "old", entered: 1}, {digest: "moved", entered: 2, left: 3}},
			wantDigests: []string{"old", "moved"},
		},
		{
			name:        "only the new image after a rollout",
			history:     []period{{digest: "replaced", entered: 1, left: 3}, {digest: "new", entered: 2}},
			wantDigests: []string{"new"},
		},
		{
			name:        "a scan by tag, and an image that ran after it",
			history:     []period{{entered: 1}, {digest: "ran", entered: 2, left: 3}},
			wantDigests: []string{"", "ran"},
		},
		{
			name:        "only a scan by tag that is newer than the last pod",
			history:     []period{{entered: 4}, {digest: "ran", entered: 2, left: 3}},
			wantDigests: []string{""},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			const ref = "library/app:latest"
			var imageScans []*stocktake.ImageScan
			for _, period := range tt.history {
				imageScans = append(imageScans, period.imageScan())
			}

			found, _ := NewTemplateIndex([]string{ref}, slices.Values(imageScans)).Lookup(ref)
			var digests []string
			for _, imageScan := range found {
				digests = append(digests, imageScan.Spec.Digest)
			}
			if diff := cmp.Diff(tt.wantDigests, digests); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
