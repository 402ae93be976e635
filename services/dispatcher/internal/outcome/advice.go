package outcome

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// A registry that names no wait gets the default, and none is left alone for longer than the maximum.
const (
	defaultPause = time.Minute
	maxPause     = 6 * time.Hour
)

// cures follow a cause. The reasons that are absent have causes that say what to do.
var cures = map[stocktake.Reason]string{
	stocktake.ReasonUnauthorized:        "Give the pod, its ServiceAccount or the chart's pullSecrets.fallback a login that may pull it.",
	stocktake.ReasonNotFound:            "Correct the name, push the image again, or restart the pods on one that exists.",
	stocktake.ReasonNotPullable:         "Push it to a registry as a container image, or list it in excludeImages.",
	stocktake.ReasonRateLimited:         "The registry is paused. A login or a mirror raises its limit.",
	stocktake.ReasonRegistryUnavailable: "Check that pods in Stocktake's namespace can reach it.",
	stocktake.ReasonUnsupportedPlatform: "Check the chart's defaultPlatform, or give the workload a node selector for its architecture.",
	stocktake.ReasonImageTooLarge:       "Raise job.resources.limits.ephemeral-storage, or the chart's jobs.scratch.",
	stocktake.ReasonOOMKilled:           "Raise job.maxMemory.",
	stocktake.ReasonEvicted:             "Raise job.resources.requests, or set job.priorityClassName.",
	stocktake.ReasonTimedOut:            "Raise job.timeout if the image is large or the registry slow.",
}

// fail puts a failure in a finished Job's message, with what follows from it and what would cure it.
func fail(message *statemsg.Job, t *task.Task, failure *report.Failure) {
	parts, cure := []string{strings.TrimRight(redact.Text(failure.Message, 620), ".")}, cmp.Or(redact.Text(failure.Fix, 120), cures[failure.Reason])
	switch failure.Reason {
	case stocktake.ReasonUnauthorized, stocktake.ReasonNotFound:
		if len(t.CredentialWarnings) > 0 {
			parts = append(parts, redact.Text(strings.Join(t.CredentialWarnings, "; "), 260))
		}
	case stocktake.ReasonRegistryUnavailable:
		if failure.Permanent { // it was reached, and the cause says what is wrong
			cure = ""
		}
	case stocktake.ReasonRateLimited:
		wait := cmp.Or(time.Duration(min(max(failure.RetryAfter, 0), int64(maxPause.Seconds())))*time.Second, defaultPause)
		wait = max(wait, time.Second<<min(max(t.Attempt, 0), 9)) // or a short Retry-After would mean Jobs without end
		message.RateLimit = &statemsg.RateLimit{Until: message.FinishedAt.Add(wait)}
		if slices.Contains(imageref.Registries(t.Image.Refs), failure.Registry) {
			message.RateLimit.Registry = failure.Registry
		}
	case stocktake.ReasonOOMKilled:
		if message.NextMemoryLimit = t.NextMemoryLimit; t.NextMemoryLimit > 0 {
			cure = "It is tried again with " + resource.NewQuantity(t.NextMemoryLimit, resource.BinarySI).String() + "."
		}
	}
	message.Phase = statemsg.JobFailed
	message.Problem = &statemsg.Problem{Reason: string(failure.Reason), Message: strings.TrimSpace(strings.Join(parts, "; ") + ". " + cure)}
}
