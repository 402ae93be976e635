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

	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
)

// route labels the pods that the clients' Services are to lead to. It has to come before those select by the label.
// It changes templates, and benches leaving nodes, only once the spec has been accepted.
func (p *pass) route(ctx context.Context, accepted bool) error {
	benched := p.world.Benched(accepted)
	for _, m := range p.members {
		pod := p.pods[m.Name]
		if pod == nil {
			continue
		}
		err := p.label(ctx, pod, member.ServingLabel, servingValue(m.Name, benched))
		if set := p.sets[m.Name]; err == nil && set != nil {
			err = p.relabel(ctx, set, pod, accepted)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// servingValue is that of a node's label.
func servingValue(name string, benched []string) string {
	return strconv.FormatBool(!slices.Contains(benched, name))
}

func (p *pass) label(ctx context.Context, pod *corev1.Pod, key, value string) error {
	if pod.Labels[key] == value {
		return nil
	}
	patch := client.MergeFrom(pod.DeepCopy())
	metav1.SetMetaDataLabel(&pod.ObjectMeta, key, value)
	return p.Patch(ctx, pod, patch)
}

// relabel takes a step towards having the pod's label in its template, so that later pods need no
// operator. That must not restart this pod: a partition holds the update back, the pod is marked as
// updated, and the partition is lifted. Once begun it always ends, or no restart would get through.
func (p *pass) relabel(ctx context.Context, set *appsv1.StatefulSet, pod *corev1.Pod, begin bool) error {
	rolling, serving := set.Spec.UpdateStrategy.RollingUpdate, pod.Labels[member.ServingLabel]
	held, marked := rolling != nil && ptr.Deref(rolling.Partition, 0) > 0, pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.UpdateRevision
	stale := revision(pod.ObjectMeta) != revision(set.Spec.Template.ObjectMeta) // it does need the restart
	switch {
	case set.Status.ObservedGeneration != set.Generation:
		return nil
	case begin && !held && marked && set.Spec.Template.Labels[member.ServingLabel] != serving:
		set.Spec.Template.Labels[member.ServingLabel], set.Spec.UpdateStrategy = serving, partitioned(1)
	case held && (stale || marked && set.Status.UpdatedReplicas > 0):
		set.Spec.UpdateStrategy = partitioned(0)
	case held:
		return p.label(ctx, pod, appsv1.StatefulSetRevisionLabel, set.Status.UpdateRevision)
	default:
		return nil
	}
	return p.Update(ctx, set)
}

func partitioned(at int32) appsv1.StatefulSetUpdateStrategy {
	return appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType, RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &at}}
}
