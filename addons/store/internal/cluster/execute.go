package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// backgroundDelay is how long a node may take before its background work shows in the admin API.
const backgroundDelay = 3 * time.Second

// execute takes the plan's step. It may replace next.LayoutWait with a more precise error.
func (s *scope) execute(ctx context.Context, next *plan.Plan) error {
	if next.SkipReplaced != nil {
		return s.garage.SkipDeadNodes(ctx, *next.SkipReplaced)
	}
	if next.CheckData {
		wait, err := s.advanceDrain(ctx, next.Drained)
		if wait != nil || err != nil {
			next.LayoutWait = cmp.Or(wait, next.LayoutWait)
			return err
		}
		s.cluster.Status.Placement = placementHash(*s.state.Layout)
	}
	// status.drain survives any other wait. Otherwise one slow response would start the drain over.
	if next.CheckData || next.LayoutWait == nil {
		s.cluster.Status.Drain = nil
	}

	for _, name := range slices.Concat(next.Retire, next.Drained) {
		if err := s.retire(ctx, s.member(name)); err != nil {
			return err
		}
	}

	switch {
	case next.Restart != "":
		return s.restart(ctx, next.Restart)
	case len(next.ChangesToApply) > 0 || next.ParametersToApply != nil:
		return s.applyLayout(ctx, next.ChangesToApply, next.ParametersToApply)
	case len(next.ChangesToStage) > 0:
		return s.stageLayout(ctx, next.ChangesToStage)
	default:
		return nil
	}
}

// recordEvent records a Normal Event on the cluster, with the action as its reason.
func (s *scope) recordEvent(action, format string, args ...any) {
	s.recorder.Eventf(s.cluster, nil, corev1.EventTypeNormal, action, action, format, args...)
}

func (s *scope) restart(ctx context.Context, name string) error {
	var err error
	if set := s.statefulSets[name]; set != nil {
		set.Spec.Template = s.templates[set.Name]
		set.Spec.UpdateStrategy = rollingUpdate(partitionReleased)
		err = s.Update(ctx, set)
	} else {
		err = s.restartPoolMember(ctx, s.member(name))
	}
	if err != nil {
		return err
	}
	s.recordEvent("Restart", "Restarting %s", name)
	return nil
}

// retire stops a member that holds no data that the other nodes need. The member's PVCs are kept.
func (s *scope) retire(ctx context.Context, m workload.Member) error {
	if m.InPool() {
		return s.retirePoolMember(ctx, m)
	}

	err := errors.Join(
		s.DeleteOwned(ctx, s.cluster, &corev1.Service{ObjectMeta: s.objectMeta(workload.RPCServiceName(m.Name))}),
		s.DeleteOwned(ctx, s.cluster, &appsv1.StatefulSet{ObjectMeta: s.objectMeta(m.Name)}),
	)
	if err != nil {
		return err
	}
	if err := s.clearNodeID(ctx, m); err != nil {
		return err
	}
	if m.Node != nil {
		if err := lifecycle.RemoveFinalizer(ctx, s, m.Node, controller.Finalizer); err != nil {
			return err
		}
	}
	s.recordEvent("Retire", "Stopped %s. Its PVCs are kept", m.Name)
	return nil
}

// retirePoolMember deletes the member's GarageNode. The next reconcile removes its host from the DaemonSet.
func (s *scope) retirePoolMember(ctx context.Context, m workload.Member) error {
	if err := lifecycle.RemoveFinalizer(ctx, s, m.Node, controller.Finalizer); err != nil {
		return err
	}
	if err := s.Delete(ctx, m.Node); client.IgnoreNotFound(err) != nil {
		return err
	}
	s.recordEvent("Retire", "Stopped %s. Its directories on %s are kept", m.Name, m.Host())
	return nil
}
