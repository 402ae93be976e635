package instance

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

const (
	workers = 8
	// settle makes one reconcile of the many events that a change causes.
	settle = 500 * time.Millisecond
	resync = 10 * time.Minute
)

// Setup adds the controller.
func (r *Reconciler) Setup(a *app.App) (err error) {
	kube.ManagedFieldsManager = v1alpha1.Manager
	r.client, r.installation, r.watches = a.Manager.GetClient(), a.Namespace, &watches{kinds: map[string]watchedKind{}, followed: map[schema.GroupVersionResource]bool{}}
	if r.secrets, err = corev1.NewForConfig(r.Cluster.Config); err != nil {
		return err
	} else if r.watches.client, err = metadata.NewForConfig(r.Cluster.Config); err != nil {
		return err
	}
	return app.Controller[Key](a, "instance", workers).WatchesRawSource(source.TypedFunc[Key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[Key]) error {
		w := r.watches
		w.ctx, w.queue = ctx, queue
		handle := func(kind client.Object, handler cache.ResourceEventHandler) error {
			informer, err := a.Manager.GetCache().GetInformer(ctx, kind)
			if err == nil {
				_, err = informer.AddEventHandler(handler)
			}
			return err
		}
		return errors.Join(
			handle(&v1alpha1.CompositionDefinition{}, each(w.define)),
			handle(&rbacv1.ClusterRole{}, each(w.wakeOwner)), handle(&rbacv1.RoleBinding{}, each(w.wakeOwner)), handle(&rbacv1.ClusterRoleBinding{}, each(w.wakeOwner)),
		)
	})).Complete(r)
}

// watches follows kinds that come and go, by their metadata alone.
type watches struct {
	client metadata.Interface
	ctx    context.Context
	queue  workqueue.TypedRateLimitingInterface[Key]

	mu       sync.Mutex
	kinds    map[string]watchedKind
	followed map[schema.GroupVersionResource]bool
}

type watchedKind struct {
	definition *v1alpha1.CompositionDefinition
	stop       context.CancelFunc
}

// each passes on every event. before is nil for a new object, and after for one that has gone.
func each(handle func(before, after client.Object)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { handle(nil, item.(client.Object)) },
		UpdateFunc: func(before, after any) { handle(before.(client.Object), after.(client.Object)) },
		DeleteFunc: func(item any) {
			if tombstone, ok := item.(cache.DeletedFinalStateUnknown); ok {
				item = tombstone.Obj
			}
			if object, ok := item.(client.Object); ok {
				handle(object, nil)
			}
		},
	}
}

// definitionOf returns one that the caller must not change, or nil.
func (w *watches) definitionOf(resource string) *v1alpha1.CompositionDefinition {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.kinds[resource].definition
}

// define watches a definition's instances anew, which also queues each of them.
func (w *watches) define(before, after client.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	definition, _ := after.(*v1alpha1.CompositionDefinition)
	if old, _ := before.(*v1alpha1.CompositionDefinition); old != nil && w.kinds[old.Status.Resource].stop != nil {
		w.kinds[old.Status.Resource].stop()
		delete(w.kinds, old.Status.Resource)
	}
	if definition == nil || len(definition.Status.Versions) == 0 {
		return
	}
	ctx, stop := context.WithCancel(w.ctx)
	resource := definition.Status.Resource
	w.kinds[resource] = watchedKind{definition, stop}
	w.start(ctx, definition.Status.Instances(), "", func(before, after client.Object) {
		if after == nil {
			after = before
		} else if before != nil && before.GetResourceVersion() != after.GetResourceVersion() && // or it is a resync
			before.GetGeneration() == after.GetGeneration() && maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
			return
		}
		w.queue.Add(Key{resource, after.GetNamespace(), after.GetName()})
	})
}

// follow makes any change to a release's object of that kind wake its instance.
func (w *watches) follow(kind schema.GroupVersionResource) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.followed[kind] {
		w.followed[kind] = true
		w.start(w.ctx, kind, v1alpha1.InstanceLabel, w.wakeOwner)
	}
}

func (w *watches) wakeOwner(before, after client.Object) {
	for _, object := range []client.Object{before, after} {
		if object == nil {
			continue
		} else if parts := strings.Split(object.GetAnnotations()[v1alpha1.OwnerAnnotation], "/"); len(parts) == 3 && !slices.Contains(parts, "") {
			w.queue.AddAfter(Key{parts[0], parts[1], parts[2]}, settle)
		}
	}
}

func (w *watches) start(ctx context.Context, kind schema.GroupVersionResource, selector string, handle func(before, after client.Object)) {
	informer := metadatainformer.NewFilteredMetadataInformer(w.client, kind, "", resync, nil, func(options *metav1.ListOptions) { options.LabelSelector = selector }).Informer()
	// These fail only for an informer that has started.
	_ = informer.SetTransform(func(item any) (any, error) {
		if object, ok := item.(*metav1.PartialObjectMetadata); ok {
			object.ManagedFields = nil
			delete(object.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
		}
		return item, nil
	})
	_, _ = informer.AddEventHandler(each(handle))
	go informer.RunWithContext(ctx)
}
