package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// connect introduces the nodes that do not see each other, which is safe at any time. A failure
// shows in the next observation.
func (p *pass) connect(ctx context.Context) error {
	var all sync.WaitGroup
	for i, m := range p.members {
		peer, address := p.world.Nodes[i], m.External()
		if service := p.services[member.Service(m.Name)]; service != nil && peer.View != nil {
			address = peer.ID + "@" + member.Address(service.Spec.ClusterIP, p.cluster.Spec.Network.RPCBindPort)
		} else if m.Pool() != "" && peer.View != nil {
			address = peer.ID + "@" + member.Address(p.pods[m.Name].Status.PodIP, p.cluster.Spec.Network.RPCBindPort)
		} else if peer.External && p.vet(ctx, address) != nil {
			continue
		}
		if address != "" {
			p.introduce(ctx, &all, peer.ID, address)
		}
	}
	all.Wait()
	return cmp.Or(p.connectNeighbours(ctx), p.connectRequested(ctx))
}

// connectNeighbours dials the other GarageClusters' nodes that have a role in this layout. One that has
// left and come back has a new address, and Garage would go on trying the old one.
func (p *pass) connectNeighbours(ctx context.Context) error {
	if p.world.Layout == nil {
		return nil
	}
	var clusters v1beta2.GarageClusterList
	if err := p.List(ctx, &clusters); err != nil {
		return err
	}
	var all sync.WaitGroup
	defer all.Wait()
	for _, other := range clusters.Items {
		for _, peer := range other.Status.Nodes {
			if other.UID == p.cluster.UID || !peer.Connected || p.world.Layout.Role(peer.NodeID) == nil {
				continue
			}
			var service corev1.Service
			if p.Get(ctx, client.ObjectKey{Namespace: other.Namespace, Name: member.Service(peer.Name)}, &service) == nil { // a pool's node has none
				p.introduce(ctx, &all, peer.NodeID, peer.NodeID+"@"+member.Address(service.Spec.ClusterIP, other.Spec.Network.RPCBindPort))
			}
		}
	}
	return nil
}

// introduce has each node that does not see a peer dial it.
func (p *pass) introduce(ctx context.Context, all *sync.WaitGroup, id, address string) {
	for _, node := range p.world.Nodes {
		if node.View != nil && !node.View.Sees(id) {
			all.Go(func() { _ = p.clients[node.Name].Connect(ctx, address) })
		}
	}
}

// connectRequested carries out the annotation.
func (p *pass) connectRequested(ctx context.Context) (err error) {
	if _, requested := p.cluster.Annotations[v1beta2.ConnectNodesAnnotation]; !requested || p.world.Layout == nil {
		return nil
	}
	peers := p.annotated(v1beta2.ConnectNodesAnnotation)
	if err := p.vet(ctx, peers...); err != nil {
		return err
	}
	var all sync.WaitGroup
	for _, peer := range peers {
		err = errors.Join(err, p.lead.Connect(ctx, peer))
		for _, node := range p.clients { // one that knows an earlier address of the peer's would go on trying that
			all.Go(func() { _ = node.Connect(ctx, peer) })
		}
	}
	all.Wait()
	if err != nil {
		return settle.Refuse("ConnectFailed", "The annotation %s: %v", v1beta2.ConnectNodesAnnotation, err)
	}
	p.connected = true
	return nil
}
