package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
)

// annotated returns the items of an annotation of the cluster's that is a list.
func (p *pass) annotated(key string) []string {
	return strings.Fields(strings.ReplaceAll(p.cluster.Annotations[key], ",", " "))
}

// abbreviates reports whether an item of lost-nodes names a node.
func abbreviates(item, id string) bool { return len(item) >= 16 && strings.HasPrefix(id, item) }

// forgetRequests removes from the annotations what has been carried out, unless they have changed since.
// A lost node goes once it is retired or answers: its claims would bring its ID back, and a later drain would not wait for it.
func (p *pass) forgetRequests(ctx context.Context) error {
	before := p.cluster.DeepCopy()
	if p.connected {
		delete(p.cluster.Annotations, v1beta2.ConnectNodesAnnotation)
	}
	if items := p.annotated(v1beta2.LostNodesAnnotation); len(items) > 0 && p.world.Nodes != nil {
		lost := slices.DeleteFunc(items, func(item string) bool {
			return !slices.ContainsFunc(p.world.Nodes, func(node plan.Node) bool { return abbreviates(item, node.ID) && !p.world.Up(node) })
		})
		if len(lost) == 0 {
			delete(p.cluster.Annotations, v1beta2.LostNodesAnnotation)
		} else if len(lost) < len(items) {
			p.cluster.Annotations[v1beta2.LostNodesAnnotation] = strings.Join(lost, ",")
		}
	}
	if maps.Equal(before.Annotations, p.cluster.Annotations) {
		return nil
	}
	return client.IgnoreNotFound(p.Patch(ctx, p.cluster, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}
