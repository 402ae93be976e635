package instance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
)

// repairDrift makes the live objects and the identity's permissions match the deployed revision.
// It does not create a revision.
func (rc *reconciliation) repairDrift(ctx context.Context) error {
	objects, err := rc.trustedObjects()
	if err != nil {
		return err
	}
	if err := rc.pruneOrphans(ctx, objects); err != nil {
		return err
	}
	if err := rc.grant(ctx, objects); err != nil {
		return err
	}

	var (
		liveObjects []*unstructured.Unstructured
		errs        []error
	)
	for _, object := range objects {
		if object.IsHook() {
			continue
		}
		rc.watches.watchManaged(object.Ref.GVR())

		live, err := rc.repairObject(ctx, object)
		if err != nil {
			errs = append(errs, fmt.Errorf("repairing the %s: %w", object.Ref, err))
		}
		liveObjects = append(liveObjects, live)
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}

	rc.liveObjects = liveObjects
	return nil
}

// pruneOrphans deletes the managed objects that are not in the deployed revision, and drops them from the status.
// Helm does not delete an object that only a failed revision created.
func (rc *reconciliation) pruneOrphans(ctx context.Context, deployed []manifest.Object) error {
	deployedRefs := manifest.ManagedRefs(deployed)
	orphans := slices.DeleteFunc(slices.Clone(rc.status.Managed), func(ref v1alpha1.ObjectRef) bool {
		return slices.ContainsFunc(deployedRefs, ref.Is)
	})

	if len(orphans) > 0 {
		// status.managed still lists the orphans, so this grant includes the permission to delete them.
		grantErr := rc.grant(ctx, deployed)
		deleteErr := rc.deleteObjects(ctx, orphans)
		if err := errors.Join(grantErr, deleteErr); err != nil {
			return err
		}
	}
	rc.status.Managed = deployedRefs
	return nil
}

// repairObject applies the object again if it has drifted. It returns the live object, or nil for an expired Job.
func (rc *reconciliation) repairObject(
	ctx context.Context, object manifest.Object,
) (*unstructured.Unstructured, error) {
	live, err := rc.Cluster.Get(ctx, object.Ref)
	if err != nil {
		return nil, err
	}
	if !mayHaveDrifted(object.Unstructured, live) {
		return live, nil
	}

	// The API server normalizes some values, such as quantities, so only a dry run can confirm the drift.
	dryRunResult, err := rc.apply(ctx, object, metav1.DryRunAll)
	if err != nil {
		return nil, err
	}
	if live != nil && hasSameContent(dryRunResult, live) {
		return live, nil
	}

	done := rc.Metrics.StartOperation(ctx, rc.object.GetKind(), "repair")
	repaired, err := rc.apply(ctx, object)
	done(err)
	if err != nil {
		return nil, err
	}
	log.FromContext(ctx).Info("Repaired drift", "instance", rc.key.String(), "object", object.Ref.String())
	return repaired, nil
}

// mayHaveDrifted compares locally, which avoids a dry run for most objects. live is nil if the object does not exist.
func mayHaveDrifted(desired, live *unstructured.Unstructured) bool {
	if live == nil {
		// Kubernetes deletes such a Job when it finishes. Recreating the Job would run it in an endless loop.
		return !isJobWithTTL(desired)
	}
	return live.GetDeletionTimestamp() == nil && !isSubset(desired.Object, live.Object)
}

func isJobWithTTL(object *unstructured.Unstructured) bool {
	ttl, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "ttlSecondsAfterFinished")
	return ttl != nil && object.GetAPIVersion() == "batch/v1" && object.GetKind() == "Job"
}

// isSubset reports whether live has every non-null field of desired, with the same value.
func isSubset(desired, live any) bool {
	switch desired := desired.(type) {
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		for name, value := range desired {
			if value != nil && !isSubset(value, liveFields[name]) {
				return false
			}
		}
		return true
	case []any:
		liveItems, _ := live.([]any)
		return slices.EqualFunc(desired, liveItems, isSubset)
	default:
		return desired == live
	}
}

// hasSameContent compares two objects, and ignores their status, resource version and managed fields.
func hasSameContent(a, b *unstructured.Unstructured) bool {
	content := func(object *unstructured.Unstructured) map[string]any {
		object = object.DeepCopy()
		object.SetManagedFields(nil)
		object.SetResourceVersion("")
		delete(object.Object, "status")
		return object.Object
	}
	return equality.Semantic.DeepEqual(content(a), content(b))
}
