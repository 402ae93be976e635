package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// setStatus fills in the cluster's status, given the outcome of the sync. It returns why the cluster is not ready.
func (s *scope) setStatus(syncErr *reasons.ConditionError) *reasons.ConditionError {
	degraded := s.setHealthCondition(syncErr)
	// An external cluster has no inventory.
	if s.statefulSets != nil {
		s.setNodeStatuses()
		s.setPoolsCondition(syncErr)
		s.setSpreadCondition()
		s.setDurableCondition()
		degraded = cmp.Or(s.checkNodesServing(), degraded)
	}

	// A wait counts as an update once the cluster has a layout and responds.
	isRunning := s.cluster.Status.Health != nil && s.cluster.Status.LayoutVersion > 0
	if isRunning && status.HasPhase(syncErr, meta.PhasePending) {
		syncErr = status.Errorf(meta.PhaseUpdating, syncErr.Reason, "%s", syncErr.Message)
	}

	notReady := cmp.Or(syncErr, degraded)
	status.SetReady(s.cluster, notReady)
	if notReady == nil {
		s.cluster.Status.Phase = meta.PhaseRunning
	}
	return notReady
}

// setHealthCondition sets ClusterHealthy, and returns an error unless the condition is true.
func (s *scope) setHealthCondition(syncErr *reasons.ConditionError) *reasons.ConditionError {
	const condition = v1beta2.ConditionClusterHealthy
	health := s.cluster.Status.Health
	if health == nil {
		unreachable := status.Pending(reasons.AdminAPIUnreachable, "No node's admin API responds.")
		if s.cluster.Spec.IsExternal() && syncErr != nil {
			unreachable.Message = syncErr.Message
		}
		status.SetCondition(s.cluster, condition, metav1.ConditionUnknown, unreachable.Reason, unreachable.Message)
		return unreachable
	}

	var unhealthy *reasons.ConditionError
	if health.Status != admin.Healthy {
		unhealthy = status.Errorf(meta.PhaseDegraded, reasons.Unhealthy,
			"Garage is %s: %d of %d storage nodes are up.", health.Status, health.StorageNodesUp, health.StorageNodes)
	}
	status.SetFromError(s.cluster, condition, "Healthy", unhealthy)
	return unhealthy
}

// setNodeStatuses sets status.nodes and the fields of the scale subresource.
func (s *scope) setNodeStatuses() {
	var nodes []v1beta2.NodeStatus
	var replicas, readyReplicas int32
	for _, node := range s.state.Nodes {
		nodes = append(nodes, v1beta2.NodeStatus{
			Name:      node.Name,
			NodeID:    node.ID,
			Gateway:   node.Gateway,
			Connected: s.state.IsUp(node),
			InLayout:  s.state.HasRole(node),
			Leaving:   node.Leaving,
		})
		if node.Gateway || s.statefulSets[node.Name] == nil {
			continue
		}
		replicas++
		if node.Ready {
			readyReplicas++
		}
	}

	s.cluster.Status.Nodes = nodes
	s.cluster.Status.Replicas = replicas
	s.cluster.Status.ReadyReplicas = readyReplicas
	s.cluster.Status.Selector = workload.TierLabels(s.cluster.Name, workload.TierStorage).String()
}

// checkNodesServing returns an error for the first node that should be serving and is not.
func (s *scope) checkNodesServing() *reasons.ConditionError {
	for _, node := range s.state.Nodes {
		if node.DesiredRole != nil && !s.state.IsServing(node) {
			return status.Errorf(meta.PhaseDegraded, reasons.NodeNotReady, "%s", node.WaitError().Message)
		}
	}
	return nil
}

// setSpreadCondition sets CopiesSpread, and records a Warning when it turns false. The condition does not affect
// Ready, because a Kubernetes cluster may have only one machine. With a single copy there is nothing to spread.
func (s *scope) setSpreadCondition() {
	const condition = v1beta2.ConditionCopiesSpread
	if s.cluster.Spec.Replication.Factor < 2 {
		return
	}

	err := s.state.CheckCopiesSpread()
	if err != nil && err.Reason != reasons.SharedHost {
		status.SetCondition(s.cluster, condition, metav1.ConditionUnknown, err.Reason, err.Message)
		return
	}
	if err != nil && !apimeta.IsStatusConditionFalse(s.cluster.Status.Conditions, condition) {
		s.recorder.Eventf(s.cluster, nil, corev1.EventTypeWarning, string(err.Reason), "Observe", "%s", err.Message)
	}
	status.SetFromError(s.cluster, condition, "Spread", err)
}

// setPoolsCondition sets NodeLocalPoolsReady, or removes it from a cluster that has no pools.
func (s *scope) setPoolsCondition(syncErr *reasons.ConditionError) {
	const condition = v1beta2.ConditionNodeLocalPoolsReady
	if len(s.cluster.Spec.Pools()) == 0 && !slices.ContainsFunc(s.members, workload.Member.InPool) {
		apimeta.RemoveStatusCondition(&s.cluster.Status.Conditions, condition)
		return
	}
	status.SetFromError(s.cluster, condition, "Reconciled", cmp.Or(s.checkPoolMembers(syncErr), s.checkPoolsHaveHosts()))
}

// checkPoolMembers returns an error if the sync has failed, or if a pool member is missing or not up to date.
// It prefers syncErr, which usually names the cause.
func (s *scope) checkPoolMembers(syncErr *reasons.ConditionError) *reasons.ConditionError {
	if status.HasPhase(syncErr, meta.PhaseFailed) {
		return syncErr
	}

	upToDate := 0
	for i, m := range s.members {
		if !m.InPool() {
			continue
		}
		if node := s.state.Nodes[i]; !s.isUpToDate(m, node) {
			return cmp.Or(syncErr, node.WaitError())
		}
		upToDate++
	}
	if upToDate < len(s.poolSlots) {
		return syncErr
	}
	return nil
}

func (s *scope) checkPoolsHaveHosts() *reasons.ConditionError {
	hasHost := map[string]bool{}
	for _, slot := range s.poolSlots {
		hasHost[slot.pool.Name] = true
	}
	for _, pool := range s.cluster.Spec.Pools() {
		if !hasHost[pool.Name] {
			return status.Pending(reasons.NoNodes, "No Kubernetes node matches the selector of the pool %s.", pool.Name)
		}
	}
	return nil
}
