package track

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

var now = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)

// succeeded returns a recorded attempt whose Job completed some time ago.
func succeeded(name string, age time.Duration, edits ...func(*attempt)) attempt {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}}
	job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}
	a := attempt{
		job:      job,
		task:     &task.Task{},
		message:  &statemsg.Job{Phase: statemsg.JobSucceeded, SBOM: &statemsg.SBOM{}, FinishedAt: now.Add(-age)},
		recorded: true,
	}
	for _, edit := range edits {
		edit(&a)
	}
	return a
}

func TestOnlyRecordedJobsThatAreNoLongerNeededAreDeleted(t *testing.T) {
	superseded := func(a *attempt) { a.superseded = true }
	unrecorded := func(a *attempt) { a.recorded = false }
	stillActive := func(a *attempt) { a.job.Status = batchv1.JobStatus{} }
	noResult := func(a *attempt) { a.message = &statemsg.Job{Phase: statemsg.JobStarted} }

	tests := []struct {
		name     string
		attempts []attempt
		want     []string
		wantWake time.Time
	}{{
		name:     "the oldest Jobs beyond the history limit are deleted",
		attempts: []attempt{succeeded("older", time.Minute), succeeded("newest", 0), succeeded("oldest", time.Hour)},
		want:     []string{"older", "oldest"},
		wantWake: now.Add(23 * time.Hour),
	}, {
		name:     "a superseded Job is deleted, and does not count as history",
		attempts: []attempt{succeeded("superseded", 0, superseded), succeeded("current", time.Hour)},
		want:     []string{"superseded"},
		wantWake: now.Add(23 * time.Hour),
	}, {
		name:     "a Job is deleted after a day",
		attempts: []attempt{succeeded("job", 24*time.Hour)},
		want:     []string{"job"},
	}, {
		name:     "a Job is deleted before its ImageScan expires",
		attempts: []attempt{succeeded("job", time.Minute, func(a *attempt) { a.deleteBy = now })},
		want:     []string{"job"},
	}, {
		name:     "an unrecorded Job is kept",
		attempts: []attempt{succeeded("job", 48*time.Hour, unrecorded, superseded)},
	}, {
		name:     "a superseded Job that is running is allowed to finish",
		attempts: []attempt{succeeded("job", time.Hour, stillActive, noResult, superseded)},
	}, {
		name:     "a Job that is about to complete is kept, and does not count as history",
		attempts: []attempt{succeeded("job", 0, stillActive), succeeded("finished", time.Minute)},
		wantWake: now.Add(gracePeriod),
	}, {
		name:     "a Job that a sidecar keeps active after the upload is deleted",
		attempts: []attempt{succeeded("job", time.Minute, stillActive)},
		want:     []string{"job"},
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			const history = 1
			var wake app.Wakeup
			var got []string
			for _, a := range jobsToDelete(tt.attempts, history, now, &wake) {
				got = append(got, a.job.Name)
			}

			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("deleted Jobs (-want +got):\n%s", diff)
			}
			if !wake.Next().Equal(tt.wantWake) {
				t.Errorf("requeues at %s, want %s", wake.Next(), tt.wantWake)
			}
		})
	}
}
