package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// reconcileManaged reconciles a cluster whose nodes the operator runs. If its Garage has other nodes, they would
// keep accepting the cluster's keys and tokens. The finalizer then keeps the nodes running until those are revoked.
func (r reconciler) reconcileManaged(
	ctx context.Context,
	cluster *v1beta2.GarageCluster,
	nodes []*v1beta1.GarageNode,
) (reconcile.Result, error) {
	if cluster.DeletionTimestamp != nil {
		return r.reconcileDeleted(ctx, cluster, nodes)
	}

	s := r.newScope(cluster)
	result, err := s.finish(ctx, s.syncManaged(ctx, nodes))
	if err == nil {
		err = s.syncFinalizer(ctx)
	}
	if err != nil {
		return app.Result(0, err)
	}
	return result, nil
}

// syncFinalizer leaves the finalizer unchanged while the layout is unknown.
func (s *scope) syncFinalizer(ctx context.Context) error {
	edges, err := s.edgeGatewaysOf(ctx, client.ObjectKeyFromObject(s.cluster))
	switch {
	case err != nil:
		return err
	case len(edges) > 0 || workload.JoinsOtherGarage(s.cluster) || s.state.HasOutsideStorage():
		return lifecycle.AddFinalizer(ctx, s, s.cluster, controller.Finalizer)
	case s.state.HasLayout():
		return lifecycle.RemoveFinalizer(ctx, s, s.cluster, controller.Finalizer)
	default:
		return nil
	}
}

func (r reconciler) reconcileDeleted(
	ctx context.Context,
	cluster *v1beta2.GarageCluster,
	nodes []*v1beta1.GarageNode,
) (reconcile.Result, error) {
	blocker, err := r.findDeletionBlocker(ctx, client.ObjectKeyFromObject(cluster))
	if err != nil {
		return app.Result(0, err)
	}
	// A namespace takes the nodes with it, so waiting would never end. The revocations then stay in the queue.
	if blocker != "" && r.isTerminating(ctx, cluster.Namespace) {
		log.FromContext(ctx).Info("The cluster's namespace is being deleted. The other nodes of its Garage accept its " +
			"keys and tokens until a GarageCluster of the same name is applied again.")
		blocker = ""
	}
	if blocker == "" {
		return app.Result(0, lifecycle.RemoveFinalizer(ctx, r, cluster, controller.Finalizer))
	}

	s := r.newScope(cluster)
	err = s.syncManaged(ctx, nodes)
	if controller.Interrupted(ctx, err) {
		return app.Result(0, err)
	}
	inUse := status.Pending(reasons.InUse, "The other nodes of this Garage keep running, so this object stays until "+
		"its GarageBuckets, GarageKeys and GarageAdminTokens are deleted and revoked. It waits for %s. To leave them "+
		"working on the other nodes instead, remove the finalizer %s.", blocker, controller.Finalizer)
	if err != nil {
		inUse.Message += " The cluster is not ready: " + status.FromError(err).Message
	}
	return s.finish(ctx, inUse)
}

// edgeGatewaysOf returns the clusters that name the given one in spec.connectTo.clusterRef, sorted by name.
func (r reconciler) edgeGatewaysOf(ctx context.Context, cluster client.ObjectKey) ([]client.ObjectKey, error) {
	var list v1beta2.GarageClusterList
	if err := r.List(ctx, &list, client.InNamespace(cluster.Namespace)); err != nil {
		return nil, err
	}
	var edges []client.ObjectKey
	for _, other := range list.Items {
		if upstreamName(&other) == cluster.Name {
			edges = append(edges, client.ObjectKeyFromObject(&other))
		}
	}
	slices.SortFunc(edges, func(a, b client.ObjectKey) int { return cmp.Compare(a.Name, b.Name) })
	return edges, nil
}

// findDeletionBlocker describes what still needs the cluster's nodes. It returns "" if nothing does. An edge gateway
// needs them to clean up too, because it has no quorum without them.
func (r reconciler) findDeletionBlocker(ctx context.Context, cluster client.ObjectKey) (string, error) {
	edges, err := r.edgeGatewaysOf(ctx, cluster)
	if err != nil {
		return "", err
	}
	for _, key := range append(edges, cluster) {
		blocker, err := r.findPendingCleanup(ctx, key)
		if err != nil || blocker != "" {
			return blocker, err
		}
	}
	return "", nil
}

// findPendingCleanup describes what a cluster has yet to remove from its Garage, or returns "". It reads the queue
// last, because an object adds to the queue before it disappears.
func (r reconciler) findPendingCleanup(ctx context.Context, cluster client.ObjectKey) (string, error) {
	dependent, err := r.findDependent(ctx, cluster)
	if err != nil || dependent != "" {
		return "the " + dependent, err
	}
	pending, err := r.revocations.Get(ctx, cluster)
	if err != nil || pending.IsEmpty() {
		return "", err
	}
	return "the nodes of " + cluster.Name + " to revoke the keys and tokens of deleted objects", nil
}

// isTerminating reports whether a namespace is being deleted. It asks with a dry run, because the operator may
// lack the permission to read namespaces.
func (r reconciler) isTerminating(ctx context.Context, namespace string) bool {
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "probe-"}}
	return apierrors.HasStatusCause(r.Create(ctx, probe, client.DryRunAll), corev1.NamespaceTerminatingCause)
}

// findDependent returns the kind and name of a bucket, key or token that exists in the cluster's Garage.
// It returns "" if there is none.
func (r reconciler) findDependent(ctx context.Context, cluster client.ObjectKey) (string, error) {
	var (
		buckets v1beta1.GarageBucketList
		keys    v1beta1.GarageKeyList
		tokens  v1beta1.GarageAdminTokenList
	)
	if err := errors.Join(r.List(ctx, &buckets), r.List(ctx, &keys), r.List(ctx, &tokens)); err != nil {
		return "", err
	}

	var dependent string
	consider := func(kind string, object controller.Object, idInGarage string) {
		if idInGarage != "" && object.ClusterKey() == cluster {
			// Taking the maximum keeps the message stable, whatever the order of the lists.
			dependent = max(dependent, kind+" "+client.ObjectKeyFromObject(object).String())
		}
	}
	for _, b := range buckets.Items {
		consider("GarageBucket", &b, b.Status.BucketID)
	}
	for _, k := range keys.Items {
		consider("GarageKey", &k, k.Status.AccessKeyID)
	}
	for _, t := range tokens.Items {
		consider("GarageAdminToken", &t, t.Status.TokenID)
	}
	return dependent, nil
}
