package story

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/types"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestUpgradeKeepsEveryObjectSBOMAndEvent(t *testing.T) {
	s := newSandbox(t, "upgrade")
	s.installPreviousRelease()
	outputs := startOutputs(s)
	scans := outputs.scanAnImageToEach()

	stream := newEventStream(s)
	events := stream.awaitCompleted(len(scans))
	const acknowledged = 2
	stream.consume("resumed", acknowledged)
	objects := snapshot(s, scans)
	files := outputs.filesOnPVC()
	outputs.verify(events, len(scans))

	// With the images gone from the registry, whatever is found after the upgrade was found without a pull.
	restoreImages := outputs.withdrawImages(scans)
	s.upgrade()

	plugin := s.plugin()
	for _, scan := range scans {
		plugin.Await(t, "find "+packageOf(scan), harness.ExitOK, packageOf(scan), scan.Namespace)
		s.Await(t, scan, harness.Completed(1, 1))
	}
	if diff := cmp.Diff(objects, snapshot(s, scans), addedByUpgrade); diff != "" {
		t.Errorf("the objects changed (-before +after):\n%s", diff)
	}
	if diff := cmp.Diff(files, outputs.filesOnPVC()); diff != "" {
		t.Errorf("the PVC's files changed (-before +after):\n%s", diff)
	}
	if diff := cmp.Diff(events[acknowledged], stream.resume("resumed")); diff != "" {
		t.Errorf("the durable consumer's next event (-want +got):\n%s", diff)
	}
	outputs.verify(events, len(scans))

	restoreImages()
	for _, scan := range scans {
		plugin.Await(t, fmt.Sprintf("rescan %s/%s", scan.Namespace, scan.Name), harness.ExitOK)
	}
	for _, scan := range scans {
		s.Await(t, scan, harness.Completed(2, 1))
		plugin.Await(t, "find "+packageOf(scan), harness.ExitOK, packageOf(scan), scan.Namespace)
	}

	allEvents := stream.awaitCompleted(2 * len(scans))
	if diff := cmp.Diff(events, allEvents[:len(events)]); diff != "" {
		t.Errorf("the earlier events changed (-before +after):\n%s", diff)
	}
	outputs.verify(allEvents, 2*len(scans))
}

// scanSnapshot is what an upgrade must leave as it is.
type scanSnapshot struct {
	UID           types.UID
	Spec          kusari.NamespaceScanSpec
	ScannedImages []kusari.ScannedImage
	ImageScans    []imageScanSnapshot
}

type imageScanSnapshot struct {
	UID  types.UID
	Spec stocktake.ImageScanSpec
	SBOM *stocktake.SBOM
}

// addedByUpgrade ignores the fields that the previous release lacks, and the counter of the watcher's messages.
var addedByUpgrade = cmp.Options{
	cmpopts.IgnoreFields(stocktake.ImageScanSpec{}, "Namespaces", "PulledIn", "Revision"),
	cmpopts.IgnoreFields(stocktake.Workload{}, "Containers", "Refs", "Running"),
	cmpopts.IgnoreFields(stocktake.SBOM{}, "ContentHash", "CheckedRun", "Public", "PulledWith"),
}

// snapshot takes scans that were just read from the cluster.
func snapshot(s *sandbox, scans []*kusari.NamespaceScan) (snapshots []scanSnapshot) {
	for _, scan := range scans {
		scan = scan.DeepCopy()
		taken := scanSnapshot{UID: scan.UID, Spec: scan.Spec, ScannedImages: scan.Status.ScannedImages}
		for _, image := range s.ImageScans(s.t, scan) {
			taken.ImageScans = append(taken.ImageScans,
				imageScanSnapshot{UID: image.UID, Spec: image.Spec, SBOM: image.Status.SBOM})
		}
		snapshots = append(snapshots, taken)
	}
	return snapshots
}
