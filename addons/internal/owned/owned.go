// Package owned manages the child objects of an add-on's custom resources. It never changes an object that has a
// different controller, or none.
package owned

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Label is set on every child object. Its value is the add-on's name.
const Label = "app.kubernetes.io/managed-by"

// CacheFilter restricts the cache of a kind to the objects that the named add-on manages.
func CacheFilter(managedBy string) cache.ByObject {
	return cache.ByObject{Label: labels.SelectorFromSet(labels.Set{Label: managedBy})}
}

// NameTakenError reports that an object with the required name exists, but the owner does not control it.
type NameTakenError struct{ Kind, Name string }

func (e NameTakenError) Error() string {
	return fmt.Sprintf("The %s %s exists, and belongs to something else. Remove it, or choose another name.",
		e.Kind, e.Name)
}

// Writer is a client that manages the child objects of one add-on.
type Writer struct {
	client.Client
	// APIReader makes uncached reads, which also find the objects that CacheFilter excludes.
	APIReader client.Reader
	// ManagedBy is the value of Label.
	ManagedBy string
}

// Fetch reads object by its namespace and name. It falls back to an uncached read, so it also finds an object that
// lacks Label.
func (w Writer) Fetch(ctx context.Context, object client.Object) (found bool, err error) {
	key := client.ObjectKeyFromObject(object)
	err = w.Get(ctx, key, object)
	if apierrors.IsNotFound(err) {
		err = w.APIReader.Get(ctx, key, object)
	}
	return err == nil, client.IgnoreNotFound(err)
}

// GetOwned is like Fetch, but returns a NameTakenError if the object exists and owner does not control it.
func (w Writer) GetOwned(ctx context.Context, owner, object client.Object) (found bool, err error) {
	found, err = w.Fetch(ctx, object)
	if found && !metav1.IsControlledBy(object, owner) {
		return false, NameTakenError{Kind: reflect.TypeOf(object).Elem().Name(), Name: object.GetName()}
	}
	return found, err
}

// CreateOrUpdate reads object by its namespace and name, calls mutate to set the desired state, and then creates or
// updates the object. It sends no update if nothing changed.
func (w Writer) CreateOrUpdate(ctx context.Context, owner, object client.Object, mutate func()) error {
	found, err := w.GetOwned(ctx, owner, object)
	if err != nil {
		return err
	}

	before := object.DeepCopyObject()
	mutate()
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{Label: w.ManagedBy}))

	if !found {
		return w.createOwned(ctx, owner, object)
	}
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return w.Update(ctx, object)
}

func (w Writer) createOwned(ctx context.Context, owner, object client.Object) error {
	// Setting blockOwnerDeletion would require permission to update the owner's finalizers.
	nonBlocking := controllerutil.WithBlockOwnerDeletion(false)
	if err := controllerutil.SetControllerReference(owner, object, w.Scheme(), nonBlocking); err != nil {
		return err
	}
	return w.Create(ctx, object)
}

// DeleteOwned deletes the object with the given object's namespace and name, if owner controls it.
func (w Writer) DeleteOwned(ctx context.Context, owner, object client.Object) error {
	if err := w.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !metav1.IsControlledBy(object, owner) || object.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(w.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}))
}
