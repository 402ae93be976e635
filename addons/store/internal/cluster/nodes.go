package cluster

import (
	"cmp"
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// admit returns the GarageNodes that are members of a cluster, which may be nil. The others that name it are told why not.
func (r reconciler) admit(ctx context.Context, key client.ObjectKey, cluster *v1beta2.GarageCluster) (nodes []*v1beta1.GarageNode, err error) {
	var list v1beta1.GarageNodeList
	err = r.List(ctx, &list, client.InNamespace(key.Namespace))
	for i := range list.Items {
		node, refused := &list.Items[i], reach.NoCluster(key)
		if node.Spec.ClusterRef.Name != key.Name || node.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(node, settle.Finalizer) {
			continue
		} else if cluster != nil {
			if refused = member.Admits(cluster, node); refused == nil {
				var unknown error
				if refused, unknown = r.forged(ctx, node); unknown != nil {
					return nil, unknown
				}
			}
		}
		refused = cmp.Or(grant.Local("spec.clusterRef", node.Namespace, node.Spec.ClusterRef), refused)
		if refused == nil {
			err = errors.Join(err, lifecycle.AddFinalizer(ctx, r, node, settle.Finalizer))
		} else {
			err = errors.Join(err, lifecycle.RemoveFinalizer(ctx, r, node, settle.Finalizer))
		}
		if refused == nil {
			nodes = append(nodes, node)
		} else if before := node.DeepCopy(); node.DeletionTimestamp == nil {
			node.Status.Connected, node.Status.InLayout = false, false
			settle.Conclude(node, refused)
			err = errors.Join(err, lifecycle.UpdateStatus(ctx, r, before, node))
		}
	}
	return nodes, err
}

// forged refuses a pool's node where no webhook guards them, unless its pool dates from a cluster-wide installation.
func (r reconciler) forged(ctx context.Context, node *v1beta1.GarageNode) (*settle.Finding, error) {
	if !r.confined || node.Spec.Backing != v1beta1.BackingPool {
		return nil, nil
	}
	err := r.Get(ctx, client.ObjectKey{Namespace: node.Namespace, Name: member.PoolSet(node.Spec.ClusterRef.Name, node.Spec.NodeLocalPoolName)}, &appsv1.DaemonSet{})
	if apierrors.IsNotFound(err) {
		return settle.Refuse(settle.ReasonInvalidSpec, "There is no pool %s, and the chart's watchNamespaces allows none. Remove this GarageNode.", node.Spec.NodeLocalPoolName), nil
	}
	return nil, err
}

// reportNodes writes the members' status. One that waits for the cluster says what that waits for.
func (p *pass) reportNodes(ctx context.Context, cluster *settle.Finding) (err error) {
	for i, m := range p.members {
		if m.Node == nil || !controllerutil.ContainsFinalizer(m.Node, settle.Finalizer) {
			continue
		}
		node, before := p.world.Nodes[i], m.Node.DeepCopy()
		status, finding := &m.Node.Status, member.CheckNode(m.Node)
		status.NodeID, status.Connected, status.InLayout = node.ID, p.world.Up(node), p.world.RoleOf(node) != nil
		if m.Leaving || !p.world.Placed(node) || !p.serves(node) || node.Outdated || node.Restarting {
			finding = cmp.Or(finding, cluster, node.Wait())
		}
		settle.Conclude(m.Node, finding)
		err = errors.Join(err, lifecycle.UpdateStatus(ctx, p, before, m.Node))
	}
	return err
}
