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

// keep holds the cluster to the deployed revision, and the instance's rights to that. It makes no new revision.
func (p *pass) keep(ctx context.Context) error {
	objects, err := p.trusted()
	if err != nil {
		return err
	}
	refs := manifest.Refs(objects)
	left := slices.DeleteFunc(slices.Clone(p.status.Managed), func(ref v1alpha1.ObjectRef) bool { return slices.ContainsFunc(refs, ref.Is) })
	if len(left) > 0 { // Helm does not know what a failed revision made
		if err := errors.Join(p.grant(ctx, objects), p.discard(ctx, left)); err != nil {
			return err
		}
	}
	p.status.Managed = refs
	if err := p.grant(ctx, objects); err != nil {
		return err
	}
	var found []*unstructured.Unstructured
	for _, object := range objects {
		if object.IsHook() {
			continue
		}
		p.watches.follow(object.Ref.GVR())
		if live, failed := p.repair(ctx, object); failed != nil {
			err = errors.Join(err, fmt.Errorf("repairing the %s: %w", object.Ref, failed))
		} else {
			found = append(found, live)
		}
	}
	if err == nil {
		p.live = found
	}
	return err
}

// repair returns the live object, once it has each field that the release sets. It returns none for one that has expired.
func (p *pass) repair(ctx context.Context, object manifest.Object) (*unstructured.Unstructured, error) {
	live, err := p.Cluster.Get(ctx, object.Ref)
	if err != nil || live != nil && (live.GetDeletionTimestamp() != nil || within(object.Object, live.Object)) {
		return live, err
	} else if live == nil && expires(object) {
		return nil, nil
	}
	// The server spells some values its own way, so only it can say whether they differ.
	tried, err := p.apply(ctx, object, metav1.DryRunAll)
	if err != nil || live != nil && same(tried, live) {
		return live, err
	}
	done := p.Metrics.Operation(ctx, p.object.GetKind(), "repair")
	live, err = p.apply(ctx, object)
	if done(err); err == nil {
		log.FromContext(ctx).Info("Repaired drift", "instance", p.key.String(), "object", object.Ref.String())
	}
	return live, err
}

// expires says whether an object is a Job that is meant to go when it is done. Putting it back would run it for ever.
func expires(object manifest.Object) bool {
	ttl, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "ttlSecondsAfterFinished")
	return ttl != nil && object.GetAPIVersion() == "batch/v1" && object.GetKind() == "Job"
}

// within says whether live has all that is wanted. It spares the API server a dry run for most objects.
func within(wanted, live any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for name, value := range wanted {
			if value != nil && !within(value, fields[name]) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(wanted, items, within)
	}
	return wanted == live
}

func same(a, b *unstructured.Unstructured) bool {
	a, b = a.DeepCopy(), b.DeepCopy()
	for _, object := range []*unstructured.Unstructured{a, b} {
		object.SetManagedFields(nil)
		object.SetResourceVersion("")
		delete(object.Object, "status")
	}
	return equality.Semantic.DeepEqual(a, b)
}
