package progress

import (
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// minAgeToReplace is how old an SBOM must be before its image is scanned again only to give the catalog a copy. It
// bounds the pulls and revisions that a catalog causes if it never accepts that copy.
const minAgeToReplace = 24 * time.Hour

const notCopied = "The SBOM has not been copied to the catalog: "

// applyCheck records what a check found. An SBOM that cannot be read stays until a scan replaces it.
func applyCheck(status *stocktake.ImageScanStatus, job *statemsg.Job, retry backoff.Exponential) {
	switch check := job.Check; {
	case check.TagMovedTo != "":
		status.TagMovedTo = check.TagMovedTo
	case check.Unreadable:
		applyProblem(status, job, &condition.Problem{
			Reason: string(stocktake.ReasonSBOMLost),
			Message: "a new ref needs a copy of " + check.SBOM.Location +
				", which the output's credentials cannot read, so the image is scanned again",
		}, retry)
	case !check.Lost:
		sbom := check.SBOM
		sbom.CheckedRun = job.Run
		sbom.Refs = storedRefs(job, sbom.Location, status.SBOM)
		setSBOM(status, &sbom)
	}
}

// applyCopy records the result of a copy to the catalog, which neither fails the image nor moves its next retry. Only
// the first deferrals keep the request. After any other failure the catalog asks again, with a backoff of its own.
func applyCopy(status *stocktake.ImageScanStatus, job *statemsg.Job) {
	repeat := catalogWasUnavailable(job) && status.Deferrals <= maxPromptDeferrals
	status.CopyRequested = status.CopyRequested && repeat
	status.MemoryLimit = max(status.MemoryLimit, job.NextMemoryLimit)

	switch {
	case status.Reason != "": // The message describes the image's own failure.
	case job.Problem != nil:
		status.Message = notCopied + job.Problem.Message
	case job.Check.Unreadable:
		status.Message = notCopied + "the output's credentials cannot read it; let them read, or request a rescan"
	case job.Phase == statemsg.JobSucceeded:
		clearFailure(status)
	}
}

// CopyNeedsScan reports whether a copy could not read its SBOM, and that SBOM is old enough to be replaced.
func CopyNeedsScan(job *statemsg.Job) bool {
	check := job.Check
	return check != nil && check.Copy && check.Unreadable &&
		job.FinishedAt.Sub(check.SBOM.CompletedAt.Time) >= minAgeToReplace
}
