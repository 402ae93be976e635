package track

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/outcome"
)

// patience is how long a healthy pod may take between containers, or to end after its last.
const patience = 10 * time.Second

// supervise says in an active Job's message what holds it up, and stops it once that has lasted.
func (r *reconciler) supervise(ctx context.Context, a attempt, now time.Time, wake *app.Wakeup) error {
	if a.message.Phase != statemsg.JobStarted {
		return nil
	}
	last := outcome.LastFailure(a.pods)
	stall := outcome.Stalled(a.job, a.pods)
	if stall == nil {
		return r.superviseRetry(ctx, a, last, now, wake)
	}
	// The Job's own deadline would delete the pod, and the cause with it.
	lastChance := a.job.CreationTimestamp.Add(outcome.Timeout(a.job) - 2*time.Second)
	if noticed := schedule.Earliest(stall.Since.Add(min(patience, r.StartTimeout)), lastChance); now.Before(noticed) {
		wake.At(noticed)
		return nil
	}
	if stall.AfterUpload && last != nil {
		return r.stop(ctx, a, last, now)
	}
	if stall.Cause == "" {
		stall.Cause = r.lastWarning(ctx, a, stall)
		wake.At(now.Add(patience)) // Events are not watched
	}
	a.message.Waiting = redact.Text(stall.Cause, 500)
	deadline := stall.Since.Add(r.StartTimeout)
	if stall.Cause != "" {
		deadline = schedule.Earliest(deadline, lastChance)
	}
	// A later run may have mended the cause, and should not wait for a pod that has done nothing.
	if now.Before(deadline) && (!a.superseded || stall.Cause == "") {
		wake.At(deadline)
		return nil
	}
	cause := cmp.Or(stall.Cause, "Kubernetes gave no cause")
	return r.stop(ctx, a, report.Permanent(stocktake.ReasonPodNotStarted, "the Job's pod did not start in %s: %s", now.Sub(stall.Since).Round(time.Second), cause), now)
}

// superviseRetry ends a Job that keeps failing, if others wait for the slot that it holds through its
// backoff. Otherwise one dead registry would fill the cap for ten minutes at a time.
func (r *reconciler) superviseRetry(ctx context.Context, a attempt, last *report.Failure, now time.Time, wake *app.Wakeup) error {
	if last == nil {
		return nil
	}
	a.message.Waiting = redact.Text(fmt.Sprintf("it is retrying after %s: %s", last.Reason, last.Message), 900)
	if a.job.Status.Failed < 2 || slices.ContainsFunc(a.pods, func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodFailed }) {
		return nil
	}
	if !r.Crowded() {
		wake.At(now.Add(time.Second))
		return nil
	}
	return r.stop(ctx, a, last, now)
}

// lastWarning finds the causes that only Events give, such as a quota or a missing Secret.
func (r *reconciler) lastWarning(ctx context.Context, a attempt, stall *outcome.Stall) string {
	var events corev1.EventList
	filter := client.MatchingFields{"involvedObject.uid": string(stall.Subject), "type": corev1.EventTypeWarning}
	if err := r.live.List(ctx, &events, client.InNamespace(a.job.Namespace), filter); err != nil {
		log.FromContext(ctx).Error(err, "Could not read the Events of a stalled Job", "job", a.job.Name)
	}
	if len(events.Items) == 0 {
		return ""
	}
	return slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).Message
}

// stop keeps the cause on the Job, and has the Job controller end it.
func (r *reconciler) stop(ctx context.Context, a attempt, cause *report.Failure, now time.Time) error {
	cause.Message = redact.Text(cause.Message, report.MaxSize)
	verdict, err := json.Marshal(outcome.Verdict{Failure: *cause, At: now})
	if err != nil {
		return err
	}
	job := a.job.DeepCopy()
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, outcome.VerdictAnnotation, string(verdict))
	job.Spec.ActiveDeadlineSeconds = new(int64(1))
	log.FromContext(ctx).Info("Stopping a Job", "job", job.Name, "reason", cause.Reason, "cause", cause.Message)
	return client.IgnoreNotFound(r.client.Patch(ctx, job, client.MergeFromWithOptions(a.job, client.MergeFromWithOptimisticLock{})))
}
