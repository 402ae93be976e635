// Package progress is the one place that says whether an image is due, done or failed, and what
// Ready is. It does no I/O and reads no clock.
package progress

import (
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// State is an image's result in one run.
type State int

// The states. A failed image stays Failed while it is retried.
const (
	Pending State = iota
	Done
	Failed
)

// ImageScans holds a scan's ImageScans by key.
type ImageScans map[string]*stocktake.ImageScan

// ByKey returns the records of a list.
func ByKey(list *stocktake.ImageScanList) ImageScans {
	records := make(ImageScans, len(list.Items))
	for i := range list.Items {
		records[list.Items[i].Spec.Key] = &list.Items[i]
	}
	return records
}

// Status returns what is recorded of a key, which is nothing if it has no record.
func (r ImageScans) Status(key string) stocktake.ImageScanStatus {
	if record := r[key]; record != nil {
		return record.Status
	}
	return stocktake.ImageScanStatus{}
}

// RunOf returns the run that a status records.
func RunOf(status *kusari.NamespaceScanStatus) statemsg.Run {
	recorded := status.Run
	if recorded == nil {
		return statemsg.Run{}
	}
	run := statemsg.Run{Number: recorded.Number, Cause: recorded.Cause, ConfigHash: recorded.ConfigHash, Scanner: recorded.Scanner, RequestedAt: recorded.RequestedAt}
	if recorded.StartedAt != nil {
		run.StartedAt = recorded.StartedAt.UTC()
	}
	if recorded.FinishedAt != nil {
		run.FinishedAt = recorded.FinishedAt.UTC()
	}
	if recorded.Succeeded && status.LastScanCompletedAt != nil {
		run.SucceededAt = status.LastScanCompletedAt.UTC()
	}
	return run
}

// Run is a run, and the policy that it is judged by.
type Run struct {
	statemsg.Run
	// IfChanged is set when a digest's SBOM from an earlier run will do.
	IfChanged bool
}

// StateOf gives an image's state. An SBOM counts only if it was also stored for each of the refs.
func StateOf(run Run, image *statemsg.Image, status stocktake.ImageScanStatus) State {
	stored := status.SBOM != nil && covers(status.SBOM.Refs, image.Refs)
	switch {
	case stored && status.SBOM.Run == run.Number:
		return Done
	case image.Problem != nil, status.Run == run.Number && status.Reason != "":
		return Failed
	// A tag has to be looked up to know that it has not moved.
	case stored && image.Digest != "" && status.Reason == "" && run.reuses(status.SBOM):
		return Done
	}
	return Pending
}

// reuses reports whether an SBOM from an earlier run will do. A requested run scans everything.
func (r Run) reuses(sbom *stocktake.SBOM) bool {
	return r.IfChanged && r.Cause != kusari.CauseRequested && sbom.ConfigHash == r.ConfigHash && sbom.Scanner == r.Scanner
}

func covers(stored, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(ref string) bool { return !slices.Contains(stored, ref) })
}

// Due reports whether an image needs another Job in this run, and not before when.
func Due(run Run, image *statemsg.Image, status stocktake.ImageScanStatus) (notBefore time.Time, due bool) {
	if image.Problem != nil || status.Run > run.Number || !image.InScope() && !NeedsFirstScan(status) && !missed(run, image, status) {
		return time.Time{}, false
	}
	state := StateOf(run, image, status)
	if state == Failed && status.NextRetryAt != nil {
		return status.NextRetryAt.Time, true
	}
	return time.Time{}, state != Done
}

// lastChances bounds the failures of an image that has left the scope.
const lastChances = 3

// NeedsFirstScan reports whether an image is still scanned after its pods have gone: it has never had an
// SBOM, and nothing says that it cannot.
func NeedsFirstScan(status stocktake.ImageScanStatus) bool {
	return status.SBOM == nil && retryable(status)
}

// missed reports whether an image that has gone was due while it ran: in this run, or after its backoff.
func missed(run Run, image *statemsg.Image, status stocktake.ImageScanStatus) bool {
	return image.GoneSince.After(run.StartedAt) && retryable(status) || status.NextRetryAt != nil && image.GoneSince.After(status.NextRetryAt.Time)
}

func retryable(status stocktake.ImageScanStatus) bool {
	return status.Failures < lastChances && !slices.Contains([]stocktake.Reason{
		stocktake.ReasonUnauthorized, stocktake.ReasonNotFound, stocktake.ReasonNotPullable,
		stocktake.ReasonUnsupportedPlatform, stocktake.ReasonImageTooLarge, stocktake.ReasonOOMKilled,
	}, status.Reason)
}

// NextAttempt numbers an image's next Job.
func NextAttempt(run Run, status stocktake.ImageScanStatus) int32 {
	if status.Run != run.Number {
		return 1
	}
	return status.Attempts + status.Deferrals + 1
}

// HasResult reports whether a status shows the result of an attempt, or of a later one.
func HasResult(status stocktake.ImageScanStatus, run int64, attempt int32) bool {
	return status.Run > run || status.Run == run && status.Attempts+status.Deferrals >= attempt
}
