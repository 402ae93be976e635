package progress

import (
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// applyCheck records what a check found.
func applyCheck(status *stocktake.ImageScanStatus, job *statemsg.Job) {
	switch check := job.Check; {
	case check.TagMovedTo != "":
		status.TagMovedTo = check.TagMovedTo
	case !check.Lost:
		sbom := check.SBOM
		sbom.CheckedRun = job.Run
		sbom.Refs = storedRefs(job, sbom.Location, status.SBOM)
		setSBOM(status, &sbom)
	}
}

// applyCopy records the result of a copy to the catalog. A failure delays the next try, but does not fail the image.
func applyCopy(status *stocktake.ImageScanStatus, job *statemsg.Job, retry backoff.Exponential) {
	imageFailed := status.Reason != ""
	if job.Phase == statemsg.JobSucceeded {
		status.CopyRequested = false
		if !imageFailed {
			clearFailure(status)
		}
		return
	}

	status.MemoryLimit = max(status.MemoryLimit, job.NextMemoryLimit)
	if catalogWasUnavailable(job) {
		status.NextRetryAt = deferredUntil(status.Deferrals, job, retry)
	} else {
		status.NextRetryAt = new(APITime(job.FinishedAt.Add(retry.Delay(int(status.Attempts)))))
	}
	if job.Problem != nil && !imageFailed {
		status.Message = "The SBOM has not been copied to the catalog yet: " + job.Problem.Message
	}
}
