package chaos

import (
	"context"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

const jobDuration = 700 * time.Millisecond

// simulateJob stands in for the scanner. A Job that is deleted before it finishes writes no SBOM.
func (c *checker) simulateJob(ctx context.Context, job *batchv1.Job, jobTask *task.Task) standin.Outcome {
	if jobTask.Check {
		return standin.Outcome{}
	}
	outcome := outcomeOf(jobTask)
	succeeds := outcome.Failure == nil
	c.checkNotDuplicate(job.Name, jobTask, succeeds)

	select {
	case <-time.After(jobDuration):
	case <-ctx.Done():
	}

	if succeeds && ctx.Err() == nil {
		outcome = c.store(jobTask, standin.SBOM(string(job.UID)))
		outcome.Uploaded = func(result report.Report) { c.recordUpload(jobTask, result) }
	}
	return outcome
}

func outcomeOf(jobTask *task.Task) standin.Outcome {
	ref := jobTask.Image.Refs[0]
	switch {
	case strings.Contains(ref, absentImage):
		return standin.Outcome{Failure: report.Permanent(stocktake.ReasonNotFound, "404")}
	case strings.Contains(ref, flakyImage) && jobTask.Attempt == 1:
		return standin.Outcome{Failure: report.Transient(stocktake.ReasonRegistryUnavailable, "503")}
	default:
		return standin.Outcome{}
	}
}

// checkNotDuplicate fails the test if the image already had a successful Job in this run, unless allowExtraJob
// has allowed another.
func (c *checker) checkNotDuplicate(jobName string, jobTask *task.Task, succeeds bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobsChecked++

	ref := jobTask.Image.Refs[0]
	key := refInRun{ref: ref, run: jobTask.Run}
	if !c.succeeded[key] {
		c.succeeded[key] = succeeds
		return
	}

	allowance := slices.IndexFunc(c.extraJobs[ref], func(lastRun int64) bool { return jobTask.Run <= lastRun })
	if allowance < 0 {
		c.t.Errorf("%s is a duplicate Job for %s in run %d", jobName, ref, jobTask.Run)
		return
	}
	c.extraJobs[ref] = slices.Delete(c.extraJobs[ref], allowance, allowance+1)
}

// allowExtraJob allows one repeated Job for a ref, in any run up to lastRun. A fault calls it before it destroys
// a Job's result.
func (c *checker) allowExtraJob(ref string, lastRun int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.extraJobs[ref] = append(c.extraJobs[ref], lastRun)
}

// recordUpload notes where a Job stored its SBOM. If the catalog did not take it, the image needs another Job.
func (c *checker) recordUpload(jobTask *task.Task, result report.Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ref := jobTask.Image.Refs[0]
	if result.Failure != nil {
		c.succeeded[refInRun{ref: ref, run: jobTask.Run}] = false
		return
	}

	image := imageID{digest: standin.Digest(ref), platform: jobTask.Image.Platform}
	location := jobTask.Location(image.digest, result.Stored)
	c.sboms[locationInRun{location: location, run: jobTask.Run}] = image
	c.sboms[locationInRun{location: location, run: anyRun}] = image
}
