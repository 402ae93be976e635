package track

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

var unschedulable = corev1.PodStatus{Conditions: []corev1.PodCondition{
	{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "no node fits"},
}}

// activeAttempt returns an attempt whose Job and pods were created some time ago.
func activeAttempt(age, timeout time.Duration, statuses ...corev1.PodStatus) attempt {
	created := metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now.Add(-age))}
	a := attempt{job: &batchv1.Job{ObjectMeta: created}, task: &task.Task{}}
	a.job.Spec.ActiveDeadlineSeconds = new(int64(timeout.Seconds()))
	for _, status := range statuses {
		a.pods = append(a.pods, &corev1.Pod{ObjectMeta: created, Status: status})
		if status.Phase == corev1.PodFailed {
			a.job.Status.Failed++
		}
	}
	return a
}

func scannerIn(phase corev1.PodPhase, state corev1.ContainerState) corev1.PodStatus {
	return corev1.PodStatus{
		Phase:                 phase,
		InitContainerStatuses: []corev1.ContainerStatus{{Name: jobspec.ScanContainer, State: state}},
	}
}

func TestAJobIsStoppedOnlyWhenItIsStuck(t *testing.T) {
	const startTimeout = 5 * time.Minute
	notStarted := func(text string) *report.Failure {
		return report.Permanent(stocktake.ReasonPodNotStarted, "the Job's pod did not start in %s", text)
	}
	refused := report.Transient(stocktake.ReasonRegistryUnavailable, "connection refused")
	const retrying = "it is retrying after RegistryUnavailable: connection refused"

	running := scannerIn(corev1.PodPending, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	failed := scannerIn(corev1.PodFailed, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: report.ExitTransient,
		Message:  string(report.Report{Failure: refused}.Encode()),
	}})

	tests := []struct {
		name          string
		attempt       attempt
		superseded    bool
		imagesWaiting bool
		warningEvent  string
		want          decision
	}{{
		name:          "a running Job is left alone",
		attempt:       activeAttempt(10*time.Minute, time.Hour, running),
		imagesWaiting: true,
	}, {
		name:    "a new stall is not reported yet",
		attempt: activeAttempt(time.Second, time.Hour, unschedulable),
		want:    decision{recheckAt: now.Add(9 * time.Second)},
	}, {
		name:    "a stall is reported after the grace period",
		attempt: activeAttempt(time.Minute, time.Hour, unschedulable),
		want:    decision{waiting: "no node fits", recheckAt: now.Add(4 * time.Minute)},
	}, {
		name:    "a pod that never starts fails with its cause",
		attempt: activeAttempt(startTimeout, time.Hour, unschedulable),
		want:    decision{waiting: "no node fits", stopWith: notStarted("5m0s: no node fits")},
	}, {
		name:    "a Job with a short timeout is stopped before its deadline erases the cause",
		attempt: activeAttempt(3*time.Second, 5*time.Second, unschedulable),
		want:    decision{waiting: "no node fits", stopWith: notStarted("3s: no node fits")},
	}, {
		name:       "a stalled Job does not delay a later run",
		attempt:    activeAttempt(time.Minute, time.Hour, unschedulable),
		superseded: true,
		want:       decision{waiting: "no node fits", stopWith: notStarted("1m0s: no node fits")},
	}, {
		name:         "a Job whose pod is rejected fails with the cause from its Events",
		attempt:      activeAttempt(startTimeout, time.Hour),
		warningEvent: "exceeded quota: pods",
		want: decision{
			waiting:   "exceeded quota: pods",
			stopWith:  notStarted("5m0s: exceeded quota: pods"),
			recheckAt: now.Add(gracePeriod),
		},
	}, {
		name:          "a Job that has failed once keeps its slot",
		attempt:       activeAttempt(time.Minute, time.Hour, failed),
		imagesWaiting: true,
		want:          decision{waiting: retrying},
	}, {
		name:    "a Job that keeps failing keeps its slot while no image is waiting",
		attempt: activeAttempt(time.Minute, time.Hour, failed, failed),
		want:    decision{waiting: retrying, recheckAt: now.Add(time.Second)},
	}, {
		name:          "a Job that keeps failing gives its slot to a waiting image",
		attempt:       activeAttempt(time.Minute, time.Hour, failed, failed),
		imagesWaiting: true,
		want:          decision{waiting: retrying, stopWith: refused},
	}, {
		name:          "a Job is not stopped in the middle of a retry",
		attempt:       activeAttempt(time.Minute, time.Hour, running, failed, failed),
		imagesWaiting: true,
		want:          decision{waiting: retrying},
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			check := stuckCheck{
				now:           now,
				startTimeout:  startTimeout,
				imagesWaiting: tt.imagesWaiting,
				lastWarning:   func(types.UID) string { return tt.warningEvent },
			}
			tt.attempt.superseded = tt.superseded
			if diff := cmp.Diff(tt.want, check.decide(tt.attempt), cmp.AllowUnexported(decision{})); diff != "" {
				t.Errorf("decision (-want +got):\n%s", diff)
			}
		})
	}
}

func TestALongUploadToTheBuiltInStoreNamesTheCatalog(t *testing.T) {
	running := &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(now.Add(-time.Minute))}
	upload := corev1.ContainerStatus{Name: jobspec.UploadContainer, State: corev1.ContainerState{Running: running}}
	a := activeAttempt(time.Minute, time.Hour, corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{upload}})

	for outputType, want := range map[kusari.OutputType]bool{kusari.OutputCatalog: true, kusari.OutputS3: false} {
		a.task.Output.Type = outputType
		got := stuckCheck{now: now}.decide(a)
		if strings.Contains(got.waiting, "catalog") != want || got.stopWith != nil {
			t.Errorf("for %s the decision is %+v", outputType, got)
		}
	}
}
