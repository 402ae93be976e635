// Package lifecycle is what the add-ons' controllers do with any of their objects.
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

const maxMessage = 2000

// SetCondition sets one for the object's generation, and cuts a long message.
func SetCondition(object client.Object, conditions *[]metav1.Condition, condition metav1.Condition) {
	condition.ObservedGeneration = object.GetGeneration()
	condition.Message = strings.ToValidUTF8(condition.Message[:min(len(condition.Message), maxMessage)], "")
	meta.SetStatusCondition(conditions, condition)
}

// UpdateStatus writes the status if it differs from before.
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

// patchFrom starts a patch, because an update would drop the fields that this version does not know.
func patchFrom(object client.Object) client.Patch {
	return client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
}
