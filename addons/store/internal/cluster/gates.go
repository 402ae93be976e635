package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// ungatePoolPods removes the scheduling gate from each pool member's pod, once no other pod of the cluster's
// pools can be using the directories on that host.
func (s *scope) ungatePoolPods(ctx context.Context) error {
	for i, m := range s.members {
		node := &s.state.Nodes[i]
		pod := s.pods[m.Name]
		isWaiting := pod != nil && isGated(pod) && pod.DeletionTimestamp == nil
		if !m.InPool() || !isWaiting || node.Restarting {
			continue
		}

		if s.hasUngatedPoolPod(m.Host()) {
			node.DownReason = "an earlier pod still runs on " + m.Host()
			continue
		}
		if err := s.ungate(ctx, pod, m.Host()); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) hasUngatedPoolPod(host string) bool {
	return slices.ContainsFunc(s.poolPods, func(pod *corev1.Pod) bool {
		return !isGated(pod) && slices.Contains(workload.Hosts(pod.Spec), host)
	})
}

func (s *scope) ungate(ctx context.Context, pod *corev1.Pod, host string) error {
	patch := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
	pod.Spec.SchedulingGates = slices.DeleteFunc(pod.Spec.SchedulingGates, isActivationGate)
	workload.SetHostLabel(&pod.ObjectMeta, host)
	return client.IgnoreNotFound(s.Patch(ctx, pod, patch))
}

func isGated(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.SchedulingGates, isActivationGate)
}

func isActivationGate(gate corev1.PodSchedulingGate) bool {
	return gate.Name == workload.ActivationGate
}
