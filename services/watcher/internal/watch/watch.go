// Package watch keeps each scan's Scan and Image messages true to the cluster.
package watch

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/runtime/tracing"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/feed"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/permit"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
)

type reconciler struct {
	cache       client.Reader
	bus         *bus.Bus
	feeds       *feed.Pool
	grants      *permit.Reader
	settings    scope.Settings
	clock       clock.PassiveClock
	clusterWide bool

	// readings holds each scan's last reading, so that an image which came and went while NATS was
	// away is still published.
	readings sync.Map
	// published holds the UIDs of the scans whose last reading is complete, and on the stream.
	published sync.Map
}

// reading is a scan and its images at one moment.
type reading struct {
	scan   *statemsg.Scan
	images map[string]*statemsg.Image
	slices map[string]*statemsg.WorkloadSlice
}

func (r *reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	object, err := scanindex.GetScan(ctx, r.cache, uid)
	if err != nil {
		return service.Result(0, err)
	}
	if object == nil {
		r.feeds.Subscribe(uid, nil)
		r.readings.Delete(uid)
		r.published.Delete(uid)
		return service.Result(0, r.bus.PublishScan(ctx, uid, nil, nil, nil))
	}
	verdict, err := r.grants.Judge(ctx, object)
	if err != nil {
		return service.Result(0, err)
	}
	var wake app.Wakeup
	now, last, next := r.clock.Now(), r.last(uid), reading{scan: describe(object)}
	view, problem, loading := r.open(uid, verdict)
	if loading {
		r.published.Delete(uid)
		return service.Result(0, nil)
	} else if next.scan.Problem = problem; problem == nil {
		found := scope.Resolve(r.settings, view.target, view, object.CreationTimestamp.Time, now)
		found.Carry(last.images, last.scan.Generation != object.Generation, now)
		wake.At(found.Changes)
		next.images, next.scan.Unresolved, next.scan.UnresolvedSince = found.Images, found.Unresolved, found.UnresolvedSince
		next.slices, next.scan.Slices = found.Slices()
		next.scan.Warnings = view.warnings()
		next.scan.Spec, next.scan.Grants = scanspec.Encode(verdict.Spec), verdict.Permit
	}
	next.number(last.scan, object.Status.Revision, now)
	r.readings.Store(uid, next)
	next.trace(uid, last, now)
	if err := r.bus.PublishScan(ctx, uid, next.scan, next.images, next.slices); err != nil {
		r.published.Delete(uid)
		return service.Result(0, err)
	}
	r.published.Store(uid, nil)
	return service.Result(wake.After(now), nil)
}

// open makes the scan's feeds those of its target, and says if they cannot be read yet.
func (r *reconciler) open(uid types.UID, verdict permit.Verdict) (view *cluster, problem *statemsg.Problem, loading bool) {
	if problem = verdict.Problem; problem == nil {
		view, problem = newCluster(verdict.Target, r.settings.Kinds, r.clusterWide)
	}
	if problem != nil {
		r.feeds.Subscribe(uid, nil)
		return nil, problem, false
	}
	view.states = r.feeds.Subscribe(uid, view.keys)
	view.selectNamespaces()
	r.feeds.Narrow(uid, view.selected)
	problem, loading = view.check()
	return view, problem, loading
}

// last returns this process's last reading or, in a new leader, the stream's.
func (r *reconciler) last(uid types.UID) reading {
	if last, known := r.readings.Load(uid); known {
		return last.(reading)
	}
	snapshot := r.bus.Snapshot(uid)
	return reading{scan: cmp.Or(snapshot.Scan, &statemsg.Scan{}), images: snapshot.Images}
}

// number keeps the last revision while nothing has changed, and otherwise goes past every one known.
func (r reading) number(last *statemsg.Scan, recorded int64, now time.Time) {
	scan := r.scan
	scan.Images, scan.Revision = statemsg.ChecksumImages(maps.Values(r.images)), last.Revision
	if last.Revision < recorded || scan.Images != last.Images || scan.Unresolved != last.Unresolved || !maps.Equal(scan.Slices, last.Slices) ||
		!reflect.DeepEqual(scan.Problem, last.Problem) || !reflect.DeepEqual(scan.Grants, last.Grants) {
		scan.Revision = max(now.UnixMilli(), last.Revision+1, recorded+1)
	}
}

// trace begins the trace of each image that is new to the run.
func (r reading) trace(uid types.UID, last reading, now time.Time) {
	if r.scan.Run.Number == 0 || !tracing.Enabled() {
		return
	}
	for key, image := range r.images {
		if last.images[key] == nil || image.InScope() && last.scan.Run.Number != r.scan.Run.Number {
			tracing.Trace{Scan: uid, Run: r.scan.Run.Number, Key: key}.Root("discover", now,
				attribute.String("stocktake.scan", r.scan.Namespace+"/"+r.scan.Name), attribute.String("container.image.name", image.Refs[0]))
		}
	}
}

func describe(object *kusari.NamespaceScan) *statemsg.Scan {
	const maxRequest = 256
	requested := object.Annotations[kusari.RequestedAtAnnotation]
	if len(requested) > maxRequest {
		requested = names.Hash(requested)
	}
	return &statemsg.Scan{
		Namespace:   object.Namespace,
		Name:        object.Name,
		Generation:  object.Generation,
		RequestedAt: requested,
		Run:         progress.RunOf(&object.Status),
	}
}
