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
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/validation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// admitNodes returns the GarageNodes that are members of a cluster, and gives them the finalizer. Any other
// GarageNode that names the cluster gets a status that says why it is not a member. cluster may be nil.
func (r reconciler) admitNodes(
	ctx context.Context,
	key client.ObjectKey,
	cluster *v1beta2.GarageCluster,
) ([]*v1beta1.GarageNode, error) {
	var list v1beta1.GarageNodeList
	if err := r.List(ctx, &list, client.InNamespace(key.Namespace)); err != nil {
		return nil, err
	}

	var members []*v1beta1.GarageNode
	var writeErrs error
	for i := range list.Items {
		node := &list.Items[i]
		finalized := node.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(node, controller.Finalizer)
		if node.Spec.ClusterRef.Name != key.Name || finalized {
			continue
		}

		rejection, err := r.checkMembership(ctx, key, cluster, node)
		if err != nil {
			return nil, err
		}
		if rejection != nil {
			writeErrs = errors.Join(writeErrs, r.rejectNode(ctx, node, rejection))
			continue
		}
		writeErrs = errors.Join(writeErrs, lifecycle.AddFinalizer(ctx, r, node, controller.Finalizer))
		members = append(members, node)
	}
	return members, writeErrs
}

// checkMembership returns why a GarageNode cannot be a member of the cluster, or nil if it can. The second
// result is set if the check itself failed.
func (r reconciler) checkMembership(
	ctx context.Context,
	key client.ObjectKey,
	cluster *v1beta2.GarageCluster,
	node *v1beta1.GarageNode,
) (*reasons.ConditionError, error) {
	if rejection := grant.RequireSameNamespace("spec.clusterRef", node.Namespace, node.Spec.ClusterRef); rejection != nil {
		return rejection, nil
	}
	if cluster == nil {
		return connection.ClusterNotFound(key), nil
	}
	if rejection := validation.Membership(cluster, node); rejection != nil {
		return rejection, nil
	}
	if r.clusterWide || node.Spec.Backing != v1beta1.BackingPool {
		return nil, nil
	}

	// Without cluster-wide permissions there is no webhook, so a user could have forged a pool member.
	// A member is accepted only if an earlier, cluster-wide installation created its pool's DaemonSet.
	pool := node.Spec.NodeLocalPoolName
	daemonSet := client.ObjectKey{Namespace: node.Namespace, Name: workload.DaemonSetName(cluster.Name, pool)}
	err := r.Get(ctx, daemonSet, &appsv1.DaemonSet{})
	if apierrors.IsNotFound(err) {
		return status.InvalidSpec("There is no pool %s, and pools are not supported while the chart's "+
			"watchNamespaces is set. Remove this GarageNode.", pool), nil
	}
	return nil, err
}

func (r reconciler) rejectNode(ctx context.Context, node *v1beta1.GarageNode, rejection *reasons.ConditionError) error {
	err := lifecycle.RemoveFinalizer(ctx, r, node, controller.Finalizer)
	if node.DeletionTimestamp != nil {
		return err
	}

	before := node.DeepCopy()
	node.Status.Connected = false
	node.Status.InLayout = false
	status.SetReady(node, rejection)
	return errors.Join(err, lifecycle.UpdateStatus(ctx, r, before, node))
}

// updateNodeStatuses writes the status of the members' GarageNodes. A node that is not up to date repeats
// clusterErr, which is why the cluster is not ready.
func (s *scope) updateNodeStatuses(ctx context.Context, clusterErr *reasons.ConditionError) error {
	var err error
	for i, m := range s.members {
		if m.Node == nil || !controllerutil.ContainsFinalizer(m.Node, controller.Finalizer) {
			continue
		}

		node := s.state.Nodes[i]
		before := m.Node.DeepCopy()
		m.Node.Status.NodeID = node.ID
		m.Node.Status.Connected = s.state.IsUp(node)
		m.Node.Status.InLayout = s.state.HasRole(node)

		notReady := s.nodeErrs[m.Name]
		if notReady == nil && m.IsSuspended() {
			notReady = status.Errorf(meta.PhaseSuspended, reasons.Suspended,
				"spec.maintenance.suspended is set, so the operator does not start or change this node.")
		}
		if !s.isUpToDate(m, node) {
			notReady = cmp.Or(notReady, clusterErr, node.WaitError())
		}
		status.SetReady(m.Node, notReady)
		err = errors.Join(err, lifecycle.UpdateStatus(ctx, s, before, m.Node))
	}
	return err
}

// isUpToDate reports whether a member is serving with its desired role and pod template.
func (s *scope) isUpToDate(m workload.Member, node plan.Node) bool {
	podUpToDate := !node.Outdated && !node.Restarting
	return !m.Leaving && podUpToDate && s.state.RoleUpToDate(node) && s.state.IsServing(node)
}
