// Package lifecycle holds the finalizer, status and watch code that the add-ons' controllers share.
package lifecycle

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const maxMessageBytes = 2000

// SetCondition sets a condition for the object's current generation. It truncates a long message.
func SetCondition(object client.Object, conditions *[]metav1.Condition, condition metav1.Condition) {
	condition.ObservedGeneration = object.GetGeneration()
	condition.Message = strings.ToValidUTF8(condition.Message[:min(len(condition.Message), maxMessageBytes)], "")
	meta.SetStatusCondition(conditions, condition)
}

// UpdateStatus writes the object's status, unless the object still equals the earlier copy in before.
func UpdateStatus(ctx context.Context, c client.Client, before any, object client.Object) error {
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return client.IgnoreNotFound(c.Status().Update(ctx, object))
}

// AddFinalizer adds the finalizer, unless the object has it.
func AddFinalizer(ctx context.Context, c client.Client, object client.Object, finalizer string) error {
	patch := patchFrom(object)
	if !controllerutil.AddFinalizer(object, finalizer) {
		return nil
	}
	return c.Patch(ctx, object, patch)
}

// RemoveFinalizer removes the finalizer, if the object still exists and has it.
func RemoveFinalizer(ctx context.Context, c client.Client, object client.Object, finalizer string) error {
	patch := patchFrom(object)
	if !controllerutil.RemoveFinalizer(object, finalizer) {
		return nil
	}
	return client.IgnoreNotFound(c.Patch(ctx, object, patch))
}

// patchFrom returns a merge patch against the object's current state. Finalizers are patched because an update would
// drop the fields that this version does not know.
func patchFrom(object client.Object) client.Patch {
	return client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
}
