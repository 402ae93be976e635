package bind

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
)

// needs wakes a binding when something that its last pass read has changed.
type needs struct {
	controller controller.Controller
	metadata   cache.Cache

	mu      sync.Mutex
	watched map[meta.Resource]bool
	// of holds each binding's, by namespace and then name.
	of map[string]map[string][]need
}

// need is one object or, with no name, the spec and the labels of every object of the resource.
type need struct {
	resource schema.GroupResource
	name     string
}

func (n *needs) forget(binding reconcile.Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if delete(n.of[binding.Namespace], binding.Name); len(n.of[binding.Namespace]) == 0 {
		delete(n.of, binding.Namespace)
	}
}

// add comes before the read, so that no change after it is missed.
func (n *needs) add(binding client.Object, resource meta.Resource, name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.of[binding.GetNamespace()] == nil {
		n.of[binding.GetNamespace()] = map[string][]need{}
	}
	own := n.of[binding.GetNamespace()]
	own[binding.GetName()] = append(own[binding.GetName()], need{kinds.Plural(resource), name})
}

func (n *needs) watch(resource meta.Resource) error {
	n.mu.Lock()
	known := n.watched[resource]
	n.watched[resource] = true
	n.mu.Unlock()
	if known {
		return nil
	}
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	var kind metav1.PartialObjectMetadata
	kind.SetGroupVersionKind(kinds.GVK(resource))
	return n.controller.Watch(source.Kind[client.Object](n.metadata, &kind, handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { n.wake(q.Add, resource, e.Object, true) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { n.wake(q.Add, resource, e.Object, true) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			old, now := e.ObjectOld, e.ObjectNew
			n.wake(q.Add, resource, now, now.GetGeneration() == 0 || old.GetGeneration() != now.GetGeneration() || old.GetUID() != now.GetUID() || !maps.Equal(old.GetLabels(), now.GetLabels()))
		},
	}))
}

func (n *needs) wake(add func(reconcile.Request), resource meta.Resource, changed client.Object, edited bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for binding, all := range n.of[changed.GetNamespace()] {
		if slices.Contains(all, need{kinds.Plural(resource), changed.GetName()}) || edited && slices.Contains(all, need{resource: kinds.Plural(resource)}) {
			add(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: changed.GetNamespace(), Name: binding}})
		}
	}
}
