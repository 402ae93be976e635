// Package cluster reconciles GarageClusters, and with them their GarageNodes: a layout is one thing.
package cluster

import (
	"cmp"
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

type reconciler struct {
	owned.Writer
	defaults member.Defaults
	pace     settle.Pace
	recorder events.EventRecorder
	// confined is set when the operator has no cluster-wide right.
	confined bool
}

// pass is one reconcile of one cluster.
type pass struct {
	reconciler
	cluster *v1beta2.GarageCluster
	objects
	// members and world.Nodes are in one order.
	members []member.Member
	world   plan.World
	// clients are by member, for those that answer. lead is that of a node with the latest layout.
	clients map[string]admin.Client
	lead    admin.Client
	// templates are what the members' pods should be.
	templates map[string]corev1.PodTemplateSpec
	// places are by member, for the pools'.
	places map[string]place
	// growing tells of a claim whose volume is not yet as large as it asks.
	growing *settle.Finding
	// connected is set once the connect-nodes annotation has been carried out.
	connected bool
}

// Setup adds the controller.
func Setup(a *app.App, keeper owned.Writer, defaults member.Defaults, pace settle.Pace) error {
	to := func(name func(client.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
			if name(object) == "" {
				return nil
			}
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: name(object)}}}
		})
	}
	labelled := to(func(object client.Object) string { return object.GetLabels()[member.ClusterLabel] })
	r := reconciler{Writer: keeper, defaults: defaults, pace: pace, recorder: a.Manager.GetEventRecorder(member.Manager), confined: !a.ClusterWide()}
	controller := app.Controller[reconcile.Request](a, "clusters", 4).For(&v1beta2.GarageCluster{}, lifecycle.SpecChanged).
		Owns(&appsv1.StatefulSet{}).Owns(&appsv1.DaemonSet{}).Owns(&corev1.Service{}).Owns(&corev1.Secret{}).Owns(&corev1.ConfigMap{}).Owns(&policyv1.PodDisruptionBudget{}, lifecycle.SpecChanged).
		Watches(&corev1.Pod{}, labelled).Watches(&corev1.PersistentVolumeClaim{}, labelled).
		Watches(&v1beta1.GarageNode{}, to(func(node client.Object) string { return node.(*v1beta1.GarageNode).Spec.ClusterRef.Name }), lifecycle.SpecChanged)
	if !r.confined {
		pooled := lifecycle.EnqueueMatching(r, &v1beta2.GarageClusterList{}, func(cluster *v1beta2.GarageCluster, _ client.Object) bool { return len(cluster.Spec.Pools()) > 0 })
		controller.WatchesMetadata(&corev1.Node{}, pooled, builder.WithPredicates(predicate.LabelChangedPredicate{}))
	}
	return controller.Complete(r)
}

func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster, err := reach.Cluster(ctx, r, request.NamespacedName)
	if err != nil && !reach.Gone(err) {
		return app.Result(0, err)
	}
	nodes, err := r.admit(ctx, request.NamespacedName, cluster)
	if err != nil || cluster == nil {
		return app.Result(0, err)
	}
	var user string
	if cluster.Spec.ConnectTo != nil {
		if user, err = r.hold(ctx, cluster); err != nil || user == "" && cluster.DeletionTimestamp != nil {
			return app.Result(0, err)
		}
	}
	before, p := cluster.DeepCopy(), &pass{reconciler: r, cluster: cluster}
	cluster.Status.Health = nil // so that nothing below can leave an old answer standing
	if cluster.Spec.ConnectTo != nil {
		err = p.watchExternal(ctx, user)
	} else {
		err = p.manage(ctx, nodes)
	}
	if apierrors.IsConflict(err) || errors.Is(ctx.Err(), context.Canceled) {
		return app.Result(0, err)
	}
	finding := p.conclude(settle.Classify(err))
	return app.Result(r.pace.After(finding), errors.Join(lifecycle.UpdateStatus(ctx, r, before, cluster), p.reportNodes(ctx, finding), p.forgetRequests(ctx)))
}

// manage returns why the cluster is not yet as its spec asks. It looks first, so that status is
// true of a cluster that is suspended, or whose spec is refused.
func (p *pass) manage(ctx context.Context, nodes []*v1beta1.GarageNode) (err error) {
	if p.objects, err = p.list(ctx); err != nil {
		return err
	}
	p.members = member.List(p.cluster, nodes, p.existing())
	doubt := p.choose(ctx)
	p.observe(ctx)
	p.cluster.Status.Endpoints, _ = reach.Endpoints(p.cluster) // only connectTo's can be wrong
	// A pod comes back, and gets requests, whatever the spec says.
	if err := errors.Join(p.recall(ctx), p.activate(ctx), p.route(ctx, false)); err != nil {
		return err
	} else if refused := cmp.Or(p.suspended(), member.Check(p.cluster)); refused != nil {
		return refused
	} else if doubt != nil {
		return doubt
	} else if err := p.vet(ctx, p.wantedPeers()...); err != nil {
		return cmp.Or(err, p.connect(ctx)) // its own nodes still have to meet
	}
	blocked := p.spare()
	if err := p.provision(ctx); err != nil {
		return err
	} else if err := p.route(ctx, true); err != nil {
		return err
	}
	apart, unconnected := p.federate(ctx), p.connect(ctx)
	queued, err := p.enrol(ctx)
	if err != nil {
		return err
	}
	p.awaitGrowth()
	next := p.world.Decide()
	err = p.act(ctx, &next)
	settle.Hold(p.cluster, v1beta2.ConditionStorageRolloutReady, "UpToDate", next.Rollout)
	settle.Hold(p.cluster, v1beta2.ConditionLayoutApplied, "Applied", next.Layout)
	if finding := cmp.Or(blocked, next.Rollout, apart, next.Layout, queued, p.growing); err == nil && finding != nil {
		return finding
	}
	return cmp.Or(err, unconnected)
}
