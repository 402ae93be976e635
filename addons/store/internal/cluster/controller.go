// Package cluster reconciles GarageClusters. It also reconciles their GarageNodes, because all of a
// cluster's nodes share one layout.
//
// A reconcile observes the nodes, creates missing Kubernetes objects, asks package plan for the next
// step, and executes that step.
package cluster

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/revocation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

type reconciler struct {
	owned.Writer
	defaults    workload.Defaults
	intervals   controller.Intervals
	recorder    events.EventRecorder
	revocations revocation.Queue
	turns       *layoutTurns
	// clusterWide is false when the operator has permissions only in some namespaces.
	clusterWide bool
}

// Setup registers the GarageCluster controller.
func Setup(
	a *app.App,
	kube owned.Writer,
	revocations revocation.Queue,
	defaults workload.Defaults,
	intervals controller.Intervals,
) error {
	r := reconciler{
		Writer:      kube,
		defaults:    defaults,
		intervals:   intervals,
		recorder:    a.Manager.GetEventRecorder(workload.ManagedBy),
		revocations: revocations,
		turns:       &layoutTurns{last: map[string]layoutTurn{}},
		clusterWide: a.ClusterWide(),
	}

	b := app.Controller[reconcile.Request](a, "clusters", 4).
		For(&v1beta2.GarageCluster{}, lifecycle.SpecChanged).
		Owns(&appsv1.StatefulSet{}).
		Owns(&appsv1.DaemonSet{}).
		Owns(&corev1.Service{}).
		Owns(&corev1.Secret{}).
		Owns(&corev1.ConfigMap{}).
		Owns(&policyv1.PodDisruptionBudget{}, lifecycle.SpecChanged).
		Watches(&v1beta2.GarageCluster{}, enqueueCluster(upstreamName), lifecycle.SpecChanged).
		Watches(&corev1.Pod{}, enqueueCluster(clusterLabel)).
		Watches(&corev1.PersistentVolumeClaim{}, enqueueCluster(clusterLabel)).
		Watches(&v1beta1.GarageNode{}, enqueueCluster(clusterRefName), lifecycle.SpecChanged)
	if r.clusterWide {
		affected := lifecycle.EnqueueMatching(r, &v1beta2.GarageClusterList{}, readsHostLabels)
		b.WatchesMetadata(&corev1.Node{}, affected, builder.WithPredicates(predicate.LabelChangedPredicate{}))
	}
	return b.Complete(r)
}

// enqueueCluster enqueues the cluster that clusterName returns for an object, in the object's namespace.
func enqueueCluster(clusterName func(client.Object) string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		key := client.ObjectKey{Namespace: object.GetNamespace(), Name: clusterName(object)}
		if key.Name == "" {
			return nil
		}
		return []reconcile.Request{{NamespacedName: key}}
	})
}

func clusterLabel(object client.Object) string { return object.GetLabels()[workload.ClusterLabel] }

func clusterRefName(node client.Object) string {
	return node.(*v1beta1.GarageNode).Spec.ClusterRef.Name
}

// upstreamName returns the name in an edge gateway's spec.connectTo.clusterRef, or "".
func upstreamName(cluster client.Object) string {
	spec := cluster.(*v1beta2.GarageCluster).Spec
	if !spec.IsEdgeGateway() || spec.ConnectTo.ClusterRef == nil {
		return ""
	}
	return spec.ConnectTo.ClusterRef.Name
}

func readsHostLabels(cluster *v1beta2.GarageCluster, _ client.Object) bool {
	return len(cluster.Spec.Pools()) > 0 || cluster.Spec.ZoneFrom != nil
}

func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster, err := connection.GetCluster(ctx, r, request.NamespacedName)
	if err != nil && !connection.IsClusterNotFound(err) {
		return app.Result(0, err)
	}

	// This also runs without a cluster, so that its GarageNodes report the fact and lose their finalizers.
	nodes, err := r.admitNodes(ctx, request.NamespacedName, cluster)
	if err != nil || cluster == nil {
		return app.Result(0, err)
	}

	if cluster.Spec.IsExternal() {
		return r.reconcileExternal(ctx, cluster)
	}
	return r.reconcileManaged(ctx, cluster, nodes)
}
