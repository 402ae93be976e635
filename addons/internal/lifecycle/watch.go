package lifecycle

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// SpecChanged accepts only the updates that change the generation or the annotations, so a controller's status
// updates do not trigger another reconcile.
var SpecChanged = builder.WithPredicates(predicate.Or[client.Object](
	predicate.GenerationChangedPredicate{},
	predicate.AnnotationChangedPredicate{},
))

// EnqueueMatching returns a handler that lists the cached objects of type T whenever a watched object changes, and
// enqueues each one for which matches returns true. matches must not modify its arguments.
func EnqueueMatching[T client.Object](
	cache client.Reader, emptyList client.ObjectList, matches func(object T, changed client.Object) bool,
) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []reconcile.Request {
		var requests []reconcile.Request
		list := emptyList.DeepCopyObject().(client.ObjectList)

		// These calls fail only while the manager is stopping.
		_ = cache.List(ctx, list, client.UnsafeDisableDeepCopy)
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			if object := item.(T); matches(object, changed) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
			}
			return nil
		})
		return requests
	})
}
