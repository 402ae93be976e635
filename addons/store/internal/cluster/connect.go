package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// connect establishes the missing connections between nodes, which is safe at any time.
func (s *scope) connect(ctx context.Context) error {
	s.connectMembers(ctx)
	otherClustersErr := s.connectOtherClusters(ctx)
	requestedErr := s.connectRequestedPeers(ctx)
	return cmp.Or(otherClustersErr, requestedErr)
}

// connectMembers connects the cluster's members to each other.
func (s *scope) connectMembers(ctx context.Context) {
	var wg sync.WaitGroup
	for i, m := range s.members {
		node := s.state.Nodes[i]
		if address := s.memberAddress(ctx, m, node); address != "" {
			s.dialFromDisconnectedNodes(ctx, &wg, node.ID, address)
		}
	}
	wg.Wait()
}

// memberAddress returns the id@host:port at which to dial a member. It returns "" if the member does not
// respond, or is an external node that is not safe to connect to.
func (s *scope) memberAddress(ctx context.Context, m workload.Member, node plan.Node) string {
	port := s.cluster.Spec.Network.RPCBindPort
	service := s.services[workload.RPCServiceName(m.Name)]
	switch {
	case node.External && s.state.CheckLayoutKnown() == nil && s.checkPeers(ctx, m.ExternalPeer()) == nil:
		return m.ExternalPeer()
	case node.Status != nil && service != nil:
		return workload.PeerAddress(node.ID, service.Spec.ClusterIP, port)
	case node.Status != nil && m.InPool():
		return workload.PeerAddress(node.ID, s.pods[m.Name].Status.PodIP, port)
	default:
		return ""
	}
}

// connectOtherClusters dials the nodes of other GarageClusters that have a role in this cluster's layout.
// A node that was recreated has a new address, and Garage would keep trying the old one.
func (s *scope) connectOtherClusters(ctx context.Context) error {
	if s.state.Layout == nil {
		return nil
	}
	others, err := s.otherClusters(ctx)
	if err != nil {
		return err
	}

	var wg sync.WaitGroup
	for _, other := range others {
		for _, peer := range other.Status.Nodes {
			if !peer.Connected || s.state.Layout.Role(peer.NodeID) == nil {
				continue
			}
			var service corev1.Service
			key := client.ObjectKey{Namespace: other.Namespace, Name: workload.RPCServiceName(peer.Name)}
			if err := s.Get(ctx, key, &service); err != nil {
				continue // A pool member has no Service.
			}
			address := workload.PeerAddress(peer.NodeID, service.Spec.ClusterIP, other.Spec.Network.RPCBindPort)
			s.dialFromDisconnectedNodes(ctx, &wg, peer.NodeID, address)
		}
	}
	wg.Wait()
	return nil
}

// connectBootstrapPeers dials spec.network.bootstrapPeers. They are not in garage.toml, because a node would then
// connect to them as it starts, before anyone can tell whether its volume holds a layout.
func (s *scope) connectBootstrapPeers(ctx context.Context) *reasons.ConditionError {
	peers, err := s.state.BootstrapPeersToDial(s.cluster.Spec.Network.BootstrapPeers)
	var wg sync.WaitGroup
	for _, peer := range peers {
		s.dialFromDisconnectedNodes(ctx, &wg, plan.PeerID(peer), peer)
	}
	wg.Wait()
	return err
}

// dialFromDisconnectedNodes tells each node that is not connected to a peer to dial it. Errors are ignored,
// because a missing connection shows in the next reconcile.
func (s *scope) dialFromDisconnectedNodes(ctx context.Context, wg *sync.WaitGroup, peerID, address string) {
	for _, name := range s.disconnectedFrom(peerID) {
		wg.Go(func() { _ = s.nodeClients[name].Connect(ctx, address) })
	}
}

// disconnectedFrom names the responding members that are not connected to a peer.
func (s *scope) disconnectedFrom(peerID string) []string {
	var members []string
	for _, node := range s.state.Nodes {
		if node.Status != nil && !node.Status.ConnectedTo(peerID) {
			members = append(members, node.Name)
		}
	}
	return members
}

// connectRequestedPeers connects to the peers in the connect-nodes annotation.
func (s *scope) connectRequestedPeers(ctx context.Context) error {
	if _, ok := s.cluster.Annotations[v1beta2.ConnectNodesAnnotation]; !ok || s.state.Layout == nil {
		return nil
	}
	if err := s.state.CheckLayoutKnown(); err != nil {
		return err
	}
	peers := s.annotationItems(v1beta2.ConnectNodesAnnotation)
	if err := s.checkPeers(ctx, peers...); err != nil {
		return err
	}

	var wg sync.WaitGroup
	var err error
	for _, peer := range peers {
		err = errors.Join(err, s.garage.Connect(ctx, peer))
		// Every node dials, because a node that knows an earlier address of the peer would keep trying that one.
		for _, node := range s.nodeClients {
			wg.Go(func() { _ = node.Connect(ctx, peer) })
		}
	}
	wg.Wait()
	if err != nil {
		return status.Failed(reasons.ConnectFailed, "The annotation %s: %v", v1beta2.ConnectNodesAnnotation, err)
	}
	s.connectNodesDone = true
	return nil
}
