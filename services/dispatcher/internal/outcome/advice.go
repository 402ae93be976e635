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
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	// defaultPause applies when a rate-limited registry sends no Retry-After.
	defaultPause = time.Minute
	maxPause     = 6 * time.Hour
)

// These limit the parts of a failure's message, in bytes.
const (
	maxCauseLength    = 620
	maxWarningsLength = 260
	maxFixLength      = 120
)

// fixes holds the advice that follows the cause in a failure's message. For the reasons that are not listed,
// the cause already says what to do.
var fixes = map[stocktake.Reason]string{
	stocktake.ReasonUnauthorized: "Give the pod, its ServiceAccount or the chart's pullSecrets.fallback " +
		"credentials that may pull it.",
	stocktake.ReasonUnsupportedPlatform: "Check the chart's defaultPlatform, " +
		"or give the workload a node selector for its architecture.",
	stocktake.ReasonNotFound:            "Correct the name, push the image again, or restart the pods on one that exists.",
	stocktake.ReasonNotPullable:         "Push it to a registry as a container image, or list it in excludeImages.",
	stocktake.ReasonRateLimited:         "The registry is paused. Credentials or a mirror raise its limit.",
	stocktake.ReasonRegistryUnavailable: "Check that pods in the release namespace can reach it.",
	stocktake.ReasonImageTooLarge:       "Raise job.resources.limits.ephemeral-storage, or the chart's jobs.scratch.",
	stocktake.ReasonCatalogUnavailable:  "It is tried again when the catalog is ready.",
	stocktake.ReasonOOMKilled:           "Raise job.maxMemory.",
	stocktake.ReasonEvicted:             "Raise job.resources.requests, or set job.priorityClassName.",
	stocktake.ReasonTimedOut:            "Raise job.timeout if the image is large or the registry slow.",
}

// setFailure marks a finished Job's message as failed. It adds the cause and its fix, and any registry pause
// or higher memory limit that the next attempt needs. message.FinishedAt must be set.
func setFailure(message *statemsg.Job, t *task.Task, failure *report.Failure) {
	cause := strings.TrimRight(redact.Text(failure.Message, maxCauseLength), ".")
	fix := cmp.Or(redact.Text(failure.Fix, maxFixLength), fixes[failure.Reason])

	switch failure.Reason {
	case stocktake.ReasonUnauthorized, stocktake.ReasonNotFound:
		if len(t.CredentialWarnings) > 0 {
			cause += "; " + redact.Text(strings.Join(t.CredentialWarnings, "; "), maxWarningsLength)
		}
	case stocktake.ReasonRegistryUnavailable:
		if failure.Permanent { // The registry was reached, and the cause says what is wrong.
			fix = ""
		}
	case stocktake.ReasonRateLimited:
		message.RateLimit = rateLimit(t, failure, message.FinishedAt)
	case stocktake.ReasonOOMKilled:
		message.NextMemoryLimit = t.NextMemoryLimit
		if t.NextMemoryLimit > 0 {
			fix = "It is tried again with " + resource.NewQuantity(t.NextMemoryLimit, resource.BinarySI).String() + "."
		}
	}

	message.Phase = statemsg.JobFailed
	message.Problem = &condition.Problem{Reason: string(failure.Reason), Message: strings.TrimSpace(cause + ". " + fix)}
}

// shortestPause overrides a shorter Retry-After, which would cause an endless series of Jobs.
var shortestPause = backoff.Exponential{First: 2 * time.Second, Max: 512 * time.Second}

// rateLimit returns the pause after a 429. A Job can only pause a registry that its image's refs name.
func rateLimit(t *task.Task, failure *report.Failure, finishedAt time.Time) *statemsg.RateLimit {
	seconds := min(max(failure.RetryAfter, 0), int64(maxPause.Seconds()))
	requested := cmp.Or(time.Duration(seconds)*time.Second, defaultPause)
	shortest := shortestPause.Delay(int(t.Attempt))

	limit := &statemsg.RateLimit{Until: finishedAt.Add(max(requested, shortest))}
	if slices.Contains(imageref.Registries(t.Image.Refs), failure.Registry) {
		limit.Registry = failure.Registry
	}
	return limit
}
