package progress

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Backoff is the wait before a failed image is tried again: First, doubled each time, up to Max.
type Backoff struct {
	First, Max time.Duration
}

func (b Backoff) after(failures int32) time.Duration {
	wait := b.First
	for i := int32(1); i < failures && wait < b.Max; i++ {
		wait *= 2
	}
	return min(wait, b.Max)
}

// maxLost is how many attempts in a run may lose their report before that counts as a failure.
const maxLost = 3

// ApplyJob returns the status with a finished Job's outcome in it. It ignores a Job that is already
// recorded, so a repeated message changes nothing.
func ApplyJob(status stocktake.ImageScanStatus, job *statemsg.Job, backoff Backoff) stocktake.ImageScanStatus {
	if job.Phase == statemsg.JobStarted || HasResult(status, job.Run, job.Attempt) {
		return status
	}
	if job.Run != status.Run {
		status.Deferrals = 0
	}
	if job.Run != status.Run || job.Phase != statemsg.JobLost {
		status = cleared(status)
	}
	if job.RateLimit != nil {
		status.Deferrals++
	}
	status.Run, status.Attempts = job.Run, job.Attempt-status.Deferrals
	problem := job.Problem
	if job.Phase == statemsg.JobLost && status.Attempts > maxLost {
		problem = &statemsg.Problem{
			Reason:  string(stocktake.ReasonScannerFailed),
			Message: "the Job's pod was deleted before its report was read; exempt Stocktake's pods from whatever removes finished ones",
		}
	}
	switch {
	case job.SBOM != nil:
		status.Failures, status.SBOM = 0, stored(job, status.SBOM)
	case problem == nil:
	case job.NextMemoryLimit > 0: // it has not failed while there is more to try
		status.MemoryLimit, status.Message = job.NextMemoryLimit, problem.Message
	case job.RateLimit != nil:
		status.Reason, status.Message = stocktake.Reason(problem.Reason), problem.Message
		status.PausedRegistry, status.NextRetryAt = job.RateLimit.Registry, new(APITime(job.RateLimit.Until))
	default:
		status.Failures++
		status.Reason, status.Message = stocktake.Reason(problem.Reason), problem.Message
		status.NextRetryAt = new(APITime(job.FinishedAt.Add(backoff.after(status.Failures))))
	}
	return status
}

// MarkSBOMLost returns the status of an image whose SBOM is no longer in its output. The wait grows with each
// Job of the run, since an output that loses every SBOM must not cause a pull a minute.
func MarkSBOMLost(status stocktake.ImageScanStatus, inScope bool, backoff Backoff) stocktake.ImageScanStatus {
	status.Reason = stocktake.ReasonSBOMLost
	status.Message = status.SBOM.Location + " has been deleted or damaged. The image is scanned again while it is in scope."
	status.NextRetryAt = new(APITime(status.SBOM.CompletedAt.Add(backoff.after(status.Attempts))))
	status.Phase, status.SBOM = stocktake.PhaseFailed, nil
	if status.Failures++; !inScope {
		status.Failures = max(status.Failures, lastChances)
	}
	return status
}

// cleared drops what describes the latest failure.
func cleared(status stocktake.ImageScanStatus) stocktake.ImageScanStatus {
	status.Reason, status.Message, status.NextRetryAt, status.PausedRegistry = "", "", nil, ""
	return status
}

// maxStoredRefs bounds a record whose image gains and loses refs all through a long run.
const maxStoredRefs = 400

func stored(job *statemsg.Job, earlier *stocktake.SBOM) *stocktake.SBOM {
	refs := slices.Clone(job.Image.Refs)
	// Files that an earlier Job of this run wrote for other refs still hold this manifest.
	if earlier != nil && earlier.Run == job.Run && earlier.Location == job.SBOM.Location && len(refs)+len(earlier.Refs) <= maxStoredRefs {
		refs = append(refs, earlier.Refs...)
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

// APITime rounds as the API server does, so that what is written compares equal to what is read back.
func APITime(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
