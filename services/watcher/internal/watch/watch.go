// Package watch keeps each scan's Scan and Image messages true to the cluster.
package watch

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/app"
	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/byscan"
	"github.com/stocktake-k8s/stocktake/internal/names"
	"github.com/stocktake-k8s/stocktake/internal/progress"
	"github.com/stocktake-k8s/stocktake/internal/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/feed"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
)

type reconciler struct {
	cache    client.Reader
	bus      *bus.Bus
	feeds    *feed.Pool
	settings scope.Settings
	clock    clock.PassiveClock

	mu sync.Mutex
	// resolved holds each scan's last images, so that one that came and went while NATS was away
	// is still published.
	resolved map[types.UID]resolution
}

type resolution struct {
	generation int64
	images     map[string]*messages.Image
}

func (r *reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	object, err := byscan.Scan(ctx, r.cache, uid)
	if err != nil {
		return app.Result(0, err)
	}
	if object == nil {
		r.feeds.Subscribe(uid, nil)
		return r.withdraw(ctx, uid, nil)
	}
	scan := describe(object)
	view, problem := newCluster(&object.Spec, r.settings.Kinds)
	if problem != nil {
		r.feeds.Subscribe(uid, nil)
		scan.Problem = problem
		return r.withdraw(ctx, uid, scan)
	}

	view.states = r.feeds.Subscribe(uid, view.keys)
	if problem, loading := view.check(); loading {
		return app.Result(0, nil)
	} else if problem != nil {
		scan.Problem = problem
		return r.withdraw(ctx, uid, scan)
	}

	view.selectNamespaces()
	r.feeds.Narrow(uid, view.selected)
	now := r.clock.Now()
	found := scope.Resolve(r.settings, view.target, view, object.CreationTimestamp.Time, now)
	r.carry(uid, scan.Generation, &found, now)
	scan.Spec, scan.Unresolved, scan.UnresolvedSince = scanspec.Encode(&object.Spec), found.Unresolved, found.UnresolvedSince
	var wake app.Wakeup
	wake.At(found.Changes)
	return app.Result(wake.After(now), r.bus.PublishScan(ctx, uid, scan, found.Images))
}

// withdraw publishes a scan that has no images to offer, or removes one that is gone.
func (r *reconciler) withdraw(ctx context.Context, uid types.UID, scan *messages.Scan) (reconcile.Result, error) {
	r.mu.Lock()
	delete(r.resolved, uid)
	r.mu.Unlock()
	return app.Result(0, r.bus.PublishScan(ctx, uid, scan, nil))
}

// carry continues from this process's last resolution or, in a new leader, from the stream's.
func (r *reconciler) carry(uid types.UID, generation int64, found *scope.Scope, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, known := r.resolved[uid]
	if !known {
		if snapshot := r.bus.Snapshot(uid); snapshot.Scan != nil {
			last = resolution{generation: snapshot.Scan.Generation, images: snapshot.Images}
		}
	}
	found.Carry(last.images, last.generation != generation, now)
	r.resolved[uid] = resolution{generation: generation, images: found.Images}
}

func describe(object *kusari.NamespaceScan) *messages.Scan {
	const maxRequest = 256
	requested := object.Annotations[kusari.RequestedAtAnnotation]
	if len(requested) > maxRequest {
		requested = names.Hash(requested)
	}
	return &messages.Scan{
		Namespace:   object.Namespace,
		Name:        object.Name,
		Generation:  object.Generation,
		RequestedAt: requested,
		Run:         progress.RunOf(&object.Status),
	}
}
