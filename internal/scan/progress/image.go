// Package progress holds the rules for whether an image is pending, done or failed in a run, and for a
// scan's Ready condition. It does no I/O and reads no clock.
//
// Its inputs are the watcher's Image messages, the dispatcher's Job messages and the stored ImageScans. The
// dispatcher asks a Selector which Job an image needs. The aggregator calls ApplyJob to write a Job's
// result to an ImageScan, and Summarize to write the NamespaceScan's status. Because both services use these
// rules, they agree on when a run is over.
package progress

import (
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// State is an image's result in one run.
type State int

// The states of an image. A failed image stays Failed while it is retried.
const (
	Pending State = iota
	Done
	Failed
)

// maxOutOfScopeFailures is the failure count at which an image that has left the scope is no longer retried.
const maxOutOfScopeFailures = 3

// ImageScans holds a scan's ImageScans by image key.
type ImageScans map[string]*stocktake.ImageScan

// ByKey indexes a list's items by image key. The result points into the list.
func ByKey(list *stocktake.ImageScanList) ImageScans {
	imageScans := make(ImageScans, len(list.Items))
	for i := range list.Items {
		imageScans[list.Items[i].Spec.Key] = &list.Items[i]
	}
	return imageScans
}

// Status returns the status of an image's ImageScan, or an empty status if the image has none.
func (s ImageScans) Status(key string) stocktake.ImageScanStatus {
	if imageScan := s[key]; imageScan != nil {
		return imageScan.Status
	}
	return stocktake.ImageScanStatus{}
}

// StateOf returns an image's state in a run. In an output with ref paths, an SBOM counts only if it was stored for
// all the image's refs.
func StateOf(run Run, image *statemsg.Image, status stocktake.ImageScanStatus) State {
	sbom := status.SBOM
	hasSBOM := sbom != nil && status.TagMovedTo == "" && (run.builtIn() || containsAll(sbom.Refs, image.Refs))
	if hasSBOM && run.confirmed(sbom) {
		return Done
	}

	failedInThisRun := status.Run == run.Number && status.Reason != ""
	if image.Problem != nil || failedInThisRun {
		return Failed
	}

	// A tag may have moved, so it needs a Job in every run. The catalog itself verifies the built-in store.
	needsJob := image.Digest == "" || (run.Checks && !run.builtIn())
	if hasSBOM && !needsJob && status.Reason == "" && run.canKeep(sbom) {
		return Done
	}
	return Pending
}

func containsAll(list, items []string) bool {
	for _, item := range items {
		if !slices.Contains(list, item) {
			return false
		}
	}
	return true
}

// Due reports whether an image needs another scan or check in this run, and the earliest time for that Job.
func Due(run Run, image *statemsg.Image, status stocktake.ImageScanStatus) (notBefore time.Time, due bool) {
	runIsStale := status.Run > run.Number
	if image.Problem != nil || runIsStale {
		return time.Time{}, false
	}
	if !image.InScope() && !NeedsFirstScan(status) && !wasDueBeforeLeaving(run, image, status) {
		return time.Time{}, false
	}

	state := StateOf(run, image, status)
	// A pending image waits only after repeated deferrals.
	deferred := state == Pending && status.Run == run.Number && status.Deferrals > 0
	if (state == Failed || deferred) && status.NextRetryAt != nil {
		return status.NextRetryAt.Time, true
	}
	return time.Time{}, state != Done
}

// NeedsFirstScan reports whether an image has no SBOM and could still get one. Such an image is scanned even
// after its pods have gone.
func NeedsFirstScan(status stocktake.ImageScanStatus) bool {
	return status.SBOM == nil && retryable(status)
}

// wasDueBeforeLeaving reports whether an out-of-scope image was still running when a Job became due for it,
// either because this run started or because its backoff ended.
func wasDueBeforeLeaving(run Run, image *statemsg.Image, status stocktake.ImageScanStatus) bool {
	ranInThisRun := image.GoneSince.After(run.StartedAt)
	ranAfterBackoff := status.Reason != "" && status.NextRetryAt != nil && image.GoneSince.After(status.NextRetryAt.Time)
	return (ranInThisRun && retryable(status)) || ranAfterBackoff
}

// retryable reports whether an out-of-scope image is worth another attempt.
func retryable(status stocktake.ImageScanStatus) bool {
	switch status.Reason {
	case stocktake.ReasonUnauthorized, stocktake.ReasonNotFound, stocktake.ReasonNotPullable,
		stocktake.ReasonUnsupportedPlatform, stocktake.ReasonImageTooLarge, stocktake.ReasonOOMKilled:
		return false
	default:
		return status.Failures < maxOutOfScopeFailures
	}
}

// NextAttempt returns the attempt number for an image's next Job. Each run starts at 1.
func NextAttempt(run Run, status stocktake.ImageScanStatus) int32 {
	if status.Run != run.Number {
		return 1
	}
	return status.Attempts + status.Deferrals + 1
}

// HasResult reports whether a status already holds the result of an attempt, or of a later attempt.
func HasResult(status stocktake.ImageScanStatus, run int64, attempt int32) bool {
	if status.Run != run {
		return status.Run > run
	}
	return status.Attempts+status.Deferrals >= attempt
}
