package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	conditions "k8s.io/apimachinery/pkg/api/meta"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
)

// patience is short, so that one silent node does not hide the others.
const patience = 5 * time.Second

// observe asks each node at its pod's address, since the Service leads only to those with a quorum.
func (p *pass) observe(ctx context.Context) {
	spec := p.cluster.Spec
	p.world = plan.World{
		Nodes: make([]plan.Node, len(p.members)), Factor: int(spec.Replication.Factor), Joins: len(spec.Network.BootstrapPeers)+len(spec.RemoteClusters) > 0,
		Federation: plan.Federation{Zone: member.Zone(p.cluster), Tag: member.RunTag},
		WasRolling: conditions.IsStatusConditionFalse(p.cluster.Status.Conditions, v1beta2.ConditionStorageRolloutReady),
	}
	for _, remote := range spec.RemoteClusters {
		p.world.Federation.Remote = append(p.world.Federation.Remote, remote.Zone)
	}
	clients := make([]admin.Client, len(p.members))
	var all sync.WaitGroup
	for i, m := range p.members {
		all.Go(func() { p.world.Nodes[i], clients[i] = p.observeNode(ctx, m) })
	}
	all.Wait()

	p.clients = map[string]admin.Client{}
	var lead *plan.Node
	for i := range p.world.Nodes {
		if node := &p.world.Nodes[i]; node.View != nil {
			if p.clients[node.Name] = clients[i]; lead == nil || knowsMore(node, lead) {
				lead, p.lead = node, clients[i]
			}
		}
	}
	if lead == nil {
		if !slices.ContainsFunc(p.world.Nodes, func(node plan.Node) bool { return node.ID != "" && !node.External }) {
			p.cluster.Status.LayoutVersion = 0 // the last node that had it has been retired
		}
		return
	} else if err := p.readCluster(ctx); err != nil {
		lead.View, lead.Trouble = nil, err.Error()
		return
	}
	layout := *p.world.Layout
	// A lone node has nothing to move, and Garage ends a drain only on hearing from a peer.
	if len(layout.Roles) == 1 && !slices.ContainsFunc(lead.View.Nodes, func(peer admin.Peer) bool { return peer.Draining }) {
		p.world.Draining = false
	}
	p.world.Moved = layout.Version > 1 && placement(layout) != p.cluster.Status.Placement
	for i := range p.world.Nodes { // two clusters that kept one role would undo each other's layouts for ever
		node := &p.world.Nodes[i]
		if role := layout.Role(node.ID); node.External && role != nil && slices.Contains(role.Tags, member.RunTag) {
			node.ID, node.Role, node.Trouble = "", nil, "another GarageCluster runs that node and keeps its role, so remove this GarageNode"
		}
	}
}

// knowsMore prefers the later layout, and then the node that has not just started.
func knowsMore(a, b *plan.Node) bool {
	peers := func(node *plan.Node) int {
		return len(slices.DeleteFunc(slices.Clone(node.View.Nodes), func(peer admin.Peer) bool { return !peer.IsUp }))
	}
	return cmp.Or(cmp.Compare(a.View.LayoutVersion, b.View.LayoutVersion), cmp.Compare(peers(a), peers(b))) > 0
}

func (p *pass) observeNode(ctx context.Context, m member.Member) (node plan.Node, garage admin.Client) {
	node = plan.Node{Name: m.Name, ID: p.lastID(m), Gateway: m.Tier == member.Gateway, Leaving: m.Leaving, External: m.External() != ""}
	node.Lost = slices.ContainsFunc(p.annotated(v1beta2.LostNodesAnnotation), func(item string) bool { return abbreviates(item, node.ID) })
	if m.Spec != nil {
		node.Role = &m.Spec.Role
	}
	if node.External {
		node.ID, node.Trouble = m.Node.Spec.NodeID, "it is not connected"
		return node, garage
	}
	pod := p.pods[m.Name]
	if node.Trouble = trouble(pod); pod == nil {
		return node, garage
	}
	if pool := p.daemons[m.Pool()]; pool != nil {
		node.Restarting = !slices.Contains(member.Hosts(pool.Spec.Template.Spec), m.Node.Spec.KubernetesNodeName)
	} else {
		node.Restarting = revision(pod.ObjectMeta) != revision(p.sets[m.Name].Spec.Template.ObjectMeta)
	}
	node.Benched = pod.Labels[member.ServingLabel] == "false"
	node.Ready = pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	config := p.configs[member.ConfigOf(pod.Spec)]
	if node.Trouble != "" {
		return node, garage
	} else if config == nil {
		node.Trouble = "the Secret that it started with has been deleted; delete its pod"
		return node, garage
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	garage = admin.Client{Endpoint: "http://" + member.Address(pod.Status.PodIP, p.cluster.Spec.Admin.BindPort), Token: string(config.Data[reach.AdminToken])}
	id, err := garage.NodeID(ctx)
	var view admin.Status
	if err == nil {
		view, err = garage.Status(ctx)
	}
	if err != nil {
		node.Trouble = err.Error()
	} else {
		node.ID, node.View, node.Unanswered = id, &view, garage.Unanswered(ctx)
	}
	return node, garage
}

// readCluster asks the lead for what concerns all nodes.
func (p *pass) readCluster(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	health, err := p.lead.Health(ctx)
	if err != nil {
		return err
	}
	layout, err := p.lead.Layout(ctx)
	if err != nil {
		return err
	}
	if p.world.Draining, err = p.lead.Draining(ctx); err != nil {
		return err
	}
	p.world.Layout = &layout
	if layout.Version > 0 || !slices.ContainsFunc(p.world.Nodes, func(node plan.Node) bool { return node.View == nil && !node.External }) {
		p.cluster.Status.LayoutVersion = layout.Version // a new node does not speak for those that are down
	}
	p.cluster.Status.Health = &v1beta2.Health{
		Status: health.Status, StorageNodes: health.StorageNodes, StorageNodesUp: max(health.StorageNodesUp, health.StorageNodesOk),
		Partitions: health.Partitions, PartitionsQuorum: health.PartitionsQuorum,
	}
	return nil
}

// trouble says why a pod cannot be asked, or nothing.
func trouble(pod *corev1.Pod) string {
	if pod == nil {
		return "it has no pod yet; if that lasts, see the Events of its StatefulSet or DaemonSet, and the taints of a pool's node"
	} else if pod.DeletionTimestamp != nil {
		return "its pod is stopping"
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "its pod is not scheduled: " + strings.TrimSuffix(condition.Message, ".")
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if last := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); container.State.Running == nil && last != nil {
			lines := strings.Split(strings.TrimSpace(last.Message), "\n")
			return fmt.Sprintf("%s ended with %s: %s", container.Name, last.Reason, strings.TrimSuffix(lines[len(lines)-1], "."))
		} else if waiting := container.State.Waiting; waiting != nil {
			return strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
		}
	}
	if pod.Status.PodIP == "" {
		return "its pod is starting"
	}
	return ""
}
