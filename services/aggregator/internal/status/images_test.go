package status

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestScannedImagesHasOneEntryPerRefDigestAndPlatform(t *testing.T) {
	completedAt := metav1.NewTime(now.Add(-time.Minute))
	// scanned is an image with the ref "app", for which the registry returned the digest "resolved".
	type scanned struct {
		digest, platform   string
		configDigest, gone bool
	}
	tests := []struct {
		name   string
		images []scanned
		want   []kusari.ScannedImage
	}{
		{
			name:   "a tag is listed with the digest that it resolved to",
			images: []scanned{{}},
			want:   []kusari.ScannedImage{{ResolvedSha: "resolved", ResolvedFrom: stocktake.ResolvedFromTag}},
		},
		{
			name:   "a pod's digest replaces the tag that resolved to it",
			images: []scanned{{}, {digest: "resolved"}},
			want:   []kusari.ScannedImage{{ResolvedSha: "resolved"}},
		},
		{
			name:   "a config digest is listed as the registry's digest",
			images: []scanned{{digest: "config", configDigest: true}},
			want:   []kusari.ScannedImage{{ResolvedSha: "resolved"}},
		},
		{
			name:   "each platform has an entry",
			images: []scanned{{digest: "index", platform: "linux/arm64"}, {digest: "index", platform: "linux/amd64"}},
			want: []kusari.ScannedImage{
				{ResolvedSha: "index", Platform: "linux/amd64"},
				{ResolvedSha: "index", Platform: "linux/arm64"},
			},
		},
		{name: "an image that has left the scope is not listed", images: []scanned{{digest: "a", gone: true}}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			images := map[string]*statemsg.Image{}
			imageScans := progress.ImageScans{}
			for i, image := range tt.images {
				key := fmt.Sprint(i)
				images[key] = &statemsg.Image{Source: imageref.Source{Refs: []string{"app"}, Digest: image.digest}}
				images[key].Pull.ConfigDigest = image.configDigest
				if image.gone {
					images[key].GoneSince = now
				}
				sbom := &stocktake.SBOM{ResolvedDigest: "resolved", Platform: image.platform, CompletedAt: completedAt}
				imageScans[key] = &stocktake.ImageScan{Status: stocktake.ImageScanStatus{SBOM: sbom}}
			}
			for i := range tt.want {
				tt.want[i].ImageRef = "app"
				tt.want[i].CompletedAt = &completedAt
			}

			if diff := cmp.Diff(tt.want, scannedImages(images, imageScans)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestScannedImagesIsBoundedAndTheCountIsNot(t *testing.T) {
	status, _ := Next(allScanned(5000))
	if list := status.ScannedImages; len(list) != 1000 || list[999].ImageRef != "app:0999" {
		t.Errorf("%d images are listed, want the first 1000", len(list))
	}
	if status.Images.Scanned != 5000 {
		t.Errorf("the counts are %+v, want 5000 scanned", status.Images)
	}
}

func TestLongLocationsAndManyFailuresLeaveTheStatusSmall(t *testing.T) {
	in := allScanned(5000)
	for key, imageScan := range in.ImageScans {
		imageScan.Status.SBOM.Location = strings.Repeat("a", 1500)
		if key >= "app:2000" {
			imageScan.Status = stocktake.ImageScanStatus{Run: 2, Reason: stocktake.ReasonNotFound, Message: "404"}
		}
	}

	status, _ := Next(in)
	if size := len(testenv.Must(json.Marshal(status))(t)); size > 1<<20 || len(status.ScannedImages) == 0 {
		t.Errorf("the status lists %d images in %d bytes", len(status.ScannedImages), size)
	}
	const want = "2000 of 5000 images scanned. 3000 failed, such as app:2000: NotFound: 404"
	if got := status.Ready().Message; got != want {
		t.Errorf("got %.200q, want %q", got, want)
	}
}
