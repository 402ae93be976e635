package controller

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/projector"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// workloadPlan lists the workload updates of one reconcile.
type workloadPlan struct {
	// resource is the resource that the binding selects now. It is zero if the binding selects no workloads.
	resource meta.Resource
	updates  []workloadUpdate
	warning  string
	// notFoundErr is set if the binding names a workload that does not exist. The updates are still applied.
	notFoundErr error
	// deniedErr is set if the author may not update a workload of the resource that is already bound.
	deniedErr error
}

// workloadUpdate binds or unbinds one workload.
type workloadUpdate struct {
	workload *unstructured.Unstructured
	// projection is nil to unbind the workload.
	projection *projector.Projection
	// err is set if the update is not permitted, in which case it is skipped, or if it has failed.
	err error
}

func (u workloadUpdate) binds() bool { return u.projection != nil }

// projectionFunc returns the projection for a workload, or nil if the workload must not be bound.
type projectionFunc func(workload *unstructured.Unstructured) *projector.Projection

// planWorkloads decides which workloads to bind and unbind. It fails if the author may not update a workload that is
// already bound.
func (s *bindingScope) planWorkloads(
	ctx context.Context, desired desiredState, secret secretPlan,
) (workloadPlan, error) {
	plan, err := s.planSelectedResource(ctx, desired, secret)
	if err != nil {
		return workloadPlan{}, err
	}

	unbinds, err := s.planUnbindExcept(ctx, plan.resource)
	plan.updates = append(plan.updates, unbinds...)
	return plan, cmp.Or(plan.deniedErr, s.checkBoundWorkloads(unbinds), err)
}

func (s *bindingScope) checkBoundWorkloads(updates []workloadUpdate) error {
	for _, update := range updates {
		if update.err != nil && projector.IsBound(update.workload, s.ledgerID) {
			return update.err
		}
	}
	return nil
}

// planSelectedResource plans the updates in the resource that the binding selects now.
func (s *bindingScope) planSelectedResource(
	ctx context.Context, desired desiredState, secret secretPlan,
) (workloadPlan, error) {
	selector := desired.workloads
	if selector == nil {
		return workloadPlan{}, nil
	}
	resource, err := s.Resources.Resolve(selector.resource)
	if err != nil {
		return workloadPlan{}, err
	}

	projection, warning, err := desired.buildProjection(ctx, resource)
	if err != nil {
		return workloadPlan{}, err
	}
	projection.SecretName = secret.Name
	projection.Checksum = s.checksum(secret.Data)

	updates, err := s.planUpdates(ctx, resource, func(workload *unstructured.Unstructured) *projector.Projection {
		if selector.matches(workload) {
			return &projection
		}
		return nil
	})
	if err != nil {
		return workloadPlan{}, err
	}

	plan := workloadPlan{resource: resource, updates: updates, warning: warning}
	// This check comes first, because an unreadable binding root must fail only its own workload.
	plan.deniedErr = s.checkBoundWorkloads(updates)
	projection.RootValues = s.readRootValues(ctx, updates)

	if selector.name != "" && !slices.ContainsFunc(updates, workloadUpdate.binds) {
		plan.notFoundErr = reasons.ApplicationNotFound.Errorf(
			"There is no %s %s. It will be bound as soon as it exists.", resource.Kind, selector.name)
	}
	return plan, nil
}

// planUnbindExcept plans to unbind the workloads of every resource in status.touched, except the given resource.
func (s *bindingScope) planUnbindExcept(ctx context.Context, except meta.Resource) ([]workloadUpdate, error) {
	bindNone := func(*unstructured.Unstructured) *projector.Projection { return nil }
	summary, _ := s.binding.State()

	var all []workloadUpdate
	for _, touched := range summary.Touched {
		if apiresource.GroupResource(touched) == apiresource.GroupResource(except) {
			continue
		}
		resource, err := s.resolveTouched(touched)
		if reasons.Of(err) == reasons.UnknownKind {
			continue // The CRD has been deleted, and its workloads with it.
		}
		if err != nil {
			return nil, err
		}

		updates, err := s.planUpdates(ctx, resource, bindNone)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		all = append(all, updates...)
	}
	return all, nil
}

// resolveTouched falls back to the preferred version, because the stored version may no longer be served.
func (s *bindingScope) resolveTouched(touched meta.Resource) (meta.Resource, error) {
	query := apiresource.Query{Group: touched.Group, Version: touched.Version, Name: touched.Resource}
	if resource, err := s.Resources.Resolve(query); err == nil {
		return resource, nil
	}
	query.Version = ""
	return s.Resources.Resolve(query)
}

// planUpdates returns an update for each workload of the resource that must be bound, or is bound now. An update
// that the author may not make has its err set.
func (s *bindingScope) planUpdates(
	ctx context.Context, resource meta.Resource, projectionFor projectionFunc,
) ([]workloadUpdate, error) {
	workloads, err := s.listWorkloads(ctx, resource)
	if err != nil {
		return nil, err
	}

	// Permission to delete a binding is enough to unbind its workloads.
	deleting := s.binding.GetDeletionTimestamp() != nil
	mayUpdateAll := deleting || s.authorizeUpdate(ctx, resource, "") == nil

	var updates []workloadUpdate
	for i := range workloads {
		workload := &workloads[i]
		update := workloadUpdate{workload: workload, projection: projectionFor(workload)}
		if !update.binds() && !projector.IsBound(workload, s.ledgerID) {
			continue
		}
		if !mayUpdateAll {
			update.err = s.authorizeUpdate(ctx, resource, workload.GetName())
		}
		updates = append(updates, update)
	}
	return updates, nil
}

func (s *bindingScope) authorizeUpdate(ctx context.Context, resource meta.Resource, name string) error {
	return s.author.Authorize(ctx, resource, name, "patch", "update")
}

// listWorkloads makes an uncached read, because the metadata cache drops annotations, and the ledger is one.
func (s *bindingScope) listWorkloads(ctx context.Context, resource meta.Resource) ([]unstructured.Unstructured, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(apiresource.GVK(resource))
	s.tracker.add(s.binding, resource, "")
	err := s.Uncached.List(ctx, &list, client.InNamespace(s.binding.GetNamespace()))

	if apierrors.IsForbidden(err) && apiresource.GroupResource(resource).String() == "jobs.batch" {
		// The usual advice to grant the permission would not help, because a Job's pod template is immutable.
		return nil, reasons.InvalidSpec.Errorf("A Job's pods cannot be changed once it exists. Bind a CronJob instead.")
	}
	if err := s.watchIfReadable(resource, err); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, isIgnored), nil
}

// isIgnored reports whether a workload must be neither bound nor unbound. A Deployment copies its annotations,
// including the ledger, to its ReplicaSets, and would replace a ReplicaSet that the binder changed.
func isIgnored(workload unstructured.Unstructured) bool {
	owner := metav1.GetControllerOf(&workload)
	ownedByDeployment := owner != nil && owner.Kind == "Deployment"
	return ownedByDeployment || workload.GetDeletionTimestamp() != nil
}
