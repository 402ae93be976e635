package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// observeNode returns a member's observed state. The client is usable only if the node's Status is set.
func (s *scope) observeNode(ctx context.Context, m workload.Member) (plan.Node, admin.Client) {
	id := s.recordedNodeID(m)
	node := plan.Node{
		Name:      m.Name,
		ID:        id,
		Gateway:   m.Tier == workload.TierGateway,
		External:  m.ExternalPeer() != "",
		Leaving:   m.Leaving,
		Lost:      s.isMarkedLost(id),
		Ephemeral: s.isEphemeral(m),
	}
	node.Fresh = s.isFresh(m)
	if m.Spec != nil {
		node.DesiredRole = &m.Spec.Role
	}
	if node.External {
		node.ID = m.Node.Spec.NodeID
		node.DownReason = "it is not connected"
		return node, admin.Client{}
	}

	pod := s.pods[m.Name]
	if pod == nil {
		node.DownReason = "it has no pod yet; if this persists, check the Events of its StatefulSet or DaemonSet, " +
			"and the taints of a pool's Kubernetes node"
		return node, admin.Client{}
	}
	node.Host = pod.Spec.NodeName
	node.Restarting = s.isRestarting(m, pod)
	node.OutOfRotation = pod.Labels[workload.ServingLabel] == "false"
	node.Ready = isPodReady(pod)
	node.DownReason = podDownReason(pod)
	if node.DownReason != "" {
		return node, admin.Client{}
	}

	garage, err := s.podClient(pod)
	if err == nil {
		err = queryNode(ctx, garage, &node)
	}
	if err != nil {
		node.DownReason = err.Error()
	}
	return node, garage
}

// podClient returns a client that calls a pod at its own IP, because the Service routes only to nodes that
// have a quorum. It uses the admin token that the pod started with.
func (s *scope) podClient(pod *corev1.Pod) (admin.Client, error) {
	config := s.configSecrets[workload.ConfigName(pod.Spec)]
	if config == nil {
		return admin.Client{}, errors.New("the Secret that it started with has been deleted; delete its pod")
	}
	return admin.Client{
		Endpoint: "http://" + workload.Address(pod.Status.PodIP, s.cluster.Spec.Admin.BindPort),
		Token:    string(config.Data[secrets.AdminTokenKey]),
	}, nil
}

// queryNode fills in the fields of node that come from its admin API. On failure it changes none of them.
func queryNode(ctx context.Context, garage admin.Client, node *plan.Node) error {
	ctx, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()

	id, err := garage.NodeID(ctx)
	if err != nil {
		return err
	}
	view, err := garage.Status(ctx)
	if err != nil {
		return err
	}

	node.ID = id
	node.Status = &view
	node.HasUnresponsivePeer = garage.HasUnresponsivePeer(ctx)
	return nil
}

// isRestarting reports whether a member's StatefulSet or DaemonSet is about to replace the pod.
func (s *scope) isRestarting(m workload.Member, pod *corev1.Pod) bool {
	if set := s.daemonSets[m.Pool()]; set != nil {
		return !slices.Contains(daemonSetHosts(set), m.Host())
	}
	return needsReplacement(pod, s.statefulSets[m.Name])
}

// needsReplacement reports whether a pod has another revision than its StatefulSet's template.
func needsReplacement(pod *corev1.Pod, set *appsv1.StatefulSet) bool {
	return workload.Revision(pod.ObjectMeta) != workload.Revision(set.Spec.Template.ObjectMeta)
}

func isPodReady(pod *corev1.Pod) bool {
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, isReady)
}

// podDownReason explains why a pod cannot be queried. It returns "" if the pod is running.
func podDownReason(pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return "its pod is stopping"
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "its pod is not scheduled: " + strings.TrimSuffix(condition.Message, ".")
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if reason := containerDownReason(container); reason != "" {
			return reason
		}
	}
	if pod.Status.PodIP == "" {
		return "its pod is starting"
	}
	return ""
}

func containerDownReason(container corev1.ContainerStatus) string {
	terminated := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
	if container.State.Running == nil && terminated != nil {
		lines := strings.Split(strings.TrimSpace(terminated.Message), "\n")
		lastLine := strings.TrimSuffix(lines[len(lines)-1], ".")
		return fmt.Sprintf("%s ended with %s: %s", container.Name, terminated.Reason, lastLine)
	}
	if waiting := container.State.Waiting; waiting != nil {
		return strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
	}
	return ""
}
