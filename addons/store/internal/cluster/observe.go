package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// observeTimeout is short, so that one unresponsive node does not delay the status of the others.
const observeTimeout = 5 * time.Second

// observe fills in s.state and the admin API clients.
func (s *scope) observe(ctx context.Context) {
	s.state = s.initialState()
	s.observeNodes(ctx)

	newest := s.bestInformedNode()
	if newest == nil {
		hasStarted := func(node plan.Node) bool { return node.ID != "" && !node.External }
		if !slices.ContainsFunc(s.state.Nodes, hasStarted) {
			s.cluster.Status.LayoutVersion = 0 // The last node that had the layout has been retired.
		}
		return
	}
	s.garage = s.nodeClients[newest.Name]
	if err := s.observeLayoutAndHealth(ctx); err != nil {
		newest.Status = nil
		newest.DownReason = err.Error()
		return
	}

	// Garage ends a drain only when it hears from a peer. A single node has no peer and nothing to move.
	layout := *s.state.Layout
	anyPeerDraining := slices.ContainsFunc(newest.Status.Nodes, func(peer admin.Peer) bool { return peer.Draining })
	if len(layout.Roles) == 1 && !anyPeerDraining {
		s.state.Draining = false
	}
	s.state.PlacementChanged = layout.Version > 1 && placementHash(layout) != s.cluster.Status.Placement
	s.ignoreNodesOfOtherClusters()
}

// initialState returns the part of the state that comes from the GarageCluster itself.
func (s *scope) initialState() plan.State {
	federation := plan.Federation{Zone: workload.Zone(s.cluster), ManagedTag: workload.ManagedTag}
	for _, remote := range s.cluster.Spec.RemoteClusters {
		federation.RemoteZones = append(federation.RemoteZones, remote.Zone)
	}

	conditions := s.cluster.Status.Conditions
	return plan.State{
		Nodes:             make([]plan.Node, len(s.members)),
		ReplicationFactor: int(s.cluster.Spec.Replication.Factor),
		JoinsOtherGarage:  workload.JoinsOtherGarage(s.cluster),
		Federation:        federation,
		Policy:            plan.PolicyOf(s.cluster.Spec),
		RolloutInProgress: apimeta.IsStatusConditionFalse(conditions, v1beta2.ConditionStorageRolloutReady),
		ObservedAt:        time.Now(),
	}
}

// observeNodes queries all members in parallel.
func (s *scope) observeNodes(ctx context.Context) {
	var wg sync.WaitGroup
	clients := make([]admin.Client, len(s.members))
	for i, m := range s.members {
		wg.Go(func() { s.state.Nodes[i], clients[i] = s.observeNode(ctx, m) })
	}
	wg.Wait()

	s.nodeClients = map[string]admin.Client{}
	for i, node := range s.state.Nodes {
		s.state.Nodes[i].ReplacedIDs = s.replacedIDs(node)
		if node.Status != nil {
			s.nodeClients[node.Name] = clients[i]
		}
	}
}

// bestInformedNode returns the responding node with the newest layout, or nil if no node responds. Among
// equals it prefers the node with the most connections, which avoids a node that has just started.
func (s *scope) bestInformedNode() *plan.Node {
	var best *plan.Node
	for i := range s.state.Nodes {
		node := &s.state.Nodes[i]
		if node.Status != nil && (best == nil || isBetterInformed(*node.Status, *best.Status)) {
			best = node
		}
	}
	return best
}

func isBetterInformed(a, b admin.Status) bool {
	if a.LayoutVersion != b.LayoutVersion {
		return a.LayoutVersion > b.LayoutVersion
	}
	return countConnections(a) > countConnections(b)
}

func countConnections(view admin.Status) int {
	count := 0
	for _, peer := range view.Nodes {
		if peer.IsUp {
			count++
		}
	}
	return count
}

// ignoreNodesOfOtherClusters disables each external GarageNode that names a node of another GarageCluster.
// Two clusters that managed the same role would keep undoing each other's layouts.
func (s *scope) ignoreNodesOfOtherClusters() {
	for i := range s.state.Nodes {
		node := &s.state.Nodes[i]
		role := s.state.CurrentRole(*node)
		if node.External && role != nil && slices.Contains(role.Tags, workload.ManagedTag) {
			node.ID = ""
			node.DesiredRole = nil
			node.DownReason = "another GarageCluster runs that node and manages its role, so remove this GarageNode"
		}
	}
}

// observeLayoutAndHealth reads the cluster-wide state through s.garage.
func (s *scope) observeLayoutAndHealth(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()

	health, err := s.garage.Health(ctx)
	if err != nil {
		return err
	}
	layout, err := s.garage.Layout(ctx)
	if err != nil {
		return err
	}
	draining, err := s.garage.Draining(ctx)
	if err != nil {
		return err
	}
	s.state.Layout = &layout
	s.state.Draining = draining

	// A new node reports version 0 even if the nodes that are down have a layout.
	isDown := func(node plan.Node) bool { return node.Status == nil && !node.External }
	if layout.Version > 0 || !slices.ContainsFunc(s.state.Nodes, isDown) {
		s.cluster.Status.LayoutVersion = layout.Version
	}
	s.cluster.Status.Health = &v1beta2.Health{
		Status:           health.Status,
		StorageNodes:     health.StorageNodes,
		StorageNodesUp:   max(health.StorageNodesUp, health.StorageNodesOk),
		Partitions:       health.Partitions,
		PartitionsQuorum: health.PartitionsQuorum,
	}
	return nil
}
