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
	// maxStoredRefs bounds status.sbom.refs for an image that gains and loses refs throughout a long run.
	maxStoredRefs = 400
)

// ApplyJob returns the status with a finished Job's result in it. It ignores a Job whose result is already
// there, so a repeated message changes nothing.
func ApplyJob(
	status stocktake.ImageScanStatus, job *statemsg.Job, retry backoff.Exponential,
) stocktake.ImageScanStatus {
	if job.Phase == statemsg.JobStarted || HasResult(status, job.Run, job.Attempt) {
		return status
	}

	// A lost result says nothing about the image, so an earlier failure of the same run stays in the status.
	if job.Run != status.Run || job.Phase != statemsg.JobLost {
		clearFailure(&status)
	}
	countAttempt(&status, job)

	if job.SBOM != nil {
		status.Failures = 0
		status.SBOM = sbomOf(job, status.SBOM)
		return status
	}

	problem := job.Problem
	if job.Phase == statemsg.JobLost && status.Attempts > maxLostAttempts {
		problem = &condition.Problem{
			Reason: string(stocktake.ReasonScannerFailed),
			Message: "the Job's pod was deleted before its report was read; " +
				"exempt Stocktake's pods from whatever removes finished ones",
		}
	}
	if problem != nil {
		applyProblem(&status, job, problem, retry)
	}
	return status
}

// countAttempt counts a rate-limited Job as a deferral, and any other Job as an attempt.
func countAttempt(status *stocktake.ImageScanStatus, job *statemsg.Job) {
	if job.Run != status.Run {
		status.Run = job.Run
		status.Deferrals = 0
	}
	if job.RateLimit != nil {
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
	status.Phase = stocktake.PhaseFailed
	status.Reason = stocktake.ReasonSBOMLost
	status.Message = lost.Location + " has been deleted or damaged. The image is scanned again while it is in scope."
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
	refs := slices.Clone(job.Image.Refs)
	// An earlier Job of this run may have stored the same manifest's SBOM for other refs, which still count.
	sameSBOM := previous != nil && previous.Run == job.Run && previous.Location == job.SBOM.Location
	if sameSBOM && len(refs)+len(previous.Refs) <= maxStoredRefs {
		refs = append(refs, previous.Refs...)
	}
	slices.Sort(refs)

	return &stocktake.SBOM{
		Location:       job.SBOM.Location,
		Format:         job.SBOM.Format,
		Checksum:       job.SBOM.Checksum,
		PackageCount:   job.SBOM.PackageCount,
		ResolvedDigest: job.SBOM.ResolvedDigest,
		ManifestDigest: job.SBOM.ManifestDigest,
		Platform:       job.SBOM.Platform,
		Refs:           slices.Compact(refs),
		Run:            job.Run,
		ConfigHash:     job.ConfigHash,
		Scanner:        job.SBOM.Scanner,
		CompletedAt:    APITime(job.FinishedAt),
	}
}

// APITime truncates a time to seconds as the API server does, so that a written value equals the value that
// is read back.
func APITime(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
