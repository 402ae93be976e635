package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/authz"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// bindingScope holds the state of one reconcile of one binding.
type bindingScope struct {
	*Binder
	binding authz.Binding
	// ledgerID identifies the binding in the ledger annotation of each workload.
	ledgerID string
	// author is not set while the binding is being deleted, because unbinding needs no permissions.
	author  authz.Authorizer
	tracker *dependencyTracker
}

// bind writes the binding's Secret and projects it into the workloads. It leaves the selected workloads unchanged while
// a service is missing, so an outage of the service restarts no pods.
func (s *bindingScope) bind(ctx context.Context, desired desiredState) bindResult {
	secret, err := s.planSecret(ctx, desired)
	if err != nil {
		return s.unbindDeselected(ctx, desired.workloads, bindResult{collectErr: err})
	}

	// Planning checks that the author may update the workloads that are already bound. It must come before the
	// Secret is written, because those workloads read the Secret.
	plan, err := s.planWorkloads(ctx, desired, secret)
	if err != nil {
		return s.unbindDeselected(ctx, desired.workloads, bindResult{injectErr: err})
	}
	if err := s.writeSecret(ctx, desired, secret); err != nil {
		return s.unbindDeselected(ctx, desired.workloads, bindResult{collectErr: err})
	}

	if desired.workloads != nil {
		if err := s.markTouched(ctx, plan.resource); err != nil {
			return bindResult{secretName: secret.Name, injectErr: err}
		}
	}
	bound, err := s.applyUpdates(ctx, plan.updates)
	if err == nil {
		s.pruneTouched(plan.resource)
	}

	return bindResult{
		injectErr:        cmp.Or(err, plan.notFoundErr),
		warning:          plan.warning,
		secretName:       secret.Name,
		workloadResource: &plan.resource,
		boundWorkloads:   bound,
	}
}

// markTouched stores the resource in status.touched. It must succeed before a workload is changed, so that unbinding
// can find that workload later.
func (s *bindingScope) markTouched(ctx context.Context, resource meta.Resource) error {
	summary, _ := s.binding.State()
	if slices.Contains(summary.Touched, resource) {
		return nil
	}
	summary.Touched = append(summary.Touched, resource)
	return s.Status().Update(ctx, s.binding)
}

// pruneTouched removes all but the current resource from status.touched, once their workloads are unbound.
func (s *bindingScope) pruneTouched(current meta.Resource) {
	summary, _ := s.binding.State()
	summary.Touched = slices.DeleteFunc(summary.Touched, func(r meta.Resource) bool { return r != current })
}

// getAsAuthor reads an object in the binding's namespace. It checks the author's permission first, so the status
// does not reveal whether the object exists.
func (s *bindingScope) getAsAuthor(
	ctx context.Context, resource meta.Resource, name string,
) (*unstructured.Unstructured, error) {
	if name == "" || len(content.IsPathSegmentName(name)) > 0 {
		return nil, reasons.InvalidSpec.Errorf("%.100q is not a valid name for a %s in this namespace.", name, resource.Kind)
	}
	if err := s.author.Authorize(ctx, resource, name, "get"); err != nil {
		return nil, err
	}

	object, err := s.getAndTrack(ctx, resource, name)

	// Bindings that read each other's Secrets could form a cycle, in which every reconcile adds a prefix to the keys.
	isBindingSecret := resource == collector.Secrets && object.GetLabels()[owned.Label] == s.ManagedBy
	if err == nil && isBindingSecret {
		return nil, reasons.InvalidSpec.Errorf(
			"The %s %s was created by a binding, and cannot be a service. Use that binding's services instead.",
			resource.Kind, name)
	}
	return object, err
}

// getAndTrack reads an object in the binding's namespace with the binder's permissions, and makes a change to it
// enqueue the binding. The object is never nil.
func (s *bindingScope) getAndTrack(
	ctx context.Context, resource meta.Resource, name string,
) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(apiresource.GVK(resource))
	s.tracker.add(s.binding, resource, name)
	err := s.Uncached.Get(ctx, client.ObjectKey{Namespace: s.binding.GetNamespace(), Name: name}, object)
	return object, s.watchIfReadable(resource, err)
}

// watchIfReadable starts to watch a resource if readErr shows that the binder can read it. It returns readErr, with
// advice added if the binder lacks the permission.
func (s *bindingScope) watchIfReadable(resource meta.Resource, readErr error) error {
	if apierrors.IsForbidden(readErr) {
		return fmt.Errorf(
			"the binder has no permission for %s; grant it with a ClusterRole labelled servicebinding.io/controller=true: %w",
			apiresource.GroupResource(resource), readErr)
	}
	if client.IgnoreNotFound(readErr) != nil {
		return readErr
	}
	if err := s.tracker.watch(resource); err != nil {
		return err
	}
	return readErr
}
