package cluster

import (
	"context"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// The values of the rolling update partition of a member's StatefulSet, which has one replica.
const (
	partitionReleased = 0
	partitionHeld     = 1
)

// syncServingLabels sets the serving label on each pod. It must run before the Services select by that label.
// Unless specAccepted is true, it changes no template and takes no leaving node out of rotation.
func (s *scope) syncServingLabels(ctx context.Context, specAccepted bool) error {
	outOfRotation := s.state.OutOfRotation(specAccepted)
	for _, m := range s.members {
		pod := s.pods[m.Name]
		if pod == nil {
			continue
		}

		err := s.setPodLabel(ctx, pod, workload.ServingLabel, servingValue(m.Name, outOfRotation))
		if set := s.statefulSets[m.Name]; err == nil && set != nil {
			err = s.copyServingLabelToTemplate(ctx, set, pod, specAccepted && !m.IsSuspended())
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// servingValue returns the value of a member's serving label.
func servingValue(member string, outOfRotation []string) string {
	return strconv.FormatBool(!slices.Contains(outOfRotation, member))
}

func (s *scope) setPodLabel(ctx context.Context, pod *corev1.Pod, key, value string) error {
	if pod.Labels[key] == value {
		return nil
	}
	patch := client.MergeFrom(pod.DeepCopy())
	metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value)
	return s.Patch(ctx, pod, patch)
}

// copyServingLabelToTemplate makes a StatefulSet's template carry the pod's serving label, so that a
// replacement pod gets it even while the operator is down. To avoid restarting the current pod, that takes
// three steps, one per call:
//
//  1. Change the template, and hold back the update with a partition.
//  2. Label the pod with the StatefulSet's new revision.
//  3. Release the partition.
//
// mayStart applies only to step 1. The other steps always run, because a held partition blocks all restarts.
func (s *scope) copyServingLabelToTemplate(
	ctx context.Context,
	set *appsv1.StatefulSet,
	pod *corev1.Pod,
	mayStart bool,
) error {
	if set.Status.ObservedGeneration != set.Generation {
		return nil
	}
	podHasRevision := pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.UpdateRevision

	if !isPartitionHeld(set) {
		serving := pod.Labels[workload.ServingLabel]
		if !mayStart || !podHasRevision || set.Spec.Template.Labels[workload.ServingLabel] == serving {
			return nil
		}
		set.Spec.Template.Labels[workload.ServingLabel] = serving
		set.Spec.UpdateStrategy = rollingUpdate(partitionHeld)
		return s.Update(ctx, set)
	}

	// A pod that needs a restart anyway skips step 2.
	countsAsUpdated := podHasRevision && set.Status.UpdatedReplicas > 0
	if !countsAsUpdated && !needsReplacement(pod, set) {
		return s.setPodLabel(ctx, pod, appsv1.StatefulSetRevisionLabel, set.Status.UpdateRevision)
	}
	set.Spec.UpdateStrategy = rollingUpdate(partitionReleased)
	return s.Update(ctx, set)
}

func isPartitionHeld(set *appsv1.StatefulSet) bool {
	rolling := set.Spec.UpdateStrategy.RollingUpdate
	return rolling != nil && ptr.Deref(rolling.Partition, partitionReleased) > partitionReleased
}

func rollingUpdate(partition int32) appsv1.StatefulSetUpdateStrategy {
	return appsv1.StatefulSetUpdateStrategy{
		Type:          appsv1.RollingUpdateStatefulSetStrategyType,
		RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition},
	}
}
