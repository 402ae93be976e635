// Package informers lists and watches pods, workloads, namespaces and nodes. It is the first step from a pod
// to an ImageScan: it reduces each API object to a small Object, from which package scope finds the images.
//
// The manager's cache does not suit this job. It would watch every namespace instead of only the ones that
// some scan targets, and it would block on a Forbidden error instead of reporting it.
package informers

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

const (
	// forbiddenRetry is the delay after a Forbidden error, and so how soon a new permission takes effect.
	forbiddenRetry = 5 * time.Second
	// deletedPodTTL is how long a deleted pod is still listed, so that a pod which is created and deleted
	// between two reconciles is not missed.
	deletedPodTTL = time.Minute
	// relistBackoffReset is how often relistBackoff returns to its first delay.
	relistBackoffReset = 2 * time.Minute
)

// relistBackoff spaces the attempts after any error other than Forbidden.
var relistBackoff = wait.Backoff{
	Duration: 800 * time.Millisecond,
	Factor:   2,
	Jitter:   1,
	Steps:    6,
	Cap:      15 * time.Second,
}

// informer caches one kind of object, in one namespace or in all.
type informer struct {
	// onChange receives the namespace of a change, or "" if any namespace may have changed.
	onChange func(namespace string)
	// transform turns what the API server sends into an Object.
	transform func(item any) *Object
	// deletedPods holds each deleted pod for deletedPodTTL. It is nil in an informer for another kind.
	deletedPods cache.Indexer
	// interrupted is true from a failed request until the next watch is open.
	interrupted atomic.Bool
	// resumedAt is when an interruption last ended or the objects were listed again, in Unix nanoseconds.
	resumedAt atomic.Int64

	mu sync.Mutex
	// objects is nil until the list and the watch have both succeeded, and again after a Forbidden error.
	objects cache.Indexer
	err     error
}

// State gives access to an informer's objects, or says why they cannot be read.
type State struct {
	// Synced is true when the objects can be read.
	Synced bool
	// Err says why the informer has not synced. It is nil while the first attempt is under way.
	Err error

	objects, deletedPods cache.Indexer
}

// Forbidden reports whether the API server denied access, as opposed to failing.
func (s State) Forbidden() bool { return apierrors.IsForbidden(s.Err) }

// List returns the objects in a namespace, or in all namespaces for "", in no particular order. It includes
// recently deleted pods.
func (s State) List(namespace string) (objects []*Object) {
	if !s.Synced {
		return nil
	}
	collect := func(item any) { objects = append(objects, item.(*Object)) }
	for _, indexer := range []cache.Indexer{s.objects, s.deletedPods} {
		if indexer != nil {
			// Listing fails only for an object without metadata.
			_ = cache.ListAllByNamespace(indexer, namespace, labels.Everything(), collect)
		}
	}
	return objects
}

// Get returns nil if the object does not exist or the informer has not synced.
func (s State) Get(namespace, name string) *Object {
	if !s.Synced {
		return nil
	}
	item, _, _ := s.objects.GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := item.(*Object)
	return object
}

func (i *informer) state() State {
	i.mu.Lock()
	defer i.mu.Unlock()
	return State{Synced: i.objects != nil, Err: i.err, objects: i.objects, deletedPods: i.deletedPods}
}

func (i *informer) run(ctx context.Context, source cache.ListerWatcherWithContext, expectedType runtime.Object) {
	for {
		i.runUntilForbidden(ctx, source, expectedType)
		select {
		case <-ctx.Done():
			return
		case <-time.After(forbiddenRetry):
		}
	}
}

// runUntilForbidden lists and watches until ctx ends or access is denied. It retries after other errors.
func (i *informer) runUntilForbidden(
	ctx context.Context, source cache.ListerWatcherWithContext, expectedType runtime.Object,
) {
	store := newReflectorStore(i)
	openWatch := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		watcher, err := source.WatchWithContext(ctx, options)
		if err == nil && i.interrupted.Load() {
			i.resumedAt.Store(time.Now().UnixNano())
		}
		i.interrupted.Store(err != nil)
		if err == nil {
			store.watching = true
			store.markSyncedIfReady()
		}
		return watcher, err
	}
	listWatch := &cache.ListWatch{ListWithContextFunc: source.ListWithContext, WatchFuncWithContext: openWatch}
	reflector := cache.NewReflector(listWatch, expectedType, store, 0)

	attempt := func(ctx context.Context) (stop bool, _ error) {
		err := reflector.ListAndWatchWithContext(ctx)
		if err != nil && ctx.Err() == nil {
			i.handleError(err)
			stop = apierrors.IsForbidden(err)
		}
		return stop, nil
	}
	// Until can return only the context's error.
	_ = relistBackoff.DelayWithReset(clock.RealClock{}, relistBackoffReset).Until(ctx, true, true, attempt)
}

// handleError drops the objects if access was denied. After any other error, such as a lost connection, a
// synced informer keeps its objects.
func (i *informer) handleError(err error) {
	i.interrupted.Store(true)
	if apierrors.IsForbidden(err) || !i.state().Synced {
		i.setState(nil, err)
	}
}

// setState takes either the objects or an error.
func (i *informer) setState(objects cache.Indexer, err error) {
	i.mu.Lock()
	repeatedError := err != nil && i.err != nil && err.Error() == i.err.Error()
	i.objects = objects
	i.err = err
	i.mu.Unlock()

	if !repeatedError {
		i.onChange(metav1.NamespaceAll)
	}
}

// retainIfPod keeps a copy of a deleted pod, marked as ended, for deletedPodTTL.
func (i *informer) retainIfPod(deleted *Object) {
	if i.deletedPods == nil {
		return
	}
	pod := *deleted
	if pod.EndedAt.IsZero() {
		pod.EndedAt = time.Now().UTC().Truncate(time.Second)
		pod.ForceDeleted = true
	}
	// Add and Delete fail only if keyByAddress does.
	_ = i.deletedPods.Add(&pod)
	time.AfterFunc(deletedPodTTL, func() { _ = i.deletedPods.Delete(&pod) })
}

// keyByAddress keeps deleted pods apart even if they had the same name.
func keyByAddress(item any) (string, error) { return fmt.Sprintf("%p", item), nil }

func newIndexer(key cache.KeyFunc) cache.Indexer {
	return cache.NewIndexer(key, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
}
