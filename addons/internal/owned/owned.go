// Package owned keeps the objects that an add-on makes for one of its own, and never touches another's.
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

// Label is on each of them. Its value is the add-on's name.
const Label = "app.kubernetes.io/managed-by"

// CacheFilter is the cache setting that holds an add-on's objects of a kind, and no others.
func CacheFilter(manager string) cache.ByObject {
	return cache.ByObject{Label: labels.SelectorFromSet(labels.Set{Label: manager})}
}

// NameTakenError says that a name belongs to somebody else's object.
type NameTakenError struct{ Kind, Name string }

func (e NameTakenError) Error() string {
	return fmt.Sprintf("The %s %s exists, and belongs to something else. Remove it, or choose another name.", e.Kind, e.Name)
}

// Writer reads and writes for one add-on.
type Writer struct {
	client.Client
	// APIReader sees what the cache does not hold.
	APIReader client.Reader
	ManagedBy string
}

// Fetch reads the object that has object's name, whether or not it has the label.
func (k Writer) Fetch(ctx context.Context, object client.Object) (found bool, err error) {
	if err = k.Get(ctx, client.ObjectKeyFromObject(object), object); apierrors.IsNotFound(err) {
		err = k.APIReader.Get(ctx, client.ObjectKeyFromObject(object), object)
	}
	return err == nil, client.IgnoreNotFound(err)
}

// GetOwned is Find for an object that owner must control.
func (k Writer) GetOwned(ctx context.Context, owner, object client.Object) (found bool, err error) {
	if found, err = k.Fetch(ctx, object); found && !metav1.IsControlledBy(object, owner) {
		return false, NameTakenError{Kind: reflect.TypeOf(object).Elem().Name(), Name: object.GetName()}
	}
	return found, err
}

// CreateOrUpdate reads object, which has only its name, and calls shape on it. It writes only if that changes it.
func (k Writer) CreateOrUpdate(ctx context.Context, owner, object client.Object, shape func()) error {
	found, err := k.GetOwned(ctx, owner, object)
	if err != nil {
		return err
	}
	before := object.DeepCopyObject()
	shape()
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{Label: k.ManagedBy}))
	switch {
	case !found:
		// Blocking the owner's deletion would need a right to its finalizers.
		if err := controllerutil.SetControllerReference(owner, object, k.Scheme(), controllerutil.WithBlockOwnerDeletion(false)); err != nil {
			return err
		}
		return k.Create(ctx, object)
	case !equality.Semantic.DeepEqual(before, object):
		return k.Update(ctx, object)
	}
	return nil
}

// DeleteOwned deletes the object that has object's name, if owner controls it.
func (k Writer) DeleteOwned(ctx context.Context, owner, object client.Object) error {
	if err := k.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil || !metav1.IsControlledBy(object, owner) || object.GetDeletionTimestamp() != nil {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(k.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}))
}
