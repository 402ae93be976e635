package track

import (
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

func TestSpent(t *testing.T) {
	now := time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
	finished := func(name string, age time.Duration, edit func(*attempt)) attempt {
		a := attempt{
			job:  &batchv1.Job{Status: batchv1.JobStatus{Conditions: []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}}},
			task: &task.Task{}, recorded: true, message: &statemsg.Job{Phase: statemsg.JobSucceeded, SBOM: &statemsg.SBOM{}, FinishedAt: now.Add(-age)},
		}
		a.job.Name = name
		edit(&a)
		return a
	}
	var got []string
	for _, a := range spent([]attempt{
		finished("newest", 0, func(*attempt) {}),
		finished("over the history", time.Minute, func(*attempt) {}),
		finished("superseded", 0, func(a *attempt) { a.superseded = true }),
		finished("a day old", 24*time.Hour, func(*attempt) {}),
		finished("unrecorded", 48*time.Hour, func(a *attempt) { a.recorded, a.superseded = false, true }),
		finished("running", time.Hour, func(a *attempt) {
			a.job.Status, a.message, a.superseded = batchv1.JobStatus{}, &statemsg.Job{Phase: statemsg.JobStarted}, true
		}),
		finished("about to complete", 0, func(a *attempt) { a.job.Status = batchv1.JobStatus{} }),
		finished("kept alive by a sidecar", time.Minute, func(a *attempt) { a.job.Status = batchv1.JobStatus{} }),
	}, 1, now, new(app.Wakeup)) {
		got = append(got, a.job.Name)
	}
	if want := []string{"superseded", "a day old", "kept alive by a sidecar", "over the history"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
