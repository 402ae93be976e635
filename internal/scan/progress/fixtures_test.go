package progress

import (
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var (
	// start is when currentRun started, and when every Job in these tests finished.
	start       = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
	currentRun  = Run{Run: statemsg.Run{Number: 2, StartedAt: start}}
	testBackoff = backoff.Exponential{First: time.Minute, Max: 3 * time.Minute}
)

func imageWithRefs(refs ...string) *statemsg.Image {
	return &statemsg.Image{Source: imageref.Source{Refs: refs}}
}

func succeeded(run int64, attempt int32, refs ...string) *statemsg.Job {
	return &statemsg.Job{
		Image:      *imageWithRefs(refs...),
		Run:        run,
		Attempt:    attempt,
		Phase:      statemsg.JobSucceeded,
		FinishedAt: start,
		SBOM:       &statemsg.SBOM{Location: "here"},
	}
}

func notFound(run int64, attempt int32) *statemsg.Job {
	return &statemsg.Job{
		Run:        run,
		Attempt:    attempt,
		Phase:      statemsg.JobFailed,
		FinishedAt: start,
		Problem:    &condition.Problem{Reason: "NotFound", Message: "404"},
	}
}

// The remaining Jobs belong to currentRun.

func rateLimited(attempt int32) *statemsg.Job {
	job := notFound(2, attempt)
	job.Problem = &condition.Problem{Reason: "RateLimited", Message: "429"}
	job.RateLimit = &statemsg.RateLimit{Registry: "reg.test", Until: start.Add(2 * time.Minute)}
	return job
}

func evicted(attempt int32) *statemsg.Job {
	job := notFound(2, attempt)
	job.Problem.Reason = "Evicted"
	return job
}

func outOfMemory(attempt int32, nextLimit int64) *statemsg.Job {
	job := notFound(2, attempt)
	job.Problem = &condition.Problem{Reason: "OOMKilled", Message: "out of memory"}
	job.NextMemoryLimit = nextLimit
	return job
}

func lost(attempt int32) *statemsg.Job {
	return &statemsg.Job{Run: 2, Attempt: attempt, Phase: statemsg.JobLost, FinishedAt: start}
}

// statusAfter returns the status of an ImageScan that has had these Jobs.
func statusAfter(jobs ...*statemsg.Job) (status stocktake.ImageScanStatus) {
	for _, job := range jobs {
		status = ApplyJob(status, job, testBackoff)
	}
	return status
}
