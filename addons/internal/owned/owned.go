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

// Only is the cache setting that holds an add-on's objects of a kind, and no others.
func Only(manager string) cache.ByObject {
	return cache.ByObject{Label: labels.SelectorFromSet(labels.Set{Label: manager})}
}

// TakenError says that a name belongs to somebody else's object.
type TakenError struct{ Kind, Name string }

func (e TakenError) Error() string {
	return fmt.Sprintf("The %s %s exists, and belongs to something else. Remove it, or choose another name.", e.Kind, e.Name)
}

// Keeper reads and writes for one add-on.
type Keeper struct {
	client.Client
	// Live sees what the cache does not hold.
	Live    client.Reader
	Manager string
}

// Find reads the object that has object's name, whether or not it has the label.
func (k Keeper) Find(ctx context.Context, object client.Object) (found bool, err error) {
	if err = k.Get(ctx, client.ObjectKeyFromObject(object), object); apierrors.IsNotFound(err) {
		err = k.Live.Get(ctx, client.ObjectKeyFromObject(object), object)
	}
	return err == nil, client.IgnoreNotFound(err)
}

// FindOwn is Find for an object that owner must control.
func (k Keeper) FindOwn(ctx context.Context, owner, object client.Object) (found bool, err error) {
	if found, err = k.Find(ctx, object); found && !metav1.IsControlledBy(object, owner) {
		return false, TakenError{Kind: reflect.TypeOf(object).Elem().Name(), Name: object.GetName()}
	}
	return found, err
}

// Ensure reads object, which has only its name, and calls shape on it. It writes only if that changes it.
func (k Keeper) Ensure(ctx context.Context, owner, object client.Object, shape func()) error {
	found, err := k.FindOwn(ctx, owner, object)
	if err != nil {
		return err
	}
	before := object.DeepCopyObject()
	shape()
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{Label: k.Manager}))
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

// Discard deletes the object that has object's name, if owner controls it.
func (k Keeper) Discard(ctx context.Context, owner, object client.Object) error {
	if err := k.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil || !metav1.IsControlledBy(object, owner) || object.GetDeletionTimestamp() != nil {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(k.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}))
}
