package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// ephemeralSet returns a member's StatefulSet if its pod runs on emptyDirs, and otherwise nil.
func (s *scope) ephemeralSet(member string) *appsv1.StatefulSet {
	if set := s.statefulSets[member]; set != nil && workload.IsEphemeral(set.Spec.Template.Spec) {
		return set
	}
	return nil
}

func (s *scope) isEphemeral(m workload.Member) bool { return s.ephemeralSet(m.Name) != nil }

// isFresh reports whether an ephemeral member lacks the pod whose ID is recorded.
func (s *scope) isFresh(m workload.Member) bool {
	set, pod := s.ephemeralSet(m.Name), s.pods[m.Name]
	return set != nil && (pod == nil || string(pod.UID) != set.Annotations[workload.PodUIDAnnotation])
}

// checkVolumeTypesUnchanged rejects a spec that would move a member between PVCs and emptyDirs.
func (s *scope) checkVolumeTypesUnchanged() error {
	for _, m := range s.members {
		exists := s.statefulSets[m.Name] != nil || s.recordedNodeID(m) != ""
		if m.Spec != nil && exists && m.Spec.IsEphemeral() != s.isEphemeral(m) {
			return status.InvalidSpec("The node %s has another type of volume, and replacing it would lose its data. "+
				"Restore metadata.type and data.type.", m.Name)
		}
	}
	return nil
}

// replacedIDs returns the IDs of an ephemeral node's earlier pods. That includes the recorded ID, if the node has
// just responded with another.
func (s *scope) replacedIDs(node plan.Node) []string {
	set := s.ephemeralSet(node.Name)
	if set == nil {
		return nil
	}
	ids := strings.Fields(set.Annotations[workload.ReplacedIDsAnnotation] + " " + set.Annotations[workload.IDAnnotation])
	return slices.DeleteFunc(ids, func(id string) bool { return id == node.ID })
}

// recordEphemeralIDs saves a node's current and replaced IDs on its StatefulSet, in one write.
func (s *scope) recordEphemeralIDs(ctx context.Context, set *appsv1.StatefulSet, node plan.Node) error {
	if node.Status == nil {
		return nil
	}
	before := maps.Clone(set.Annotations)
	replaced := strings.Join(s.state.ReplacedIDsInUse(node), " ")
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, workload.IDAnnotation, node.ID)
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, workload.ReplacedIDsAnnotation, replaced)
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, workload.PodUIDAnnotation, string(s.pods[node.Name].UID))
	if maps.Equal(before, set.Annotations) {
		return nil
	}
	return s.Update(ctx, set)
}

// setDurableCondition sets DataDurable to false, or removes it if no storage node is ephemeral. The condition does
// not affect Ready.
func (s *scope) setDurableCondition() {
	const condition = v1beta2.ConditionDataDurable
	i := slices.IndexFunc(s.members, func(m workload.Member) bool {
		return m.Tier == workload.TierStorage && s.isEphemeral(m)
	})
	if i < 0 {
		apimeta.RemoveStatusCondition(&s.cluster.Status.Conditions, condition)
		return
	}
	status.SetCondition(s.cluster, condition, metav1.ConditionFalse, reasons.EmptyDir,
		s.members[i].Name+" stores its data in emptyDirs, and loses it whenever its pod is replaced. "+
			"Objects, buckets and keys that no other node has a copy of are then gone.")
}
