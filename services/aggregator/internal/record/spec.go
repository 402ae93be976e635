package record

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/names"
	"github.com/stocktake-k8s/stocktake/internal/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

func create(scan *kusari.NamespaceScan, image *messages.Image, now time.Time) stocktake.ImageScan {
	resolvedFrom := stocktake.ResolvedFromDigest
	if image.Digest == "" {
		resolvedFrom = stocktake.ResolvedFromTag
	}
	return stocktake.ImageScan{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: scan.Namespace,
			Name:      names.ImageScan(scan.Name, string(scan.UID), image.Key),
			Labels: map[string]string{
				names.PartOfLabel:       names.PartOf,
				stocktake.ScanUIDLabel:  string(scan.UID),
				stocktake.ScanNameLabel: names.Label(scan.Name),
			},
			// blockOwnerDeletion would need the right to update the scan's finalizers.
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: kusari.GroupVersion.String(), Kind: kusari.NamespaceScanKind, Name: scan.Name, UID: scan.UID, Controller: new(true),
			}},
		},
		Spec: stocktake.ImageScanSpec{
			ScanName: scan.Name, Key: image.Key, Refs: image.Refs, Digest: image.Digest, Platform: image.Platform,
			Pull: stocktake.Pull(image.Pull), ResolvedFrom: resolvedFrom, InScopeSince: progress.Time(now),
		},
	}
}

// describe brings a record level with the watcher's view of its image.
func describe(record *stocktake.ImageScan, image *messages.Image, now time.Time) {
	spec := &record.Spec
	spec.Refs, spec.Pull = image.Refs, stocktake.Pull(image.Pull)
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
		spec.InScopeSince, spec.OutOfScopeSince = progress.Time(now), nil
	}
	spec.WorkloadCount, spec.Workloads = image.WorkloadCount, make([]stocktake.Workload, len(image.Workloads))
	for i, workload := range image.Workloads {
		spec.Workloads[i] = stocktake.Workload(workload)
	}
}

func leave(spec *stocktake.ImageScanSpec, at time.Time) {
	if spec.OutOfScopeSince == nil {
		spec.OutOfScopeSince = new(progress.Time(at))
	}
	spec.Workloads, spec.WorkloadCount = nil, 0
}

// sameSpec compares what describe and leave can change, without the cost of reflection.
func sameSpec(a, b *stocktake.ImageScanSpec) bool {
	return slices.Equal(a.Refs, b.Refs) && slices.Equal(a.Workloads, b.Workloads) && a.WorkloadCount == b.WorkloadCount &&
		slices.Equal(a.Pull.Secrets, b.Pull.Secrets) && slices.Equal(a.Pull.ServiceAccounts, b.Pull.ServiceAccounts) &&
		a.Pull.ConfigDigest == b.Pull.ConfigDigest && a.Pull.SideLoaded == b.Pull.SideLoaded &&
		a.InScopeSince.Equal(&b.InScopeSince) && a.OutOfScopeSince.Equal(b.OutOfScopeSince) && a.ExpiresAt.Equal(b.ExpiresAt)
}
