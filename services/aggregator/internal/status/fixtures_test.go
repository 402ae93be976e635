package status

import (
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	scanUID = "00000000-0000-0000-0000-000000000007"
	// jitter is the jitter for scanUID.
	jitter     = 5 * time.Second
	generation = 4
	staleAfter = time.Minute
)

var now = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)

func hourlySpec() *kusari.NamespaceScanSpec {
	return &kusari.NamespaceScanSpec{
		Target:     kusari.Target{Namespaces: []string{"a"}},
		Schedule:   kusari.Schedule{Interval: "1h"},
		ScanFormat: "cyclonedx-json",
		Output:     kusari.Output{Type: kusari.OutputPVC, PVC: &kusari.PVCOutput{ClaimName: "c"}},
	}
}

// allScanned returns the input for a scan in its second run, all of whose images have just been scanned. Each
// image's key is also its ref: app:0000, app:0001 and so on.
func allScanned(imageCount int) Input {
	message := &statemsg.Scan{Generation: generation, Run: statemsg.Run{Number: 2}, Spec: scanspec.Encode(hourlySpec())}
	run := &kusari.Run{Number: 2, ConfigHash: progress.SpecOf(message).ConfigHash()}
	in := Input{
		Scan: &kusari.NamespaceScan{
			ObjectMeta: metav1.ObjectMeta{Generation: generation, UID: scanUID},
			Status:     kusari.NamespaceScanStatus{Run: run},
		},
		Snapshot:      bus.Snapshot{Synced: true, ConfirmedAt: now, Scan: message, Images: map[string]*statemsg.Image{}},
		ImageScans:    progress.ImageScans{},
		LastConfirmed: now,
		StaleAfter:    staleAfter,
		Now:           now,
	}

	for i := range imageCount {
		key := fmt.Sprintf("app:%04d", i)
		in.Snapshot.Images[key] = &statemsg.Image{Key: key, Source: imageref.Source{Refs: []string{key}}}
		in.ImageScans[key] = &stocktake.ImageScan{
			Status: stocktake.ImageScanStatus{Run: 2, SBOM: &stocktake.SBOM{Run: 2, Refs: []string{key}}},
		}
	}
	message.Images = statemsg.ChecksumImages(maps.Values(in.Snapshot.Images))
	return in
}
