// Package admit starts Jobs. It is one controller with one request, so nothing races it for the cap.
package admit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/app"
	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/byscan"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/outcome"
)

// refusedRetry is how soon a scan whose Job was refused is tried again.
const refusedRetry = 2 * time.Second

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

	admitted uint64
	scans    map[types.UID]*standing
}

// standing is what admission remembers of a scan. Losing it costs only a turn.
type standing struct {
	turn uint64
	// refused says why its last Job could not be created, and retryAt when to try again.
	refused *messages.Dispatch
	retryAt time.Time
}

// Setup adds the controller.
func Setup(a *app.App, settings jobspec.Settings, access credential.Settings, maxJobs int) error {
	always := handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, client.Object) []everything { return []everything{{}} })
	return app.Controller[everything](a, "admit", 1).
		Watches(&batchv1.Job{}, always).
		Watches(&stocktake.ImageScan{}, always).
		WatchesRawSource(bus.SourceFor(a.Bus, func(types.UID) everything { return everything{} })).
		Complete(&reconciler{
			client: a.Manager.GetClient(), live: a.Manager.GetAPIReader(), bus: a.Bus, clock: clock.RealClock{},
			settings: settings, access: access, maxJobs: maxJobs, scans: map[types.UID]*standing{},
		})
}

func (r *reconciler) Reconcile(ctx context.Context, _ everything) (reconcile.Result, error) {
	jobs, active, err := r.existing(ctx)
	activeJobs.Set(float64(active))
	if err != nil || active >= r.maxJobs {
		return app.Result(0, err)
	}
	var wake app.Wakeup
	now := r.clock.Now()
	queues, err := r.queues(ctx, jobs, now, &wake)
	if err != nil {
		return app.Result(0, err)
	}
	secrets := credential.NewReader(r.live, r.settings.Namespace, r.access)
	for q := next(queues); q != nil && active < r.maxJobs; q = next(queues) {
		image, s := q.images[0], r.scans[q.uid]
		q.images = q.images[1:]
		switch started, err := r.start(ctx, secrets, q, image); {
		case errors.Is(err, errStale): // the news is on its way, and will queue us
			q.images = nil
		case err != nil:
			q.images = nil
			s.refused = &messages.Dispatch{Generation: q.scan.Generation, Problem: r.explain(ctx, image, err)}
			s.retryAt = now.Add(refusedRetry)
			wake.At(s.retryAt)
			// A create that timed out may yet have made a Job.
			if mayHaveHappened(err) {
				active++
			}
		case started:
			r.admitted++
			s.refused, s.turn, q.turn = nil, r.admitted, r.admitted
			q.active++
			active++
		}
	}
	return app.Result(wake.After(now), r.publishRefusals(ctx))
}

// existing returns every Job by scan, and how many are active.
func (r *reconciler) existing(ctx context.Context) (jobs map[types.UID][]held, active int, err error) {
	var list batchv1.JobList
	if err := r.client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, 0, err
	}
	jobs = map[types.UID][]held{}
	for i := range list.Items {
		job := &list.Items[i]
		if t, err := jobspec.TaskOf(job); err == nil {
			end := outcome.End(job)
			jobs[byscan.UID(job)] = append(jobs[byscan.UID(job)], held{name: job.Name, task: t, active: end == nil, failed: end != nil && end.Type == batchv1.JobFailed})
			if end == nil {
				active++
			}
		}
	}
	return jobs, active, nil
}

func (r *reconciler) queues(ctx context.Context, jobs map[types.UID][]held, now time.Time, wake *app.Wakeup) ([]*queue, error) {
	uids := r.bus.Scans()
	maps.DeleteFunc(r.scans, func(uid types.UID, _ *standing) bool {
		_, known := slices.BinarySearch(uids, uid)
		return !known
	})
	inputs, paused := make([]input, len(uids)), pauses{}
	for i, uid := range uids {
		records, err := byscan.Records(ctx, r.client, uid)
		if err != nil {
			return nil, err
		}
		inputs[i] = input{uid: uid, records: records, view: r.bus.Snapshot(uid), jobs: jobs[uid]}
		paused.note(inputs[i], now)
	}
	var queues []*queue
	for _, in := range inputs {
		if r.scans[in.uid] == nil {
			r.scans[in.uid] = &standing{}
		}
		switch s, q := r.scans[in.uid], newQueue(in, paused, now, wake); {
		case q != nil && len(q.images) == 0 && q.paused != "":
			s.refused = &messages.Dispatch{Generation: q.scan.Generation, Problem: *q.paused.problem()}
		case q == nil || len(q.images) == 0:
			s.refused = nil
		case s.refused != nil && s.refused.Generation == q.scan.Generation && now.Before(s.retryAt):
			wake.At(s.retryAt)
		default:
			q.turn = s.turn
			queues = append(queues, q)
		}
	}
	return queues, nil
}

func (r *reconciler) publishRefusals(ctx context.Context) error {
	for uid, s := range r.scans {
		if err := r.bus.PublishDispatch(ctx, uid, s.refused); err != nil {
			return err
		}
	}
	return nil
}
