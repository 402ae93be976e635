package instance

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
)

const (
	// debounce merges the many events that one Helm operation causes into a single reconcile.
	debounce     = 500 * time.Millisecond
	resyncPeriod = 10 * time.Minute
)

// watches is the controller's event source. The kinds of instances and of managed objects are known
// only at run time, so it starts a metadata-only informer for each kind on demand.
type watches struct {
	metadata     metadata.Interface
	managerCache cache.Informers

	// start sets ctx and queue before any event is handled.
	ctx   context.Context
	queue workqueue.TypedRateLimitingInterface[Key]

	mu sync.Mutex
	// instanceKinds is keyed by the plural name of a generated kind.
	instanceKinds map[string]instanceWatch
	// managedKinds holds the kinds of managed objects that have an informer.
	managedKinds sets.Set[schema.GroupVersionResource]

	// keys maps a value of v1alpha1.InstanceLabel to the instance's Key. Helm's Secrets have only that label.
	keys sync.Map
}

type instanceWatch struct {
	definition *v1alpha1.CompositionDefinition
	stop       context.CancelFunc
}

// eventFunc handles any informer event. before is nil for a created object, and after is nil for a deleted object.
type eventFunc func(before, after client.Object)

func newWatches(config *rest.Config, managerCache cache.Informers) (*watches, error) {
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &watches{
		metadata:      metadataClient,
		managerCache:  managerCache,
		instanceKinds: map[string]instanceWatch{},
		managedKinds:  sets.New[schema.GroupVersionResource](),
	}, nil
}

// start watches the definitions, the releases and the composer's RBAC objects. The controller calls it once.
func (w *watches) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[Key]) error {
	w.ctx = ctx
	w.queue = queue
	w.runInformer(ctx, secretsResource, helmSecretSelector+","+v1alpha1.InstanceLabel, w.onRevisionEvent)
	return errors.Join(
		w.addHandler(&v1alpha1.CompositionDefinition{}, w.onDefinitionEvent),
		w.addHandler(&rbacv1.ClusterRole{}, w.enqueueOwner),
		w.addHandler(&rbacv1.RoleBinding{}, w.enqueueOwner),
		w.addHandler(&rbacv1.ClusterRoleBinding{}, w.enqueueOwner),
	)
}

func (w *watches) addHandler(kind client.Object, handle eventFunc) error {
	informer, err := w.managerCache.GetInformer(w.ctx, kind)
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(eventHandler(handle))
	return err
}

// definitionOf returns the definition of a generated kind, or nil. The caller must not modify the result.
func (w *watches) definitionOf(resource string) *v1alpha1.CompositionDefinition {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.instanceKinds[resource].definition
}

// onDefinitionEvent restarts the informer for a definition's instances. The initial list enqueues every instance.
func (w *watches) onDefinitionEvent(before, after client.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()

	if old, ok := before.(*v1alpha1.CompositionDefinition); ok {
		w.stopWatchingInstances(old.Status.Resource)
	}
	if definition, ok := after.(*v1alpha1.CompositionDefinition); ok && len(definition.Status.Versions) > 0 {
		w.watchInstances(definition)
	}
}

// stopWatchingInstances must be called with w.mu held.
func (w *watches) stopWatchingInstances(resource string) {
	if watch, ok := w.instanceKinds[resource]; ok {
		watch.stop()
		delete(w.instanceKinds, resource)
	}
}

// watchInstances must be called with w.mu held.
func (w *watches) watchInstances(definition *v1alpha1.CompositionDefinition) {
	ctx, stop := context.WithCancel(w.ctx)
	resource := definition.Status.Resource
	w.instanceKinds[resource] = instanceWatch{definition: definition, stop: stop}

	w.runInformer(ctx, definition.Status.Instances(), "", func(before, after client.Object) {
		if !needsReconcile(before, after) {
			return
		}
		instance := after
		if instance == nil {
			instance = before
		}
		key := Key{Resource: resource, Namespace: instance.GetNamespace(), Name: instance.GetName()}
		if after == nil {
			w.keys.Delete(key.id())
		} else {
			w.keys.Store(key.id(), key)
		}
		w.queue.Add(key)
	})
}

// onRevisionEvent enqueues the instance of a revision that has failed. A `helm rollback` can fail before it
// changes any managed object, so no other event would follow.
func (w *watches) onRevisionEvent(_, secret client.Object) {
	if secret == nil || secret.GetLabels()["status"] != common.StatusFailed.String() {
		return
	}
	if key, ok := w.keys.Load(secret.GetLabels()[v1alpha1.InstanceLabel]); ok {
		w.queue.AddAfter(key.(Key), debounce)
	}
}

// needsReconcile filters out updates that change neither the generation nor the annotations, such as status writes.
func needsReconcile(before, after client.Object) bool {
	if before == nil || after == nil {
		return true
	}
	isResync := before.GetResourceVersion() == after.GetResourceVersion()
	generationChanged := before.GetGeneration() != after.GetGeneration()
	annotationsChanged := !maps.Equal(before.GetAnnotations(), after.GetAnnotations())
	return isResync || generationChanged || annotationsChanged
}

// watchManaged ensures that a change to any managed object of the kind enqueues the instance that owns the object.
func (w *watches) watchManaged(kind schema.GroupVersionResource) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.managedKinds.Has(kind) {
		return
	}
	w.managedKinds.Insert(kind)
	w.runInformer(w.ctx, kind, v1alpha1.InstanceLabel, w.enqueueOwner)
}

// enqueueOwner reads both states of the object, because the change may have removed the owner annotation.
func (w *watches) enqueueOwner(before, after client.Object) {
	for _, object := range []client.Object{before, after} {
		if object == nil {
			continue
		}
		if key, ok := parseKey(object.GetAnnotations()[v1alpha1.OwnerAnnotation]); ok {
			w.queue.AddAfter(key, debounce)
		}
	}
}

// runInformer starts a metadata-only informer over all namespaces, which runs until ctx ends.
func (w *watches) runInformer(
	ctx context.Context, kind schema.GroupVersionResource, labelSelector string, handle eventFunc,
) {
	setSelector := func(options *metav1.ListOptions) { options.LabelSelector = labelSelector }
	informer := metadatainformer.NewFilteredMetadataInformer(
		w.metadata, kind, metav1.NamespaceAll, resyncPeriod, nil, setSelector).Informer()

	// These two calls can fail only on an informer that has already started.
	_ = informer.SetTransform(dropLargeMetadata)
	_, _ = informer.AddEventHandler(eventHandler(handle))
	go informer.RunWithContext(ctx)
}

func dropLargeMetadata(item any) (any, error) {
	if object, ok := item.(*metav1.PartialObjectMetadata); ok {
		object.ManagedFields = nil
		delete(object.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	return item, nil
}

func eventHandler(handle eventFunc) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { handle(nil, item.(client.Object)) },
		UpdateFunc: func(before, after any) { handle(before.(client.Object), after.(client.Object)) },
		DeleteFunc: func(item any) {
			if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
				item = tombstone.Obj
			}
			if object, ok := item.(client.Object); ok {
				handle(object, nil)
			}
		},
	}
}
