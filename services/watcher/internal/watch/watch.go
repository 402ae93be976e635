// Package watch holds the watcher's controller, which keeps each NamespaceScan's messages on the state stream
// in step with the cluster.
//
// A reconcile authorizes the scan (package authz), subscribes to the pods and workloads of its target (package
// informers), and finds their images (package scope). It publishes the result as Scan, Image and WorkloadSlice
// messages. The dispatcher starts a Job for each Image, and the aggregator writes an ImageScan for it. Before that, it
// passes what runs to package history.
package watch

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/authz"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/departed"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/history"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
)

type reconciler struct {
	cache         client.Reader
	bus           *bus.Bus
	informers     *informers.Pool
	authorizer    *authz.Authorizer
	clock         clock.PassiveClock
	scopeSettings scope.Settings
	workloadKinds podspec.Kinds
	clusterWide   bool
	departed      *departed.Images
	// history is nil if there is no catalog to keep it.
	history *history.Recorder

	// snapshots maps each scan's UID to its latest snapshot, even if publishing it failed. An image that comes
	// and goes during a NATS outage is therefore still published afterwards.
	snapshots sync.Map
	// published is the set of the UIDs of the scans whose latest snapshot is on the stream.
	published sync.Map
}

func (r *reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	scan, err := scanindex.GetScan(ctx, r.cache, uid)
	if err != nil {
		return service.Result(0, err)
	}
	if scan == nil {
		return service.Result(0, r.removeScan(ctx, uid))
	}

	decision, err := r.authorizer.Authorize(ctx, scan)
	if err != nil {
		return service.Result(0, err)
	}
	cluster, problem, loading := r.subscribe(uid, decision)
	now := r.clock.Now()
	if loading {
		// The informers queue the scan again when they have synced.
		r.published.Delete(uid)
		r.recordLoading(scan, now)
		return service.Result(0, nil)
	}

	var wakeup app.Wakeup
	previous := r.previousSnapshot(uid)
	next := snapshot{scan: newScanMessage(scan)}
	next.scan.Problem = problem
	if problem != nil {
		r.recordHistory(scan, nil, nil, now)
	} else {
		resolved := scope.Resolve(r.scopeSettings, decision.Target, cluster, scan.CreationTimestamp.Time, now)
		wakeup.At(r.recordHistory(scan, cluster, &resolved, now))
		specChanged := previous.scan.Generation != scan.Generation
		resolved.MergePrevious(previous.images, specChanged, now)
		if err := r.departed.Merge(ctx, scan, resolved.Images); err != nil {
			log.FromContext(ctx).Info("Could not read the images that have no ImageScan", "cause", err.Error())
			wakeup.At(now.Add(time.Minute))
		}
		next.fill(decision, &resolved, cluster.warnings())
		wakeup.At(resolved.NextChange)
	}
	next.setRevision(previous.scan, scan.Status.Revision, now)
	next.startTraces(uid, previous, now)

	return service.Result(wakeup.After(now), r.publish(ctx, uid, next))
}

// removeScan releases the informers of a deleted scan, and removes its messages from the stream.
func (r *reconciler) removeScan(ctx context.Context, uid types.UID) error {
	r.informers.Unsubscribe(uid)
	r.departed.Forget(uid)
	if r.history != nil {
		r.history.Forget(uid, r.clock.Now())
	}
	r.snapshots.Delete(uid)
	r.published.Delete(uid)
	return r.bus.PublishScan(ctx, uid, nil, nil, nil)
}

// subscribe subscribes a scan to the informers that its target needs. The returned cluster can be read only if
// there is no problem and the informers have finished loading.
func (r *reconciler) subscribe(
	uid types.UID, decision authz.Decision,
) (c *cluster, problem *condition.Problem, loading bool) {
	problem = decision.Problem
	if problem == nil {
		c, problem = newCluster(decision.Target, r.workloadKinds, r.clusterWide)
	}
	if problem != nil {
		r.informers.Unsubscribe(uid)
		return nil, problem, false
	}

	c.states = r.informers.Subscribe(uid, c.keys)
	c.selectNamespaces()
	r.informers.FilterNamespaces(uid, c.selectedNamespaces)
	problem, loading = c.checkInformers()
	return c, problem, loading
}

// previousSnapshot returns this process's latest snapshot of a scan. A new leader reads it from the stream.
func (r *reconciler) previousSnapshot(uid types.UID) snapshot {
	if previous, ok := r.snapshots.Load(uid); ok {
		return previous.(snapshot)
	}
	onStream := r.bus.Snapshot(uid)
	return snapshot{scan: cmp.Or(onStream.Scan, &statemsg.Scan{}), images: onStream.Images}
}

func (r *reconciler) publish(ctx context.Context, uid types.UID, s snapshot) error {
	r.snapshots.Store(uid, s)
	if err := r.bus.PublishScan(ctx, uid, s.scan, s.images, s.slices); err != nil {
		r.published.Delete(uid)
		return err
	}
	r.published.Store(uid, nil)
	return nil
}
