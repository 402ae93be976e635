package track

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/outcome"
)

const (
	// deadlineMargin is how long before its activeDeadlineSeconds a stalled Job is stopped.
	deadlineMargin = 2 * time.Second
	// failuresBeforeYielding is how many of a Job's pods must fail before it gives its slot to a waiting image.
	failuresBeforeYielding = 2

	// These limit the Waiting field of a Job's message, in bytes.
	maxStallMessageLength = 500
	maxRetryMessageLength = 900
)

// stuckCheck decides whether an active Job is stuck.
type stuckCheck struct {
	now           time.Time
	startTimeout  time.Duration
	imagesWaiting bool
	// lastWarning returns the message of an object's latest Warning Event, or "".
	lastWarning func(involvedObject types.UID) string
}

// decision is the result of a stuckCheck. Its zero value means that the Job is making progress.
type decision struct {
	// waiting says what delays the Job, for the scan's status.
	waiting string
	// stopWith is set if the Job must be stopped, and becomes the Job's failure.
	stopWith  *report.Failure
	recheckAt time.Time
}

// stopStuckJobs notes in each active Job's message what delays the Job, and stops the Jobs that are stuck.
func (r *reconciler) stopStuckJobs(ctx context.Context, attempts []attempt, now time.Time, wake *app.Wakeup) error {
	var errs []error
	for _, a := range attempts {
		if a.hasResult() {
			continue
		}
		check := stuckCheck{
			now:           now,
			startTimeout:  r.options.StartTimeout,
			imagesWaiting: r.options.ImagesWaiting(),
			lastWarning:   func(uid types.UID) string { return r.lastWarning(ctx, a.job, uid) },
		}
		result := check.decide(a)

		a.message.Waiting = result.waiting
		wake.At(result.recheckAt)
		if result.stopWith != nil {
			errs = append(errs, r.stopJob(ctx, a.job, result.stopWith, now))
		}
	}
	return errors.Join(errs...)
}

func (c stuckCheck) decide(a attempt) decision {
	lastFailure := outcome.LastFailure(a.pods)
	if stall := outcome.Stalled(a.job, a.pods); stall != nil {
		return c.decideStalled(a, *stall, lastFailure)
	}
	if lastFailure != nil {
		return c.decideRetrying(a, lastFailure)
	}
	return c.decideUploading(a)
}

// decideUploading explains a long upload to the built-in store, which the Job retries while the catalog is down.
func (c stuckCheck) decideUploading(a attempt) decision {
	since := outcome.UploadingSince(a.pods)
	if since.IsZero() || a.task.Output.Type != kusari.OutputCatalog {
		return decision{}
	}
	if reportAt := since.Add(gracePeriod); c.now.Before(reportAt) {
		return decision{recheckAt: reportAt}
	}
	return decision{waiting: "it is waiting for the catalog, which may be down, full or out of the Job's reach"}
}

// decideStalled stops a Job that has run no container for startTimeout.
func (c stuckCheck) decideStalled(a attempt, stall outcome.Stall, lastFailure *report.Failure) decision {
	// At the Job's deadline Kubernetes deletes the pod, whose status has the cause. So act just before it.
	beforeJobDeadline := a.job.CreationTimestamp.Add(outcome.Timeout(a.job) - deadlineMargin)

	reportAt := schedule.Earliest(stall.Since.Add(min(gracePeriod, c.startTimeout)), beforeJobDeadline)
	if c.now.Before(reportAt) {
		return decision{recheckAt: reportAt}
	}
	if stall.AfterUpload && lastFailure != nil {
		return decision{stopWith: lastFailure}
	}

	var result decision
	cause := stall.Cause
	if cause == "" {
		cause = c.lastWarning(stall.InvolvedObject)
		result.recheckAt = c.now.Add(gracePeriod) // Events are not watched, so they are polled.
	}
	result.waiting = redact.Text(cause, maxStallMessageLength)

	stopAt := stall.Since.Add(c.startTimeout)
	if cause != "" {
		stopAt = schedule.Earliest(stopAt, beforeJobDeadline)
	}
	// A later run may have fixed the cause, and should not wait for a pod that has done nothing.
	blocksLaterRun := a.superseded && cause != ""
	if c.now.Before(stopAt) && !blocksLaterRun {
		result.recheckAt = schedule.Earliest(result.recheckAt, stopAt)
		return result
	}

	result.stopWith = report.Permanent(stocktake.ReasonPodNotStarted, "the Job's pod did not start in %s: %s",
		c.now.Sub(stall.Since).Round(time.Second), cmp.Or(cause, "Kubernetes gave no cause"))
	return result
}

// decideRetrying stops a Job that keeps failing, if other images wait for the slot that it holds during
// its backoff. Otherwise one unreachable registry could occupy every slot for ten minutes at a time.
func (c stuckCheck) decideRetrying(a attempt, lastFailure *report.Failure) decision {
	waiting := fmt.Sprintf("it is retrying after %s: %s", lastFailure.Reason, lastFailure.Message)
	result := decision{waiting: redact.Text(waiting, maxRetryMessageLength)}

	retryUnderway := slices.ContainsFunc(a.pods, func(pod *corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodFailed
	})
	if a.job.Status.Failed < failuresBeforeYielding || retryUnderway {
		return result
	}

	if c.imagesWaiting {
		result.stopWith = lastFailure
	} else {
		result.recheckAt = c.now.Add(time.Second) // No event signals that an image has started to wait.
	}
	return result
}

// lastWarning finds the causes that appear only in Events, such as a full quota or a missing Secret.
func (r *reconciler) lastWarning(ctx context.Context, job *batchv1.Job, involvedObject types.UID) string {
	var events corev1.EventList
	filter := client.MatchingFields{"involvedObject.uid": string(involvedObject), "type": corev1.EventTypeWarning}
	if err := r.apiReader.List(ctx, &events, client.InNamespace(job.Namespace), filter); err != nil {
		log.FromContext(ctx).Error(err, "Could not read the Events of a stalled Job", "job", job.Name)
	}
	if len(events.Items) == 0 {
		return ""
	}
	latest := slices.MaxFunc(events.Items, func(a, b corev1.Event) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	return latest.Message
}

// stopJob saves the cause in an annotation, and shortens the deadline so that the Job controller ends the Job.
func (r *reconciler) stopJob(ctx context.Context, job *batchv1.Job, cause *report.Failure, now time.Time) error {
	reason := outcome.StopReason{Failure: *cause, At: now}
	reason.Message = redact.Text(reason.Message, report.MaxSize)
	encoded, err := json.Marshal(reason)
	if err != nil {
		return err
	}

	stopped := job.DeepCopy()
	metav1.SetMetaDataAnnotation(&stopped.ObjectMeta, outcome.StopReasonAnnotation, string(encoded))
	stopped.Spec.ActiveDeadlineSeconds = new(int64(1))

	log.FromContext(ctx).Info("Stopping a Job", "job", job.Name, "reason", reason.Reason, "cause", reason.Message)
	patch := client.MergeFromWithOptions(job, client.MergeFromWithOptimisticLock{})
	return client.IgnoreNotFound(r.client.Patch(ctx, stopped, patch))
}
