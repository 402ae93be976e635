package cosi

import (
	"context"
	"reflect"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// childName returns the name of a Bucket's GarageBucket, or of a BucketAccess's GarageKey. The UID keeps an object
// from inheriting the child of an earlier one with the same name.
func childName(owner client.Object) string { return "cosi-" + string(owner.GetUID()) }

// childMeta names the owner in an annotation, because an owner reference cannot cross namespaces.
func (d driver) childMeta(owner client.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:   d.namespace,
		Name:        childName(owner),
		Labels:      map[string]string{owned.Label: d.ManagedBy},
		Annotations: map[string]string{grant.COSIOwnerAnnotation: cache.MetaObjectToName(owner).String()},
	}
}

// ownerOf returns the name of a child's owner, or false for an object that is not the driver's.
func (d driver) ownerOf(child client.Object) (client.ObjectKey, bool) {
	name, err := cache.ParseObjectName(child.GetAnnotations()[grant.COSIOwnerAnnotation])
	return name.AsNamespacedName(), err == nil && name.Name != "" && child.GetNamespace() == d.namespace
}

func (d driver) enqueueOwner() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, child client.Object) []reconcile.Request {
		if owner, ok := d.ownerOf(child); ok {
			return []reconcile.Request{{NamespacedName: owner}}
		}
		return nil
	})
}

// getChild reads the owner's child into an empty object.
func (d driver) getChild(ctx context.Context, owner, child client.Object) (found bool, err error) {
	err = d.Get(ctx, client.ObjectKey{Namespace: d.namespace, Name: childName(owner)}, child)
	return err == nil, client.IgnoreNotFound(err)
}

// deleteChild starts the deletion of a child, and always returns an error that says why the child still exists.
func (d driver) deleteChild(ctx context.Context, child status.Object) error {
	if child.GetDeletionTimestamp() == nil {
		if err := d.Delete(ctx, child); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	summary, _ := child.State()
	if err := childError(child); err != nil && summary.Phase == meta.PhaseDeleting {
		return err
	}
	return status.Waiting("The %s is being deleted.", describe(child))
}

// deleteOrphans deletes the children of earlier objects with the owner's name. They are left when someone removes a
// finalizer by hand, and a key must not outlive its access even then.
func (d driver) deleteOrphans(ctx context.Context, empty client.ObjectList, owner client.ObjectKey, keep string) error {
	list := empty.DeepCopyObject().(client.ObjectList)
	if err := d.List(ctx, list, client.InNamespace(d.namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	return apimeta.EachListItem(list, func(item runtime.Object) error {
		child := item.(client.Object)
		name, ok := d.ownerOf(child)
		if !ok || name != owner || child.GetName() == keep || child.GetDeletionTimestamp() != nil {
			return nil
		}
		return client.IgnoreNotFound(d.Delete(ctx, child.DeepCopyObject().(client.Object)))
	})
}

// childError returns nil if a child is ready. Otherwise it passes on the child's reason and message.
func childError(child status.Object) error {
	summary, _ := child.State()
	ready := apimeta.FindStatusCondition(summary.Conditions, meta.ConditionReady)
	switch {
	case ready == nil || ready.ObservedGeneration != child.GetGeneration():
		return status.Waiting("The %s has not been reconciled yet.", describe(child))
	case ready.Status == metav1.ConditionTrue:
		return nil
	default:
		return status.Errorf(summary.Phase, reasons.Reason(ready.Reason), "%s (%s)", ready.Message, describe(child))
	}
}

func describe(child client.Object) string {
	return reflect.TypeOf(child).Elem().Name() + " " + client.ObjectKeyFromObject(child).String()
}
