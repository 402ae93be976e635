package lifecycle

import (
	"context"

	lists "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// SpecChanged passes over changes of status, so that a controller is not woken by its own writes.
var SpecChanged = builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))

// EnqueueMatching queues the objects of a kind that a change to another concerns.
func EnqueueMatching[T client.Object](cache client.Reader, kind client.ObjectList, concerns func(object T, changed client.Object) bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) (requests []reconcile.Request) {
		list := kind.DeepCopyObject().(client.ObjectList)
		// These fail only as the manager stops.
		_ = cache.List(ctx, list, client.UnsafeDisableDeepCopy)
		_ = lists.EachListItem(list, func(item runtime.Object) error {
			if object := item.(T); concerns(object, changed) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
			}
			return nil
		})
		return requests
	})
}
