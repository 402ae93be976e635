// Package admit starts Jobs. It is one controller with one request, so nothing races it for the cap.
package admit

import (
	"context"
	"errors"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

type everything struct{}

type reconciler struct {
	// client reads its own writes, so it counts a Job that was created a moment ago.
	client client.Client
	// live reads past the cache.
	live     client.Reader
	bus      *bus.Bus
	clock    clock.PassiveClock
	settings jobspec.Settings
	access   credential.Settings
	maxJobs  int
	crowded  func(bool)

	// changed holds the UIDs of the scans to read again. A pass costs little for any other.
	changed  sync.Map
	scans    map[types.UID]*standing
	caughtUp bool
	admitted uint64
}

// Setup adds the controller. After each pass it tells crowded whether an image waits for a slot.
func Setup(a *service.Service, settings jobspec.Settings, access credential.Settings, maxJobs int, crowded func(bool)) error {
	r := &reconciler{
		client: a.Manager.GetClient(), live: a.Manager.GetAPIReader(), bus: a.Bus, clock: clock.RealClock{},
		settings: settings, access: access, maxJobs: maxJobs, crowded: crowded, scans: map[types.UID]*standing{},
	}
	ofItsScan := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []everything {
		return []everything{r.touch(scanindex.UID(object))}
	})
	return app.Controller[everything](a.App, "admit", 1).
		Watches(&batchv1.Job{}, ofItsScan).
		Watches(&stocktake.ImageScan{}, ofItsScan).
		WatchesRawSource(bus.SourceFor(a.Bus, r.touch)).
		Complete(r)
}

func (r *reconciler) touch(uid types.UID) everything {
	if uid != "" {
		r.changed.Store(uid, nil)
	}
	return everything{}
}

func (r *reconciler) Reconcile(ctx context.Context, _ everything) (reconcile.Result, error) {
	now := r.clock.Now()
	if err := r.refresh(ctx, now); err != nil {
		return service.Result(0, err)
	}
	active, paused, queues := r.survey(now)
	secrets := credential.NewReader(r.live, r.settings.Namespace, r.access)
	for q := next(queues); q != nil && active < r.maxJobs; q = next(queues) {
		if r.admit(ctx, secrets, q, now) {
			active++
		}
		r.scans[q.uid].wake.At(q.skipPaused(paused))
	}
	activeJobs.Set(float64(active))
	r.crowded(next(queues) != nil)

	var (
		wake app.Wakeup
		err  error
	)
	for uid, s := range r.scans {
		wake.At(s.wake.Next())
		if err == nil {
			err = r.report(ctx, uid, s)
		}
	}
	if errors.Is(err, bus.ErrNotSynced) { // the timers go on without NATS
		err = nil
	}
	return service.Result(wake.After(now), err)
}

// survey returns how many Jobs are active, the registries that are paused, and the queues that may go.
func (r *reconciler) survey(now time.Time) (active int, paused pauses, queues []*queue) {
	paused = pauses{}
	for _, s := range r.scans {
		active += s.active
		for registry, one := range s.pauses {
			paused.add(registry, one, now)
		}
	}
	queued := 0
	for _, s := range r.scans {
		q := s.queue
		if q == nil {
			continue
		}
		queued += len(q.images) + len(q.waiting)
		q.images, q.waiting, q.paused, q.store, q.turn = append(q.waiting, q.images...), nil, "", nil, s.turn
		if s.wake.At(q.skipPaused(paused)); s.refused == nil || !now.Before(s.retryAt) {
			queues = append(queues, q)
		}
	}
	queuedImages.Set(float64(queued))
	return active, paused, queues
}

// admit tries the head of a queue, and reports whether that has taken a slot.
func (r *reconciler) admit(ctx context.Context, secrets *credential.Reader, q *queue, now time.Time) (took bool) {
	image, s := q.images[0], r.scans[q.uid]
	q.images = q.images[1:]
	r.touch(q.uid)
	started, err := r.start(ctx, secrets, q, image)
	switch {
	case errors.Is(err, errStale): // the news is on its way, and will queue us
		q.images = nil
	case err != nil:
		q.images = nil
		if s.refused == nil {
			s.refusedSince = now
		}
		s.refused = &statemsg.DispatchStatus{Generation: q.scan.Generation, Problem: r.explain(ctx, image, err)}
		s.retryAt = now.Add(retryAfter(err, now.Sub(s.refusedSince)))
		s.wake.At(s.retryAt)
		if mayHaveHappened(err) { // the cache will not wait to see a Job whose creation went unanswered
			r.caughtUp = false
			return true
		}
	case started:
		r.admitted++
		s.refused, s.turn, q.turn = nil, r.admitted, r.admitted
		q.active++
	}
	return started
}
