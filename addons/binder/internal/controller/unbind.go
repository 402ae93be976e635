package controller

import (
	"cmp"
	"context"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
)

// unbindAll removes the binding from every workload.
func (s *bindingScope) unbindAll(ctx context.Context) error {
	updates, err := s.planUnbindExcept(ctx, meta.Resource{})
	if err != nil {
		return err
	}
	_, err = s.applyUpdates(ctx, updates)
	return err
}

// unbindDeselected finishes a reconcile that has failed before it could bind any workload. Unbinding needs no values,
// so it still removes the binding from the workloads that the selector no longer matches. A nil selector matches none.
func (s *bindingScope) unbindDeselected(ctx context.Context, selector *workloadSelector, result bindResult) bindResult {
	var resource meta.Resource
	var bound []workloadUpdate
	var err error
	if selector != nil {
		resource, err = s.Resources.Resolve(selector.resource)
	}
	if err == nil {
		bound, err = s.planUnbindExcept(ctx, meta.Resource{})
	}
	if err != nil {
		result.injectErr = cmp.Or(result.injectErr, err)
		return result
	}

	var deselected []workloadUpdate
	for _, update := range bound {
		sameKind := update.workload.GroupVersionKind().GroupKind() == apiresource.GVK(resource).GroupKind()
		if sameKind && selector.matches(update.workload) {
			result.boundWorkloads = append(result.boundWorkloads, update.workload.GetName())
		} else {
			deselected = append(deselected, update)
		}
	}
	result.workloadResource = &resource
	_, err = s.applyUpdates(ctx, deselected)
	result.injectErr = cmp.Or(result.injectErr, err)
	return result
}
