// Package track follows each scan's Jobs: it publishes those whose result is not yet recorded,
// stops those that are stuck, and removes those that have served.
package track

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/outcome"
)

type reconciler struct {
	Limits
	client client.Client
	// live reads past the cache.
	live  client.Reader
	bus   *bus.Bus
	clock clock.PassiveClock
}

// attempt is a Job, and all that is known of it.
type attempt struct {
	job     *batchv1.Job
	task    *task.Task
	pods    []*corev1.Pod
	message *statemsg.Job
	// recorded is set once its ImageScan shows its result, and superseded once a later run has begun.
	recorded, superseded bool
	// outlived, if it is set, is halfway to its ImageScan's expiry. A Job kept longer would bring that back.
	outlived time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, uid types.UID) (reconcile.Result, error) {
	snapshot, now := r.bus.Snapshot(uid), r.clock.Now()
	attempts, err := r.gather(ctx, uid, snapshot)
	if err != nil {
		return service.Result(0, err)
	}
	var wake app.Wakeup
	if snapshot.Scan == nil && len(attempts) > 0 {
		if gone, err := r.scanIsGone(ctx, uid, attempts[0].task.Owner); err != nil {
			return service.Result(0, err)
		} else if gone {
			return service.Result(0, errors.Join(r.remove(ctx, attempts), r.bus.PublishJobs(ctx, uid, nil)))
		}
		wake.At(now.Add(30 * time.Second)) // if it goes before the watcher has seen it, no message will say so
	}

	var errs []error
	open := map[string]*statemsg.Job{}
	for _, a := range attempts {
		errs = append(errs, r.supervise(ctx, a, now, &wake))
		if !a.recorded {
			open[a.job.Name] = a.message
			r.doubt(a, now, &wake)
		}
	}
	errs = append(errs, r.remove(ctx, spent(attempts, r.History, now, &wake)))
	if err := r.bus.PublishJobs(ctx, uid, open); err == nil {
		observe(uid, attempts, snapshot.Jobs)
	} else if !errors.Is(err, bus.ErrNotSynced) { // the timeouts go on without NATS
		errs = append(errs, err)
	}
	return service.Result(wake.After(now), errors.Join(errs...))
}

// doubt has the stream read again when a result stays unrecorded, in case its message was dropped.
func (r *reconciler) doubt(a attempt, now time.Time, wake *app.Wakeup) {
	if a.message.Phase == statemsg.JobStarted {
		return
	}
	if overdue := a.message.FinishedAt.Add(patience); now.Before(overdue) {
		wake.At(overdue)
	} else {
		r.bus.RequestResync()
	}
}

func (r *reconciler) gather(ctx context.Context, uid types.UID, snapshot bus.Snapshot) ([]attempt, error) {
	var (
		jobs batchv1.JobList
		pods corev1.PodList
	)
	if err := scanindex.List(ctx, r.client, uid, &jobs); err != nil || len(jobs.Items) == 0 {
		return nil, err
	}
	records, err := scanindex.ImageScans(ctx, r.client, uid)
	if err = errors.Join(err, scanindex.List(ctx, r.client, uid, &pods)); err != nil {
		return nil, err
	}
	owned := map[types.UID][]*corev1.Pod{}
	for i := range pods.Items {
		if owner := metav1.GetControllerOfNoCopy(&pods.Items[i]); owner != nil {
			owned[owner.UID] = append(owned[owner.UID], &pods.Items[i])
		}
	}
	var attempts []attempt
	for i := range jobs.Items {
		a := attempt{job: &jobs.Items[i], pods: owned[jobs.Items[i].UID]}
		if a.task, err = jobspec.TaskOf(a.job); err != nil {
			log.FromContext(ctx).V(1).Info("Ignoring a Job that has our label but no task", "job", a.job.Name)
			continue
		}
		a.recorded = progress.HasResult(records.Status(a.task.Key), a.task.Run, a.task.Attempt)
		if record := records[a.task.Key]; record != nil && record.Spec.ExpiresAt != nil && record.Spec.OutOfScopeSince != nil {
			a.outlived = record.Spec.OutOfScopeSince.Add(record.Spec.ExpiresAt.Sub(record.Spec.OutOfScopeSince.Time) / 2)
		}
		a.superseded = snapshot.Scan != nil && a.task.Run < snapshot.Scan.Run.Number
		if err := r.read(ctx, &a, snapshot.Jobs[a.job.Name]); err != nil {
			return nil, err
		}
		attempts = append(attempts, a)
	}
	return attempts, nil
}

// read fills in the attempt's message. sent is the one on the stream, if there is one.
func (r *reconciler) read(ctx context.Context, a *attempt, sent *statemsg.Job) error {
	if sent != nil && sent.UID == string(a.job.UID) && sent.Phase != statemsg.JobStarted {
		a.message = new(*sent) // it stands even if the pod has gone since
		return nil
	}
	a.message = outcome.Read(a.job, a.task, a.pods)
	if a.recorded || a.message.SBOM != nil || outcome.End(a.job) == nil {
		return nil
	}
	// The pods' cache may be behind the Jobs'. A lost report costs a scan, so it needs proof.
	var pods corev1.PodList
	if err := r.live.List(ctx, &pods, client.InNamespace(a.job.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(a.job.UID)}); err != nil {
		return err
	}
	a.pods = nil
	for i := range pods.Items {
		a.pods = append(a.pods, &pods.Items[i])
	}
	a.message = outcome.Read(a.job, a.task, a.pods)
	return nil
}
