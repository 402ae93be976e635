package progress

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	// maxLostAttempts is the last attempt of a run at which a lost result is retried without a backoff.
	maxLostAttempts = 3
	// maxPromptDeferrals is how often in a run a Job is repeated as soon as the catalog is ready. Later ones wait,
	// because a catalog that only the dispatcher can reach would otherwise cause pulls without end.
	maxPromptDeferrals = 3
	// maxStoredRefs bounds status.sbom.refs for an image that gains and loses refs throughout a long run.
	maxStoredRefs = 400
	// maxPulledWith bounds status.sbom.pulledWith.
	maxPulledWith = 100
)

// ApplyJob returns the status with a finished Job's result in it. It ignores a Job whose result is already
// there, so a repeated message changes nothing. If a check found its SBOM lost, the caller must call MarkSBOMLost
// for each image that has that SBOM.
func ApplyJob(
	status stocktake.ImageScanStatus, job *statemsg.Job, retry backoff.Exponential,
) stocktake.ImageScanStatus {
	if job.Phase == statemsg.JobStarted || HasResult(status, job.Run, job.Attempt) {
		return status
	}

	// A lost result or a copy says nothing about the image, so an earlier failure of the same run stays.
	isCopy := job.Check != nil && job.Check.Copy
	if job.Run != status.Run || (job.Phase != statemsg.JobLost && !isCopy) {
		clearFailure(&status)
	}
	countAttempt(&status, job)

	switch {
	case isCopy:
		applyCopy(&status, job)
	case job.SBOM != nil:
		setSBOM(&status, sbomOf(job, status.SBOM))
	case job.Check != nil && job.Phase == statemsg.JobSucceeded:
		applyCheck(&status, job, retry)
	case job.Problem != nil:
		applyProblem(&status, job, job.Problem, retry)
	case job.Phase == statemsg.JobLost && status.Attempts > maxLostAttempts:
		applyProblem(&status, job, &reportsAreDeleted, retry)
	}
	return status
}

var reportsAreDeleted = condition.Problem{
	Reason: string(stocktake.ReasonScannerFailed),
	Message: "the Job's pod was deleted before its report was read; " +
		"exempt Stocktake's pods from whatever removes finished ones",
}

// setSBOM records a success. A request for a copy applies only to the SBOM that the catalog asked for.
func setSBOM(status *stocktake.ImageScanStatus, sbom *stocktake.SBOM) {
	if status.SBOM == nil || status.SBOM.Checksum != sbom.Checksum {
		status.CopyRequested = false
	}
	status.SBOM = sbom
	status.Failures = 0
	status.TagMovedTo = ""
}

func catalogWasUnavailable(job *statemsg.Job) bool {
	return job.Problem != nil && job.Problem.Reason == string(stocktake.ReasonCatalogUnavailable)
}

// deferredUntil returns when a Job that found the catalog unavailable may be repeated, or nil if it need not wait.
func deferredUntil(deferrals int32, job *statemsg.Job, retry backoff.Exponential) *metav1.Time {
	if deferrals <= maxPromptDeferrals {
		return nil
	}
	return new(APITime(job.FinishedAt.Add(retry.Delay(int(deferrals - maxPromptDeferrals)))))
}

// countAttempt counts a Job that a rate limit or the catalog stopped as a deferral, and any other as an attempt.
func countAttempt(status *stocktake.ImageScanStatus, job *statemsg.Job) {
	if job.Run != status.Run {
		status.Run = job.Run
		status.Deferrals = 0
	}
	if job.RateLimit != nil || catalogWasUnavailable(job) {
		status.Deferrals++
	}
	status.Attempts = job.Attempt - status.Deferrals
}

func applyProblem(
	status *stocktake.ImageScanStatus, job *statemsg.Job, problem *condition.Problem, retry backoff.Exponential,
) {
	status.Message = problem.Message
	switch {
	case job.NextMemoryLimit > 0:
		// Running out of memory is not a failure while the limit can still be raised.
		status.MemoryLimit = job.NextMemoryLimit
	case catalogWasUnavailable(job):
		status.NextRetryAt = deferredUntil(status.Deferrals, job, retry)
	case job.RateLimit != nil:
		status.Reason = stocktake.Reason(problem.Reason)
		status.PausedRegistry = job.RateLimit.Registry
		status.NextRetryAt = new(APITime(job.RateLimit.Until))
	default:
		status.Failures++
		status.Reason = stocktake.Reason(problem.Reason)
		status.NextRetryAt = new(APITime(job.FinishedAt.Add(retry.Delay(int(status.Failures)))))
	}
}

// MarkSBOMLost returns the status of an image whose SBOM is no longer in its output. The retry delay grows
// with each attempt of the run, so that an output which loses every SBOM does not cause a pull every minute.
func MarkSBOMLost(
	status stocktake.ImageScanStatus, inScope bool, retry backoff.Exponential,
) stocktake.ImageScanStatus {
	lost := status.SBOM
	status.SBOM = nil
	status.CopyRequested = false
	status.Phase = stocktake.PhaseFailed
	status.Reason = stocktake.ReasonSBOMLost
	status.Message = lost.Location + " has been deleted or damaged, or cannot be read. " +
		"The image is scanned again while it is in scope."
	status.NextRetryAt = new(APITime(lost.CompletedAt.Add(retry.Delay(int(status.Attempts)))))

	status.Failures++
	if !inScope {
		// Deleting old SBOMs must not cause pulls of images that no longer run.
		status.Failures = max(status.Failures, maxOutOfScopeFailures)
	}
	return status
}

// clearFailure resets the fields that describe the latest failure.
func clearFailure(status *stocktake.ImageScanStatus) {
	status.Reason = ""
	status.Message = ""
	status.NextRetryAt = nil
	status.PausedRegistry = ""
}

// sbomOf returns status.sbom for a Job that succeeded. previous is the value that it replaces, or nil.
func sbomOf(job *statemsg.Job, previous *stocktake.SBOM) *stocktake.SBOM {
	// A Job stops at the first credential that works, so it does not disprove what earlier Jobs found.
	var pulledWith []string
	if previous != nil && previous.ManifestDigest == job.SBOM.ManifestDigest {
		pulledWith = previous.PulledWith
	}
	return &stocktake.SBOM{
		Location:       job.SBOM.Location,
		Format:         job.SBOM.Format,
		Checksum:       job.SBOM.Checksum,
		PackageCount:   job.SBOM.PackageCount,
		ResolvedDigest: job.SBOM.ResolvedDigest,
		ManifestDigest: job.SBOM.ManifestDigest,
		Platform:       job.SBOM.Platform,
		Public:         job.SBOM.Public,
		PulledWith:     Accumulate(job.SBOM.PulledWith, pulledWith, maxPulledWith),
		Refs:           storedRefs(job, job.SBOM.Location, previous),
		RefCollisions:  job.SBOM.RefCollisions,
		ContentHash:    job.SBOM.ContentHash,
		Run:            job.Run,
		ConfigHash:     job.ConfigHash,
		Scanner:        job.SBOM.Scanner,
		CompletedAt:    APITime(job.FinishedAt),
	}
}

// Accumulate returns the sorted union of two lists. It leaves out the earlier one if the union would exceed the limit.
func Accumulate(current, earlier []string, limit int) []string {
	union := slices.Concat(current, earlier)
	slices.Sort(union)
	union = slices.Compact(union)
	if len(union) > limit {
		return current
	}
	return union
}

// storedRefs returns status.sbom.refs. An earlier Job of this run may have stored the same SBOM for other refs,
// which still count. A check keeps those of any run, because the SBOM's text names one of them, and the catalog must
// know that ref to hide it from other namespaces.
func storedRefs(job *statemsg.Job, location string, previous *stocktake.SBOM) []string {
	sameSBOM := previous != nil && previous.Location == location
	if sameSBOM && (job.Check != nil || max(previous.Run, previous.CheckedRun) == job.Run) {
		return AddRefs(job.Image.Refs, previous.Refs)
	}
	return AddRefs(job.Image.Refs, nil)
}

// AddRefs returns the sorted union of two lists of refs. It leaves out more if the union would be too long.
func AddRefs(refs, more []string) []string {
	union := slices.Compact(slices.Sorted(slices.Values(slices.Concat(refs, more))))
	if len(more) > 0 && len(union) > maxStoredRefs {
		return AddRefs(refs, nil)
	}
	return union
}

// APITime truncates a time to seconds as the API server does, so that a written value equals the value that
// is read back.
func APITime(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
