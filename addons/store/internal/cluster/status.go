package cluster

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

func (p *pass) suspended() *settle.Finding {
	if !p.cluster.Spec.Maintenance.Suspended {
		return nil
	}
	return &settle.Finding{Phase: meta.PhaseSuspended, Reason: "Suspended", Message: "spec.maintenance.suspended is set, so nothing is changed, and connect-nodes waits."}
}

// spare keeps the nodes that the cluster cannot do without, as if they were still asked for.
func (p *pass) spare() *settle.Finding {
	names, why := p.world.Spared()
	for i := range p.world.Nodes {
		if node := &p.world.Nodes[i]; slices.Contains(names, node.Name) {
			node.Leaving = false
		}
	}
	if why == nil {
		settle.Set(p.cluster, v1beta2.ConditionStorageScaleDownBlocked, metav1.ConditionFalse, "NotBlocked", "")
	} else {
		settle.Set(p.cluster, v1beta2.ConditionStorageScaleDownBlocked, metav1.ConditionTrue, why.Reason, why.Message)
	}
	return why
}

// conclude fills in the status, and returns why the cluster is not ready.
func (p *pass) conclude(finding *settle.Finding) *settle.Finding {
	status := &p.cluster.Status
	unwell := p.judgeHealth(finding)
	if p.sets != nil {
		unwell = cmp.Or(p.describeNodes(), unwell)
		p.judgePools(finding)
	}
	if finding != nil && finding.Phase == meta.PhasePending && status.Health != nil && status.LayoutVersion > 0 {
		finding = &settle.Finding{Phase: meta.PhaseUpdating, Reason: finding.Reason, Message: finding.Message}
	}
	finding = cmp.Or(finding, unwell)
	if settle.Conclude(p.cluster, finding); finding == nil {
		status.Phase = meta.PhaseRunning
	}
	return finding
}

func (p *pass) judgeHealth(finding *settle.Finding) (unwell *settle.Finding) {
	switch health := p.cluster.Status.Health; {
	case health == nil:
		unwell = settle.Wait(settle.ReasonUnreachable, "No node's admin API answers.")
		if p.cluster.Spec.ConnectTo != nil && finding != nil {
			unwell.Message = finding.Message
		}
		settle.Set(p.cluster, v1beta2.ConditionClusterHealthy, metav1.ConditionUnknown, unwell.Reason, unwell.Message)
		return unwell
	case health.Status != admin.Healthy:
		unwell = settle.Wait("Unhealthy", "Garage is %s: %d of %d storage nodes are up.", health.Status, health.StorageNodesUp, health.StorageNodes)
		unwell.Phase = meta.PhaseDegraded
	}
	settle.Hold(p.cluster, v1beta2.ConditionClusterHealthy, "Healthy", unwell)
	return unwell
}

// describeNodes returns a finding for the first that does not serve.
func (p *pass) describeNodes() (unwell *settle.Finding) {
	status := &p.cluster.Status
	status.Nodes, status.Replicas, status.ReadyReplicas, status.Selector = nil, 0, 0, member.Selector(p.cluster.Name, member.Storage).String()
	for _, node := range p.world.Nodes {
		status.Nodes = append(status.Nodes, v1beta2.NodeStatus{
			Name: node.Name, NodeID: node.ID, Gateway: node.Gateway, Connected: p.world.Up(node), InLayout: p.world.RoleOf(node) != nil, Leaving: node.Leaving,
		})
		if !node.Gateway && p.sets[node.Name] != nil {
			if status.Replicas++; node.Ready {
				status.ReadyReplicas++
			}
		}
		if node.Role != nil && !p.serves(node) {
			unwell = cmp.Or(unwell, &settle.Finding{Phase: meta.PhaseDegraded, Reason: "NodeNotReady", Message: node.Wait().Message})
		}
	}
	return unwell
}

func (p *pass) serves(node plan.Node) bool { return p.world.Up(node) && (node.Ready || node.External) }
