package status

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var now = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)

// scanned returns a scan in its second run, all of whose images have just been recorded.
func scanned(count int) (*kusari.NamespaceScan, bus.Snapshot, progress.ImageScans) {
	view := bus.Snapshot{Synced: true, ConfirmedAt: now, Images: map[string]*statemsg.Image{}, Scan: &statemsg.Scan{
		Generation: 4, Run: statemsg.Run{Number: 2},
		Spec: []byte(`{"target":{"namespaces":["a"]},"schedule":{"interval":"1h"},"scanFormat":"cyclonedx-json","output":{"type":"pvc","pvc":{"claimName":"c"}}}`),
	}}
	records := progress.ImageScans{}
	for i := range count {
		key := fmt.Sprintf("app:%04d", i)
		view.Images[key] = &statemsg.Image{Key: key, Source: imageref.Source{Refs: []string{key}}}
		records[key] = &stocktake.ImageScan{Status: stocktake.ImageScanStatus{Run: 2, SBOM: &stocktake.SBOM{Run: 2, Refs: []string{key}}}}
	}
	view.Scan.Images = statemsg.ChecksumImages(maps.Values(view.Images))
	return &kusari.NamespaceScan{
		ObjectMeta: metav1.ObjectMeta{Generation: 4, UID: "00000000-0000-0000-0000-000000000007"},
		Status:     kusari.NamespaceScanStatus{Run: &kusari.Run{Number: 2, ConfigHash: scanspec.FromMessage(view.Scan).ConfigHash()}},
	}, view, records
}

func next(scan *kusari.NamespaceScan, view bus.Snapshot, records progress.ImageScans, at time.Time) (kusari.NamespaceScanStatus, bool) {
	return Next(Input{Scan: scan, View: view, Records: records, Now: at, LastConfirmed: now, StaleAfter: time.Minute})
}

func TestReadyDoesNotOutlastTheWatchersHeartbeat(t *testing.T) {
	for name, spoil := range map[string]func(*bus.Snapshot){
		"the watcher is silent": func(*bus.Snapshot) {},
		"NATS is away":          func(view *bus.Snapshot) { view.Synced = false },
		"the view stays partial": func(view *bus.Snapshot) {
			view.ConfirmedAt, view.Scan.Slices = now.Add(time.Minute), map[string]string{"0": "lost"}
		},
	} {
		scan, view, records := scanned(2)
		scan.Status, _ = next(scan, view, records, now)
		spoil(&view)
		if status, _ := next(scan, view, records, now.Add(time.Minute)); status.Ready().Status != metav1.ConditionTrue {
			t.Errorf("%s: a restart made it %+v", name, status.Ready())
		}
		if status, confirmed := next(scan, view, records, now.Add(61*time.Second)); confirmed || status.Ready().Reason != kusari.ReasonStale || status.Ready().Status != metav1.ConditionFalse {
			t.Errorf("%s: it is %+v", name, status.Ready())
		}
	}
}

func TestANewLeaderThatHasHeardNothingLeavesAScanStale(t *testing.T) {
	scan, view, records := scanned(1)
	scan.Status.Conditions, view.ConfirmedAt = []kusari.Condition{{Type: kusari.ConditionReady, Reason: kusari.ReasonStale}}, time.Time{}
	if status, confirmed := next(scan, view, records, now); confirmed || status.Ready().Reason != kusari.ReasonStale {
		t.Errorf("it is %+v", status.Ready())
	}
}

func TestARunCompletesOnce(t *testing.T) {
	scan, view, records := scanned(2)
	scan.Status, _ = next(scan, view, records, now)
	later, _ := next(scan, view, records, now.Add(time.Minute))
	if later.Ready().Status != metav1.ConditionTrue || !later.LastScanCompletedAt.Time.Equal(now) || !later.NextScheduledScanAt.Time.Equal(now.Add(time.Hour+5*time.Second)) {
		t.Errorf("got %+v", later)
	}
	scan.Status.LastReconciledAt, later.LastReconciledAt = &metav1.Time{Time: now}, &metav1.Time{Time: now}
	if at, due := Due(&scan.Status, &later, now.Add(time.Minute)); due || !at.Equal(now.Add(5*time.Minute)) {
		t.Errorf("an unchanged status is due at %s", at)
	}
}

func TestReadyIsNeverConcludedFromADoubtfulView(t *testing.T) {
	for name, spoil := range map[string]func(*bus.Snapshot){
		"an image is missing":  func(view *bus.Snapshot) { delete(view.Images, "app:0001") },
		"the scan is missing":  func(view *bus.Snapshot) { view.Scan = nil },
		"NATS is away":         func(view *bus.Snapshot) { view.Synced = false },
		"an older generation":  func(view *bus.Snapshot) { view.Scan.Generation-- },
		"a rolled-back stream": func(view *bus.Snapshot) { view.Scan.Revision-- },
		"an older run":         func(view *bus.Snapshot) { view.Scan.Run.Number-- },
	} {
		scan, view, records := scanned(2)
		spoil(&view)
		if status, known := next(scan, view, records, now); known || status.Ready().Status == metav1.ConditionTrue {
			t.Errorf("%s: got %+v", name, status)
		}
	}
}

func TestOnlyTheNextRunOfThisGenerationStarts(t *testing.T) {
	for fire, want := range map[[2]int64]int64{{4, 3}: 3, {3, 3}: 2, {4, 2}: 2, {4, 4}: 2} {
		scan, view, records := scanned(1)
		view.RunRequest = &statemsg.RunRequest{Generation: fire[0], Run: statemsg.Run{Number: fire[1]}}
		if status, _ := next(scan, view, records, now); status.Run.Number != want {
			t.Errorf("generation and run %v gave run %d, want %d", fire, status.Run.Number, want)
		}
	}
}

func TestTheListIsBoundedAndTheCountIsNot(t *testing.T) {
	scan, view, records := scanned(5000)
	status, _ := next(scan, view, records, now)
	if list := status.ScannedImages; len(list) != 1000 || list[999].ImageRef != "app:0999" || status.Images.Scanned != 5000 {
		t.Errorf("listed %d of %+v", len(list), status.Images)
	}
}

func TestLongLocationsAndManyFailuresLeaveTheStatusSmall(t *testing.T) {
	scan, view, records := scanned(5000)
	for key, record := range records {
		if record.Status.SBOM.Location = strings.Repeat("a", 1500); key >= "app:2000" {
			record.Status = stocktake.ImageScanStatus{Run: 2, Reason: stocktake.ReasonNotFound, Message: "404"}
		}
	}
	status, _ := next(scan, view, records, now)
	if size := len(testenv.Must(json.Marshal(status))(t)); size > 1<<20 || len(status.ScannedImages) == 0 {
		t.Errorf("it lists %d images in %d bytes", len(status.ScannedImages), size)
	}
	if got, want := status.Ready().Message, "2000 of 5000 images scanned. 3000 failed, such as app:2000: NotFound: 404"; got != want {
		t.Errorf("got %.200q, want %q", got, want)
	}
}

func TestAConfigDigestIsListedAsTheRegistryKnowsIt(t *testing.T) {
	scan, view, records := scanned(1)
	image := view.Images["app:0000"]
	image.Digest, image.Pull.ConfigDigest, records[image.Key].Status.SBOM.ResolvedDigest = "config", true, "manifest"
	view.Scan.Images = statemsg.ChecksumImages(maps.Values(view.Images))
	if status, _ := next(scan, view, records, now); len(status.ScannedImages) != 1 || status.ScannedImages[0].ResolvedSha != "manifest" {
		t.Errorf("got %+v", status.ScannedImages)
	}
}
