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
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// startUp is how long a node may take to show what it does in the background.
const startUp = 3 * time.Second

// act takes the plan's step. It may say more exactly what the layout waits for.
func (p *pass) act(ctx context.Context, next *plan.Plan) error {
	if next.Check {
		if wait, err := p.awaitData(ctx, next.Drained); wait != nil || err != nil {
			next.Layout = cmp.Or(wait, next.Layout)
			return err
		}
		p.cluster.Status.Placement = placement(*p.world.Layout)
	}
	if next.Check || next.Layout == nil { // a wait keeps it, or one slow answer would begin it again
		p.cluster.Status.Drain = nil
	}
	for _, name := range slices.Concat(next.Retire, next.Drained) {
		if err := p.retire(ctx, name); err != nil {
			return err
		}
	}
	switch set := p.sets[next.Restart]; {
	case set != nil:
		set.Spec.Template, set.Spec.UpdateStrategy = p.templates[set.Name], partitioned(0)
		return p.note(p.Update(ctx, set), "Restart", "Restarting %s", set.Name)
	case next.Restart != "":
		return p.note(p.restartInPool(ctx, p.member(next.Restart)), "Restart", "Restarting %s", next.Restart)
	case len(next.Changes) > 0:
		return p.note(p.apply(ctx, next.Changes), "ApplyLayout", "Applied layout %d", p.world.Layout.Version+1)
	case len(next.Proposals) > 0:
		_, err := p.lead.Stage(ctx, next.Proposals)
		return p.note(err, "StageLayout", "Staged %d changes for layout %d", len(next.Proposals), p.world.Layout.Version+1)
	}
	return nil
}

func (p *pass) member(name string) member.Member {
	return p.members[slices.IndexFunc(p.members, func(m member.Member) bool { return m.Name == name })]
}

// note records an Event for a step that succeeded.
func (p *pass) note(err error, action, format string, args ...any) error {
	if err == nil {
		p.recorder.Eventf(p.cluster, nil, corev1.EventTypeNormal, action, action, format, args...)
	}
	return err
}

// apply looks again at what is staged, since somebody may have added to it.
func (p *pass) apply(ctx context.Context, changes []admin.Role) error {
	if p.world.Layout.Version == 0 && len(p.world.Others()) > 0 { // a layout that one has just told of is still on its way
		select {
		case <-ctx.Done():
		case <-time.After(startUp):
		}
		if layout, err := p.lead.Layout(ctx); err != nil || layout.Version > 0 {
			return cmp.Or(err, error(settle.Wait(plan.ReasonWaiting, "Joining the layout of another node.")))
		}
	}
	staged, err := p.lead.Stage(ctx, changes)
	if err != nil {
		return err
	}
	if staged.Version != p.world.Layout.Version || staged.StagedParameters != nil || len(plan.OtherStaged(staged, changes)) > 0 {
		return settle.Wait(plan.ReasonWaiting, "The layout changed while the operator's changes were staged.")
	}
	return p.lead.Apply(ctx, staged.Version+1)
}

// retire stops a node that holds nothing that the others need. Its claims stay.
func (p *pass) retire(ctx context.Context, name string) error {
	m := p.member(name)
	if m.Pool() != "" { // its pod goes once no GarageNode names its host
		err := lifecycle.RemoveFinalizer(ctx, p, m.Node, settle.Finalizer)
		if err == nil {
			err = client.IgnoreNotFound(p.Delete(ctx, m.Node))
		}
		return p.note(err, "Retire", "Stopped %s. Its directories on %s are kept", name, m.Node.Spec.KubernetesNodeName)
	}
	err := errors.Join(p.DeleteOwned(ctx, p.cluster, &corev1.Service{ObjectMeta: p.named(member.Service(name))}), p.DeleteOwned(ctx, p.cluster, &appsv1.StatefulSet{ObjectMeta: p.named(name)}))
	if claim := (&corev1.PersistentVolumeClaim{}); err == nil && p.lastID(m) != "" {
		if err = p.Get(ctx, client.ObjectKeyFromObject(p.identities[name]), claim); err == nil {
			delete(claim.Annotations, member.IDAnnotation)
			err = p.Update(ctx, claim)
		}
	}
	if err == nil && m.Node != nil {
		err = lifecycle.RemoveFinalizer(ctx, p, m.Node, settle.Finalizer)
	}
	return p.note(err, "Retire", "Stopped %s. Its claims are kept", name)
}
