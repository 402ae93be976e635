package imagescan

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// leftAtTolerance is how much later than spec.outOfScopeSince the watcher's time may be for the same departure.
const leftAtTolerance = time.Minute

func newImageScan(scan *kusari.NamespaceScan, image *statemsg.Image, now time.Time) stocktake.ImageScan {
	resolvedFrom := stocktake.ResolvedFromDigest
	if image.Digest == "" {
		resolvedFrom = stocktake.ResolvedFromTag
	}

	imageScan := stocktake.ImageScan{
		ObjectMeta: ownedObjectMeta(scan, names.ImageScan(scan.Name, string(scan.UID), image.Key)),
		Spec: stocktake.ImageScanSpec{
			ScanName:     scan.Name,
			ResolvedFrom: resolvedFrom,
			InScopeSince: progress.APITime(now),
		},
	}
	image.CopyTo(&imageScan.Spec)
	return imageScan
}

// ownedObjectMeta returns the metadata of a new object that the scan controls.
func ownedObjectMeta(scan *kusari.NamespaceScan, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: scan.Namespace,
		Name:      name,
		Labels: map[string]string{
			names.PartOfLabel:       names.PartOf,
			stocktake.ScanUIDLabel:  string(scan.UID),
			stocktake.ScanNameLabel: names.Label(scan.Name),
		},
		// BlockOwnerDeletion is not set, because that needs permission to update the scan's finalizers.
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: kusari.GroupVersion.String(),
			Kind:       kusari.NamespaceScanKind,
			Name:       scan.Name,
			UID:        scan.UID,
			Controller: new(true),
		}},
	}
}

// applyImage updates an ImageScan from the watcher's Image message.
func applyImage(imageScan *stocktake.ImageScan, image *statemsg.Image, now time.Time) {
	spec := &imageScan.Spec
	pulledIn := progress.Accumulate(image.PulledIn, spec.PulledIn, statemsg.MaxPulledIn)
	image.CopyTo(spec)
	spec.PulledIn = pulledIn
	if image.Problem != nil {
		imageScan.Status.Reason = stocktake.Reason(image.Problem.Reason)
		imageScan.Status.Message = image.Problem.Message
	}

	leftAt := spec.OutOfScopeSince
	if image.InScope() {
		if leftAt != nil {
			spec.InScopeSince = progress.APITime(now)
			spec.OutOfScopeSince = nil
		}
		return
	}

	// If the image came back and left again between two reconciles, the later time replaces the earlier one.
	if leftAt != nil && image.GoneSince.After(leftAt.Add(leftAtTolerance)) {
		spec.OutOfScopeSince = nil
	}
	markOutOfScope(spec, image.GoneSince)
}

// markOutOfScope clears the workloads, and sets outOfScopeSince unless it is already set.
func markOutOfScope(spec *stocktake.ImageScanSpec, at time.Time) {
	if spec.OutOfScopeSince == nil {
		spec.OutOfScopeSince = new(progress.APITime(at))
	}
	spec.Workloads = nil
	spec.WorkloadCount = 0
}

// equalSpecs compares the fields that can change after creation, except for the revision. It runs for every
// ImageScan in every reconcile, so it avoids reflection.
func equalSpecs(a, b *stocktake.ImageScanSpec) bool {
	return slices.Equal(a.Refs, b.Refs) &&
		slices.EqualFunc(a.Workloads, b.Workloads, equalWorkloads) &&
		a.WorkloadCount == b.WorkloadCount &&
		a.ScanGeneration == b.ScanGeneration &&
		slices.Equal(a.Namespaces, b.Namespaces) &&
		slices.Equal(a.PulledIn, b.PulledIn) &&
		slices.Equal(a.Pull.Secrets, b.Pull.Secrets) &&
		slices.Equal(a.Pull.ServiceAccounts, b.Pull.ServiceAccounts) &&
		a.Pull.ConfigDigest == b.Pull.ConfigDigest &&
		a.Pull.SideLoaded == b.Pull.SideLoaded &&
		a.InScopeSince.Equal(&b.InScopeSince) &&
		a.OutOfScopeSince.Equal(b.OutOfScopeSince) &&
		a.ExpiresAt.Equal(b.ExpiresAt)
}

func equalWorkloads(a, b stocktake.Workload) bool {
	return a.Namespace == b.Namespace &&
		a.Kind == b.Kind &&
		a.Name == b.Name &&
		a.Owner == b.Owner &&
		slices.Equal(a.Containers, b.Containers) &&
		slices.Equal(a.Refs, b.Refs) &&
		ptr.Equal(a.Running, b.Running)
}
