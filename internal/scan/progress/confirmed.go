package progress

import (
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// ConfirmedAt returns when an image's SBOM, which must exist, was last known to be current: when it was stored, or
// when a run kept it. lastSuccess is when the latest successful run ended, or the zero time.
func ConfirmedAt(run Run, imageScan *stocktake.ImageScan, lastSuccess time.Time) time.Time {
	confirmedAt := imageScan.Status.SBOM.CompletedAt.Time
	if !run.IfChanged {
		return confirmedAt
	}
	if imageScan.Spec.InScopeSince.Time.Before(lastSuccess) && lastSuccess.After(confirmedAt) {
		confirmedAt = lastSuccess
	}
	keptByRun := StateOf(run, statemsg.ImageFromSpec(&imageScan.Spec), imageScan.Status) == Done
	if keptByRun && run.StartedAt.After(confirmedAt) {
		confirmedAt = run.StartedAt
	}
	return confirmedAt
}
