package record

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

func create(scan *kusari.NamespaceScan, image *statemsg.Image, now time.Time) stocktake.ImageScan {
	resolvedFrom := stocktake.ResolvedFromDigest
	if image.Digest == "" {
		resolvedFrom = stocktake.ResolvedFromTag
	}
	imageScan := stocktake.ImageScan{
		ObjectMeta: ownedBy(scan, names.ImageScan(scan.Name, string(scan.UID), image.Key)),
		Spec:       stocktake.ImageScanSpec{ScanName: scan.Name, ResolvedFrom: resolvedFrom, InScopeSince: progress.APITime(now)},
	}
	image.CopyTo(&imageScan.Spec)
	return imageScan
}

func ownedBy(scan *kusari.NamespaceScan, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: scan.Namespace,
		Name:      name,
		Labels: map[string]string{
			names.PartOfLabel:       names.PartOf,
			stocktake.ScanUIDLabel:  string(scan.UID),
			stocktake.ScanNameLabel: names.Label(scan.Name),
		},
		// blockOwnerDeletion would need the right to update the scan's finalizers.
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: kusari.GroupVersion.String(), Kind: kusari.NamespaceScanKind, Name: scan.Name, UID: scan.UID, Controller: new(true),
		}},
	}
}

// describe brings a record level with the watcher's view of its image.
func describe(record *stocktake.ImageScan, image *statemsg.Image, now time.Time) {
	spec := &record.Spec
	image.CopyTo(spec)
	if image.Problem != nil {
		record.Status.Reason, record.Status.Message = stocktake.Reason(image.Problem.Reason), image.Problem.Message
	}
	if !image.InScope() {
		if left := spec.OutOfScopeSince; left != nil && image.GoneSince.After(left.Add(time.Minute)) { // it came and went again, unseen
			spec.OutOfScopeSince = nil
		}
		leave(spec, image.GoneSince)
		return
	}
	if spec.OutOfScopeSince != nil {
		spec.InScopeSince, spec.OutOfScopeSince = progress.APITime(now), nil
	}
}

func sameWorkload(a, b stocktake.Workload) bool {
	return a.Namespace == b.Namespace && a.Kind == b.Kind && a.Name == b.Name && slices.Equal(a.Containers, b.Containers) && ptr.Equal(a.Running, b.Running)
}

func leave(spec *stocktake.ImageScanSpec, at time.Time) {
	if spec.OutOfScopeSince == nil {
		spec.OutOfScopeSince = new(progress.APITime(at))
	}
	spec.Workloads, spec.WorkloadCount = nil, 0
}

// sameSpec compares what describe and leave can change, without the cost of reflection.
func sameSpec(a, b *stocktake.ImageScanSpec) bool {
	return slices.Equal(a.Refs, b.Refs) && slices.EqualFunc(a.Workloads, b.Workloads, sameWorkload) && slices.Equal(a.Namespaces, b.Namespaces) && a.WorkloadCount == b.WorkloadCount &&
		slices.Equal(a.Pull.Secrets, b.Pull.Secrets) && slices.Equal(a.Pull.ServiceAccounts, b.Pull.ServiceAccounts) &&
		a.Pull.ConfigDigest == b.Pull.ConfigDigest && a.Pull.SideLoaded == b.Pull.SideLoaded &&
		a.InScopeSince.Equal(&b.InScopeSince) && a.OutOfScopeSince.Equal(b.OutOfScopeSince) && a.ExpiresAt.Equal(b.ExpiresAt)
}
