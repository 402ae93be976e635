package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// syncPVCs creates a member's PVCs, or expands them. The PVCs have no owner, and the operator has no
// permission to delete them, so the data survives any mistake in a spec.
func (s *scope) syncPVCs(ctx context.Context, m workload.Member) error {
	if m.Spec.IsEphemeral() {
		return nil
	}
	if err := s.syncPVC(ctx, m, workload.MetadataVolume, m.Spec.Storage.Metadata); err != nil {
		return err
	}
	if m.Tier == workload.TierGateway {
		return nil
	}
	return s.syncPVC(ctx, m, workload.DataVolume, m.Spec.Storage.Data)
}

func (s *scope) syncPVC(ctx context.Context, m workload.Member, volumeName string, volume meta.Volume) error {
	desired := s.newPVC(m, volumeName, volume)
	pvc := &corev1.PersistentVolumeClaim{ObjectMeta: s.objectMeta(desired.Name)}
	found, err := s.Fetch(ctx, pvc)
	if err != nil {
		return err
	}
	if !found {
		return s.Create(ctx, desired)
	}
	if err := checkPVCReusable(pvc, desired); err != nil {
		return err
	}
	if err := s.checkEngineUnchanged("PVC", pvc); err != nil {
		return err
	}
	if len(volume.AccessModes) > 0 && !slices.Equal(volume.AccessModes, pvc.Spec.AccessModes) {
		return status.InvalidSpec("The PVC %s has the access modes %v, which cannot change. Restore accessModes.",
			pvc.Name, pvc.Spec.AccessModes)
	}

	if volume.Size.Cmp(*pvc.Spec.Resources.Requests.Storage()) > 0 {
		pvc.Spec.Resources.Requests[corev1.ResourceStorage] = *volume.Size
		if err := s.Update(ctx, pvc); err != nil {
			return err
		}
	}

	capacity := pvc.Status.Capacity.Storage()
	isResizing := !capacity.IsZero() && capacity.Cmp(*volume.Size) < 0
	if isResizing && s.resizeWait == nil {
		s.resizeWait = status.Pending(reasons.Growing,
			"Waiting for the PVC %s to grow from %s to %s. Its conditions and Events show the progress.",
			pvc.Name, capacity, volume.Size)
	}
	return nil
}

func (s *scope) newPVC(m workload.Member, volumeName string, volume meta.Volume) *corev1.PersistentVolumeClaim {
	pvc := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   s.cluster.Namespace,
			Name:        workload.PVCName(m.Name, volumeName),
			Labels:      m.Labels(s.cluster.Name),
			Annotations: map[string]string{workload.FactorAnnotation: fmt.Sprint(s.cluster.Spec.Replication.Factor)},
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: volume.StorageClassName,
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: *volume.Size},
			},
		},
	}
	if len(volume.AccessModes) > 0 {
		pvc.Spec.AccessModes = volume.AccessModes
	}
	s.recordEngine(&pvc.ObjectMeta)
	return pvc
}

// checkPVCReusable returns an error if an existing PVC belongs to something else, or cannot be made to
// match the desired PVC without losing data.
func checkPVCReusable(existing, desired *corev1.PersistentVolumeClaim) error {
	if !labels.SelectorFromSet(desired.Labels).Matches(labels.Set(existing.Labels)) {
		return owned.NameTakenError{Kind: "PersistentVolumeClaim", Name: existing.Name}
	}

	factor := existing.Annotations[workload.FactorAnnotation]
	if factor != "" && factor != desired.Annotations[workload.FactorAnnotation] {
		return status.InvalidSpec("The PVC %s was written with replication.factor %s. "+
			"Recreate the cluster with that factor, or under another name.", existing.Name, factor)
	}

	class := ptr.Deref(existing.Spec.StorageClassName, "")
	if ptr.Deref(desired.Spec.StorageClassName, class) != class {
		return status.InvalidSpec("The PVC %s has the storage class %q, and replacing it would lose its data. "+
			"Restore storageClassName.", existing.Name, class)
	}

	size := existing.Spec.Resources.Requests.Storage()
	desiredSize := desired.Spec.Resources.Requests.Storage()
	if desiredSize.Cmp(*size) < 0 {
		return status.InvalidSpec(
			"The PVC %s is %s, and shrinking it to %s would lose data. Restore its size.", existing.Name, size, desiredSize)
	}
	return nil
}

// limitCapacityDuringResize keeps every node's capacity in the layout from rising until all volumes have
// grown. Otherwise Garage would send a node more data than fits, and rebalance again after each resize.
func (s *scope) limitCapacityDuringResize() {
	if s.resizeWait == nil {
		return
	}
	for i, node := range s.state.Nodes {
		current := s.state.CurrentRole(node)
		if current == nil || current.Capacity <= 0 || node.DesiredRole == nil {
			continue
		}
		limited := *node.DesiredRole
		limited.Capacity = min(limited.Capacity, current.Capacity)
		s.state.Nodes[i].DesiredRole = &limited
	}
}
