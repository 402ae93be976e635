package cluster

import (
	"context"
	"errors"
	"sync"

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
		for _, node := range p.world.Nodes {
			if address != "" && node.View != nil && !node.View.Sees(peer.ID) {
				all.Go(func() { _ = p.clients[node.Name].Connect(ctx, address) })
			}
		}
	}
	all.Wait()
	return p.connectRequested(ctx)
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
