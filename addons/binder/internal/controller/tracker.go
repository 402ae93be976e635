package controller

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
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
)

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// dependencyTracker enqueues a binding when an object that its last reconcile read has changed.
type dependencyTracker struct {
	controller    controller.Controller
	metadataCache cache.Cache

	mu      sync.Mutex
	watched map[meta.Resource]bool
	// dependencies is keyed by namespace, and then by the name of the binding.
	dependencies map[string]map[string][]dependency
}

// dependency is an object that a binding reads. An empty name stands for the spec and the labels of every object of
// the resource.
type dependency struct {
	resource schema.GroupResource
	name     string
}

func newDependencyTracker(metadataCache cache.Cache) *dependencyTracker {
	return &dependencyTracker{
		metadataCache: metadataCache,
		watched:       map[meta.Resource]bool{},
		dependencies:  map[string]map[string][]dependency{},
	}
}

// reset forgets the dependencies of a binding.
func (t *dependencyTracker) reset(binding client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()

	delete(t.dependencies[binding.Namespace], binding.Name)
	if len(t.dependencies[binding.Namespace]) == 0 {
		delete(t.dependencies, binding.Namespace)
	}
}

// add registers a dependency. Call it before reading the object, so that no change after the read is missed.
func (t *dependencyTracker) add(binding client.Object, resource meta.Resource, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()

	byBinding := t.dependencies[binding.GetNamespace()]
	if byBinding == nil {
		byBinding = map[string][]dependency{}
		t.dependencies[binding.GetNamespace()] = byBinding
	}
	added := dependency{resource: apiresource.GroupResource(resource), name: name}
	byBinding[binding.GetName()] = append(byBinding[binding.GetName()], added)
}

// watch starts a metadata-only watch of the resource, unless one is already running.
func (t *dependencyTracker) watch(resource meta.Resource) error {
	t.mu.Lock()
	alreadyWatched := t.watched[resource]
	t.watched[resource] = true
	t.mu.Unlock()
	if alreadyWatched {
		return nil
	}

	var object metav1.PartialObjectMetadata
	object.SetGroupVersionKind(apiresource.GVK(resource))
	return t.controller.Watch(source.Kind(t.metadataCache, client.Object(&object), t.eventHandler(resource)))
}

func (t *dependencyTracker) eventHandler(resource meta.Resource) handler.EventHandler {
	groupResource := apiresource.GroupResource(resource)
	enqueue := func(queue requestQueue, changed client.Object, affectsSelection bool) {
		matching := []dependency{{resource: groupResource, name: changed.GetName()}}
		if affectsSelection {
			matching = append(matching, dependency{resource: groupResource})
		}
		t.enqueueDependents(queue, changed.GetNamespace(), matching)
	}

	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, queue requestQueue) { enqueue(queue, e.Object, true) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue requestQueue) { enqueue(queue, e.Object, true) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue requestQueue) {
			enqueue(queue, e.ObjectNew, specOrLabelsChanged(e.ObjectOld, e.ObjectNew))
		},
	}
}

// enqueueDependents enqueues each binding in the namespace that has any of the given dependencies.
func (t *dependencyTracker) enqueueDependents(queue requestQueue, namespace string, changed []dependency) {
	t.mu.Lock()
	defer t.mu.Unlock()

	hasChanged := func(d dependency) bool { return slices.Contains(changed, d) }
	for binding, dependencies := range t.dependencies[namespace] {
		if slices.ContainsFunc(dependencies, hasChanged) {
			queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: binding}})
		}
	}
}

// specOrLabelsChanged treats every update as a change if the kind has no generation.
func specOrLabelsChanged(old, updated client.Object) bool {
	return updated.GetGeneration() == 0 ||
		old.GetGeneration() != updated.GetGeneration() ||
		old.GetUID() != updated.GetUID() ||
		!maps.Equal(old.GetLabels(), updated.GetLabels())
}
