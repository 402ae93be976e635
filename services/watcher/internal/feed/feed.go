// Package feed watches only what some scan needs, and says when it cannot. The manager's cache
// would watch every namespace, and would block rather than report a refusal.
package feed

import (
	"cmp"
	"context"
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

// refusedRetry is how soon a right that has been granted takes effect.
const refusedRetry = 5 * time.Second

// relist spaces the attempts after any other error.
var relist = wait.Backoff{Duration: 800 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 6, Cap: 15 * time.Second}

// afterlife is how long a deleted pod is still listed, so that one which came and went between two
// passes over a scan is seen.
const afterlife = time.Minute

// Feed is one kind of object, in one namespace or in all.
type Feed struct {
	// changed is told the namespace of a change, or "" if that may be any.
	changed func(namespace string)
	// compact turns what the API server sends into an Object.
	compact func(item any) *Object
	// deleted holds the pods in their afterlife. It is nil in a feed of anything else.
	deleted cache.Indexer
	// interrupted is set from a failed request until the next watch is open.
	interrupted atomic.Bool

	mu sync.Mutex
	// store is nil until the objects are listed and watched, and again once that is refused.
	store cache.Indexer
	err   error
}

// State is a feed at one moment.
type State struct {
	// Synced is set when the objects can be read.
	Synced bool
	// Err says why they cannot, once an attempt has failed.
	Err            error
	store, deleted cache.Indexer
}

// State returns the feed's state. A feed that loses the API server keeps its objects.
func (f *Feed) State() State {
	f.mu.Lock()
	defer f.mu.Unlock()
	return State{Synced: f.store != nil, Err: f.err, store: f.store, deleted: f.deleted}
}

// Refused reports whether the API server denied access, as opposed to failing.
func (s State) Refused() bool { return apierrors.IsForbidden(s.Err) }

// Objects returns those of a namespace, or with "" all of them, in no order.
func (s State) Objects(namespace string) (objects []*Object) {
	for _, store := range []cache.Indexer{s.store, s.deleted} {
		if s.Synced && store != nil {
			// It fails only for an object with no metadata.
			_ = cache.ListAllByNamespace(store, namespace, labels.Everything(), func(item any) { objects = append(objects, item.(*Object)) })
		}
	}
	return objects
}

var byNamespace = cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}

// Get returns nil for an object that is absent or cannot be read.
func (s State) Get(namespace, name string) *Object {
	if !s.Synced {
		return nil
	}
	item, _, _ := s.store.GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := item.(*Object)
	return object
}

func (f *Feed) run(ctx context.Context, source cache.ListerWatcherWithContext, example runtime.Object) {
	for {
		f.follow(ctx, source, example)
		select {
		case <-ctx.Done():
			return
		case <-time.After(refusedRetry):
		}
	}
}

// follow lists and watches until ctx ends or access is refused. It retries other errors itself.
func (f *Feed) follow(ctx context.Context, source cache.ListerWatcherWithContext, example runtime.Object) {
	store := newMirror(f)
	reflector := cache.NewReflector(&cache.ListWatch{
		ListWithContextFunc: source.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			watcher, err := source.WatchWithContext(ctx, options)
			if f.interrupted.Store(err != nil); err == nil {
				store.watching = true
				store.offer()
			}
			return watcher, err
		},
	}, example, store, 0)
	// It returns only the context's error.
	_ = relist.DelayWithReset(clock.RealClock{}, 2*time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := reflector.ListAndWatchWithContext(ctx)
		return err != nil && ctx.Err() == nil && f.fail(err), nil
	})
}

// bury starts a deleted pod's afterlife.
func (f *Feed) bury(object Object) {
	if f.deleted != nil {
		object.Ended = cmp.Or(object.Ended, time.Now().UTC().Truncate(time.Second))
		_ = f.deleted.Add(&object) // its key cannot fail
		time.AfterFunc(afterlife, func() { _ = f.deleted.Delete(&object) })
	}
}

// fail notes an error, and reports whether it is a refusal.
func (f *Feed) fail(err error) (refused bool) {
	f.interrupted.Store(true)
	refused = apierrors.IsForbidden(err)
	if refused || !f.State().Synced {
		f.set(nil, err)
	}
	return refused
}

func (f *Feed) set(store cache.Indexer, err error) {
	f.mu.Lock()
	unchanged := store == nil && f.store == nil && f.err != nil && f.err.Error() == err.Error()
	f.store, f.err = store, err
	f.mu.Unlock()
	if !unchanged {
		f.changed(metav1.NamespaceAll)
	}
}
