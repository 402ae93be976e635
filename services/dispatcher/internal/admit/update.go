package admit

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/outcome"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/queue"
)

var errJobCacheBehind = errors.New("the informer cache does not have every Job yet")

// markChanged makes the next reconcile read the scan again. It returns the key to enqueue.
func (r *reconciler) markChanged(uid types.UID) request {
	if uid != "" {
		r.changed.Store(uid, nil)
	}
	return request{}
}

// checkJobCache fails until the informer cache has every Job that the API server has. The cache of a new
// leader can be far behind, and a missing Job would not count against the limits.
func (r *reconciler) checkJobCache(ctx context.Context) error {
	if r.jobCacheCurrent {
		return nil
	}

	jobs := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "JobList"}}
	err := r.apiReader.List(ctx, &jobs, client.InNamespace(r.namespace), client.HasLabels{stocktake.ScanUIDLabel})
	if err != nil {
		return err
	}

	for i := range jobs.Items {
		job := &jobs.Items[i]
		var cached batchv1.Job
		if err := r.client.Get(ctx, client.ObjectKeyFromObject(job), &cached); err != nil || cached.UID != job.UID {
			return errors.Join(errJobCacheBehind, client.IgnoreNotFound(err))
		}
		r.markChanged(scanindex.UID(&cached))
	}
	r.jobCacheCurrent = true
	return nil
}

// updateQueue reads the scans that have changed, or whose backoff or pause has ended, into the queue.
func (r *reconciler) updateQueue(ctx context.Context, now time.Time) error {
	for _, uid := range r.queue.Expired(now) {
		r.markChanged(uid)
	}

	for key := range r.changed.Range {
		uid := key.(types.UID)
		// Clear the mark before reading, so that a change during the read is not lost.
		r.changed.Delete(uid)
		input, err := r.readScan(ctx, uid)
		if err != nil {
			r.markChanged(uid)
			return err
		}
		r.queue.Update(input, now)
		// The change may have been to the blocked reason on the stream.
		delete(r.published, uid)
	}
	return nil
}

func (r *reconciler) readScan(ctx context.Context, uid types.UID) (queue.Input, error) {
	var jobs batchv1.JobList
	if err := scanindex.List(ctx, r.client, uid, &jobs); err != nil {
		return queue.Input{}, err
	}
	imageScans, err := scanindex.ImageScans(ctx, r.client, uid)
	if err != nil {
		return queue.Input{}, err
	}

	snapshot := r.bus.Snapshot(uid)
	return queue.Input{
		UID:            uid,
		Cluster:        r.cluster,
		CatalogProblem: r.catalog.Problem,
		Scan:           snapshot.Scan,
		Images:         snapshot.Images,
		ImagesComplete: snapshot.Complete(),
		JobMessages:    snapshot.Jobs,
		ImageScans:     imageScans,
		Jobs:           jobStates(jobs.Items),
	}, nil
}

// jobStates skips any Job that has no task, since the dispatcher did not create it.
func jobStates(jobs []batchv1.Job) []queue.Job {
	var states []queue.Job
	for i := range jobs {
		job := &jobs[i]
		jobTask, err := jobspec.TaskOf(job)
		if err != nil {
			continue
		}
		terminal := outcome.TerminalCondition(job)
		states = append(states, queue.Job{
			Name:   job.Name,
			Task:   jobTask,
			Active: terminal == nil,
			Failed: terminal != nil && terminal.Type == batchv1.JobFailed,
		})
	}
	return states
}
