package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// recordedNodeID returns the node ID in a member's annotation, or "" if none is recorded.
func (s *scope) recordedNodeID(m workload.Member) string {
	if m.InPool() {
		return m.Node.Annotations[workload.IDAnnotation]
	}
	if set := s.ephemeralSet(m.Name); set != nil {
		return set.Annotations[workload.IDAnnotation]
	}
	if pvc := s.metadataPVCs[m.Name]; pvc != nil {
		return pvc.Annotations[workload.IDAnnotation]
	}
	return ""
}

// recordNodeID saves a node's ID before the node can get a role. A member without a recorded ID is
// therefore known to hold no data.
func (s *scope) recordNodeID(ctx context.Context, m workload.Member, node plan.Node) error {
	if set := s.ephemeralSet(m.Name); set != nil {
		return s.recordEphemeralIDs(ctx, set, node)
	}
	if node.Status == nil || node.ID == s.recordedNodeID(m) {
		return nil
	}
	if m.InPool() {
		metav1.SetMetaDataAnnotation(&m.Node.ObjectMeta, workload.IDAnnotation, node.ID)
		return s.Update(ctx, m.Node)
	}

	var pvc corev1.PersistentVolumeClaim
	if err := s.Get(ctx, s.metadataPVCKey(m), &pvc); err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&pvc.ObjectMeta, workload.IDAnnotation, node.ID)
	return s.Update(ctx, &pvc)
}

// clearNodeID removes the recorded ID of a retired member that is not in a pool.
func (s *scope) clearNodeID(ctx context.Context, m workload.Member) error {
	if s.recordedNodeID(m) == "" || s.isEphemeral(m) {
		return nil
	}

	var pvc corev1.PersistentVolumeClaim
	if err := s.Get(ctx, s.metadataPVCKey(m), &pvc); err != nil {
		return err
	}
	delete(pvc.Annotations, workload.IDAnnotation)
	return s.Update(ctx, &pvc)
}

func (s *scope) metadataPVCKey(m workload.Member) client.ObjectKey {
	return client.ObjectKey{Namespace: s.cluster.Namespace, Name: workload.PVCName(m.Name, workload.MetadataVolume)}
}
