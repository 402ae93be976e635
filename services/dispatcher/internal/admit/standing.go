package admit

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/outcome"
)

// standing is what admission keeps of a scan between passes. Losing it costs only a turn.
type standing struct {
	// These hold until the scan changes, or until wake.
	queue  *queue
	active int
	pauses pauses
	wake   app.Wakeup

	turn uint64
	// refused says why its last Job could not be created, and retryAt when to try again.
	refused               *statemsg.DispatchStatus
	refusedSince, retryAt time.Time
	// gone is set when the stream has no such scan. sent is set while the stream is known to hold said.
	gone, sent bool
	said       statemsg.DispatchStatus
}

// refresh reads again the scans that have changed, and those whose time has come.
func (r *reconciler) refresh(ctx context.Context, now time.Time) error {
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	for uid, s := range r.scans {
		if at := s.wake.Next(); !at.IsZero() && !now.Before(at) {
			r.touch(uid)
		}
	}
	for key := range r.changed.Range {
		r.changed.Delete(key)
		if err := r.read(ctx, key.(types.UID), now); err != nil {
			r.changed.Store(key, nil)
			return err
		}
	}
	return nil
}

// catchUp fails until the cache has every Job that the API server has. A standby's may be well behind.
func (r *reconciler) catchUp(ctx context.Context) error {
	if r.caughtUp {
		return nil
	}
	jobs := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "JobList"}}
	if err := r.live.List(ctx, &jobs, client.InNamespace(r.settings.Namespace), client.HasLabels{stocktake.ScanUIDLabel}); err != nil {
		return err
	}
	for i := range jobs.Items {
		var cached batchv1.Job
		if err := r.client.Get(ctx, client.ObjectKeyFromObject(&jobs.Items[i]), &cached); err != nil || cached.UID != jobs.Items[i].UID {
			return errors.Join(errors.New("the cache has yet to see every Job"), client.IgnoreNotFound(err))
		}
		r.touch(scanindex.UID(&cached))
	}
	r.caughtUp = true
	return nil
}

func (r *reconciler) read(ctx context.Context, uid types.UID, now time.Time) error {
	var jobs batchv1.JobList
	if err := scanindex.List(ctx, r.client, uid, &jobs); err != nil {
		return err
	}
	records, err := scanindex.ImageScans(ctx, r.client, uid)
	if err != nil {
		return err
	}
	if r.scans[uid] == nil {
		r.scans[uid] = &standing{}
	}
	s, in := r.scans[uid], input{uid: uid, records: records, view: r.bus.Snapshot(uid)}
	s.active, s.pauses, s.wake, s.gone, s.sent = 0, pauses{}, app.Wakeup{}, in.view.Scan == nil, false
	for i := range jobs.Items {
		if t, err := jobspec.TaskOf(&jobs.Items[i]); err == nil {
			end := outcome.End(&jobs.Items[i])
			in.jobs = append(in.jobs, held{name: jobs.Items[i].Name, task: t, active: end == nil, failed: end != nil && end.Type == batchv1.JobFailed})
			if end == nil {
				s.active++
			}
		}
	}
	s.pauses.note(in, now)
	s.queue = newQueue(in, now, &s.wake)
	if s.queue == nil || len(s.queue.images) == 0 || s.refused != nil && s.refused.Generation != s.queue.scan.Generation {
		s.refused = nil
	} else if s.refused != nil && now.Before(s.retryAt) {
		s.wake.At(s.retryAt)
	}
	return nil
}

// report publishes why a scan can start no Job, if that has changed, and forgets one that has gone.
func (r *reconciler) report(ctx context.Context, uid types.UID, s *standing) error {
	blocked := s.refused
	if q := s.queue; blocked == nil && q != nil && len(q.images) == 0 && q.paused != "" {
		blocked = &statemsg.DispatchStatus{Generation: q.scan.Generation, Problem: *q.paused.problem()}
	}
	if say := ptr.Deref(blocked, statemsg.DispatchStatus{}); !s.sent || say != s.said {
		if err := r.bus.PublishDispatchStatus(ctx, uid, blocked); err != nil {
			return err
		}
		s.sent, s.said = true, say
	}
	if s.gone && s.active == 0 && len(s.pauses) == 0 {
		delete(r.scans, uid)
	}
	return nil
}
