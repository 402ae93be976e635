package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/validation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// scope holds the state of one reconcile of one cluster.
type scope struct {
	reconciler
	cluster *v1beta2.GarageCluster
	// original is the cluster before this reconcile changed its status.
	original *v1beta2.GarageCluster
	inventory

	// members is the desired state and state.Nodes is the observed state. Both list the nodes in the same order.
	members []workload.Member
	state   plan.State

	// nodeClients maps the names of the members that respond to their admin API clients.
	nodeClients map[string]admin.Client
	// garage is the client for cluster-wide calls. It calls a node that has the newest layout.
	garage admin.Client

	// templates maps members' names to their desired pod templates.
	templates map[string]corev1.PodTemplateSpec
	// poolSlots maps members' names to the pool members that the spec asks for.
	poolSlots map[string]poolSlot
	// hostZones maps the names of Kubernetes nodes to the zones that spec.zoneFrom gives them.
	hostZones map[string]string
	// nodeErrs maps the names of GarageNodes to why their specs are not applied.
	nodeErrs map[string]*reasons.ConditionError
	// upstream is the GarageCluster of spec.connectTo.clusterRef.
	upstream *v1beta2.GarageCluster
	// addressWait describes the first load balancer of a public endpoint that has no address yet.
	addressWait *reasons.ConditionError
	// resizeWait describes the first PVC whose volume is still smaller than requested.
	resizeWait *reasons.ConditionError
	// connectNodesDone is true once all peers in the connect-nodes annotation have been connected.
	connectNodesDone bool
}

func (r reconciler) newScope(cluster *v1beta2.GarageCluster) *scope {
	s := &scope{reconciler: r, cluster: cluster, original: cluster.DeepCopy()}
	// If Garage does not respond, the status must not keep the health from an earlier reconcile.
	cluster.Status.Health = nil
	return s
}

// syncManaged takes one step toward the spec of a cluster whose nodes the operator runs. It returns why the
// cluster does not match its spec yet. It observes the nodes before it checks the spec, so that the status
// stays accurate while the cluster is suspended or its spec is invalid.
func (s *scope) syncManaged(ctx context.Context, nodes []*v1beta1.GarageNode) error {
	pending, err := s.revocations.Get(ctx, client.ObjectKeyFromObject(s.cluster))
	if err != nil {
		return err
	}
	if err := s.loadMembers(ctx, nodes); err != nil {
		return err
	}
	poolsErr := s.selectPoolHosts(ctx)
	s.observe(ctx)
	s.assignZones()
	s.cluster.Status.Endpoints, _ = connection.Endpoints(s.cluster) // Only connectTo can make this fail.

	revokeErr := s.revokeOnNodes(ctx, pending)
	if err := s.keepPodsServing(ctx); err != nil {
		return err
	}
	if err := s.checkSpec(); err != nil {
		return err
	}
	if err := cmp.Or(poolsErr, s.loadUpstream(ctx)); err != nil {
		return err
	}
	if err := s.checkPeers(ctx, s.specPeers()...); err != nil {
		_ = s.connect(ctx) // The cluster's own nodes still have to connect to each other.
		return err
	}
	return cmp.Or(s.applySpec(ctx), revokeErr)
}

// keepPodsServing lets restarted pods run and receive requests. It is safe even if the cluster is suspended
// or its spec is invalid.
func (s *scope) keepPodsServing(ctx context.Context) error {
	const specAccepted = false
	return errors.Join(
		s.restorePoolHosts(ctx),
		s.ungatePoolPods(ctx),
		s.syncServingLabels(ctx, specAccepted),
	)
}

// checkSpec returns an error if the spec must not be applied, because it is suspended or invalid.
func (s *scope) checkSpec() *reasons.ConditionError {
	if s.cluster.Spec.Maintenance.Suspended {
		return status.Errorf(meta.PhaseSuspended, reasons.Suspended,
			"spec.maintenance.suspended is set, so the operator changes nothing and defers connect-nodes.")
	}
	return validation.Cluster(s.cluster)
}

// applySpec provisions and connects the nodes, and then executes the next step of a rollout or a layout change.
func (s *scope) applySpec(ctx context.Context) error {
	const specAccepted = true
	scaleDownBlocked := s.cancelBlockedRemovals()
	if err := s.provision(ctx); err != nil {
		return err
	}
	if err := s.syncServingLabels(ctx, specAccepted); err != nil {
		return err
	}

	federationWait := cmp.Or(s.federate(ctx), s.joinUpstream(ctx))
	bootstrapErr := s.connectBootstrapPeers(ctx)
	connectErr := s.connect(ctx)
	pathConflict, err := s.dropConflictingSlots(ctx)
	if err != nil {
		return err
	}
	poolWait, err := s.syncPoolNodes(ctx)
	if err != nil {
		return err
	}

	s.limitCapacityDuringResize()
	next := s.state.Decide()
	err = s.execute(ctx, &next)
	status.SetFromError(s.cluster, v1beta2.ConditionStorageRolloutReady, "UpToDate", next.RolloutWait)
	status.SetFromError(s.cluster, v1beta2.ConditionLayoutApplied, "Applied", next.LayoutWait)
	if err != nil {
		return err
	}

	wait := cmp.Or(pathConflict, scaleDownBlocked,
		next.RolloutWait, federationWait, next.LayoutWait, bootstrapErr, poolWait, s.resizeWait, s.addressWait)
	if wait != nil {
		return wait
	}
	return connectErr
}

// cancelBlockedRemovals treats the leaving nodes that the cluster cannot do without as if they were still in
// the spec. It sets the StorageScaleDownBlocked condition.
func (s *scope) cancelBlockedRemovals() *reasons.ConditionError {
	const condition = v1beta2.ConditionStorageScaleDownBlocked
	blocked, err := s.state.BlockedRemovals()
	if err == nil {
		status.SetCondition(s.cluster, condition, metav1.ConditionFalse, "NotBlocked", "")
		return nil
	}

	for i, node := range s.state.Nodes {
		if slices.Contains(blocked, node.Name) {
			s.state.Nodes[i].Leaving = false
		}
	}
	status.SetCondition(s.cluster, condition, metav1.ConditionTrue, err.Reason, err.Message)
	return err
}

// finish reports the outcome of a reconcile on the cluster and its GarageNodes, and schedules the next one.
func (s *scope) finish(ctx context.Context, syncErr error) (reconcile.Result, error) {
	if controller.Interrupted(ctx, syncErr) {
		return app.Result(0, syncErr)
	}

	notReady := s.setStatus(status.FromError(syncErr))
	err := errors.Join(
		lifecycle.UpdateStatus(ctx, s, s.original, s.cluster),
		s.updateNodeStatuses(ctx, notReady),
		s.pruneAnnotations(ctx),
	)
	return app.Result(s.intervals.RequeueAfter(notReady), err)
}

// member returns the member with the given name, which must exist.
func (s *scope) member(name string) workload.Member {
	i := slices.IndexFunc(s.members, func(m workload.Member) bool { return m.Name == name })
	return s.members[i]
}

// objectMeta returns the metadata of an object with the given name in the cluster's namespace.
func (s *scope) objectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.cluster.Namespace, Name: name}
}
