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
	outcome := outcomeOf(jobTask)
	succeeds := outcome.Failure == nil
	c.checkNotDuplicate(job.Name, jobTask, succeeds)

	select {
	case <-time.After(jobDuration):
	case <-ctx.Done():
	}

	if succeeds && ctx.Err() == nil {
		c.writeSBOM(jobTask)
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

func (c *checker) writeSBOM(jobTask *task.Task) {
	image := imageID{digest: standin.Digest(jobTask.Image.Refs[0]), platform: jobTask.Image.Platform}
	location := jobTask.Output.Location(jobTask.DigestPath(image.digest))

	c.mu.Lock()
	defer c.mu.Unlock()
	c.sboms[locationInRun{location: location, run: jobTask.Run}] = image
	c.sboms[locationInRun{location: location, run: anyRun}] = image
}
