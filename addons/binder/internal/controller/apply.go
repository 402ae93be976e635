package controller

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/internal/projector"
)

const concurrentUpdates = 8

// applyUpdates applies every permitted update, even if some fail. It returns the names of the workloads that are
// bound afterwards.
func (s *bindingScope) applyUpdates(ctx context.Context, updates []workloadUpdate) (bound []string, err error) {
	var group errgroup.Group
	group.SetLimit(concurrentUpdates)
	for i := range updates {
		update := &updates[i]
		if update.err != nil {
			continue
		}
		group.Go(func() error {
			update.err = s.applyUpdate(ctx, update)
			return nil
		})
	}
	_ = group.Wait() // Errors are stored in the updates.

	return summarizeUpdates(updates)
}

// summarizeUpdates returns the names of the bound workloads, and the first failure with a count of the others.
func summarizeUpdates(updates []workloadUpdate) (bound []string, err error) {
	var failures []error
	for _, update := range updates {
		name := update.workload.GetName()
		if update.err != nil {
			failures = append(failures, fmt.Errorf("%s %s: %w", update.workload.GetKind(), name, update.err))
		} else if update.binds() {
			bound = append(bound, name)
		}
	}

	switch len(failures) {
	case 0:
		return bound, nil
	case 1:
		return bound, failures[0]
	default:
		return bound, fmt.Errorf("%w (and %d more)", failures[0], len(failures)-1)
	}
}

func (s *bindingScope) applyUpdate(ctx context.Context, update *workloadUpdate) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		updated, err := projector.Apply(update.workload, s.ledgerID, update.projection)
		if err != nil || equality.Semantic.DeepEqual(updated, update.workload) {
			return err
		}

		// Without strict validation, the API server would silently drop a field that the kind's schema lacks.
		err = s.Uncached.Update(ctx, updated, client.FieldValidation(metav1.FieldValidationStrict))
		if apierrors.IsConflict(err) {
			if err := s.Uncached.Get(ctx, client.ObjectKeyFromObject(update.workload), update.workload); err != nil {
				return err
			}
		}
		return err
	})
	return client.IgnoreNotFound(err)
}
