// Package queue decides which images get a Job next. It enforces the global and the per-scan limit on
// active Jobs, shares the free slots fairly between scans, and holds back the images of a rate-limited
// registry. It does no I/O and reads no clock.
//
// Package admit gives it each scan's state through [Queue.Update], and then runs a [Round]: it takes each
// [Candidate], has package jobcreator create the Job, and records the [Result].
package queue

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Input is the current state of one scan. The queue does not modify it.
type Input struct {
	UID types.UID

	Cluster string
	// CatalogProblem is set while the catalog cannot store SBOMs.
	CatalogProblem *condition.Problem
	// Scan is nil when the state stream does not have the scan.
	Scan *statemsg.Scan
	// Images are the scan's images on the state stream, by key.
	Images map[string]*statemsg.Image
	// ImagesComplete is true when Images matches the scan's image-set checksum.
	ImagesComplete bool
	// JobMessages are the scan's Job messages on the state stream, by Job name.
	JobMessages map[string]*statemsg.Job

	// ImageScans and Jobs come from the informer cache.
	ImageScans progress.ImageScans
	Jobs       []Job
}

// Job is the state of an existing Kubernetes Job.
type Job struct {
	Name   string
	Task   *task.Task
	Active bool
	Failed bool
}

// hasResult reports whether the image's ImageScan already shows the Job's result.
func (in Input) hasResult(job Job) bool {
	return progress.HasResult(in.ImageScans.Status(job.Task.Key), job.Task.Run, job.Task.Attempt)
}

// Queue holds the due images of every scan. A restart loses only the scans' turns and retry timers,
// since everything else comes from Update. A Queue is not safe for concurrent use.
type Queue struct {
	maxJobs int
	scans   map[types.UID]*scanState
	// jobsCreated numbers the turns of the scans.
	jobsCreated uint64
}

// scanState is the queue state of one scan.
type scanState struct {
	uid types.UID

	// Update replaces these fields. They are valid until the scan changes, or until wakeAt.
	backlog    *backlog // nil if the scan may not start Jobs
	activeJobs int
	pauses     pauses
	wakeAt     time.Time
	deleted    bool

	// lastTurn is the value of Queue.jobsCreated after the scan's latest Job.
	lastTurn uint64
	// retry is set while the scan's Jobs cannot be created.
	retry *retry
}

// New returns an empty queue that allows maxJobs active Jobs over all scans.
func New(maxJobs int) *Queue {
	return &Queue{maxJobs: maxJobs, scans: map[types.UID]*scanState{}}
}

// Update replaces the queue's view of one scan.
func (q *Queue) Update(in Input, now time.Time) {
	scan := q.scans[in.UID]
	if scan == nil {
		scan = &scanState{uid: in.UID}
		q.scans[in.UID] = scan
	}

	scan.deleted = in.Scan == nil
	scan.activeJobs = countActive(in.Jobs)
	scan.pauses = findPauses(in, now)
	scan.backlog, scan.wakeAt = newBacklog(in, now)

	if !scan.retryApplies() {
		scan.retry = nil
	}
	if scan.backingOff(now) {
		scan.wakeBy(scan.retry.at)
	}
}

func countActive(jobs []Job) int {
	count := 0
	for _, job := range jobs {
		if job.Active {
			count++
		}
	}
	return count
}

// wakeBy makes sure that the scan expires no later than t. It ignores the zero time.
func (s *scanState) wakeBy(t time.Time) {
	s.wakeAt = schedule.Earliest(s.wakeAt, t)
}

// Scans lists the scans that the queue knows, in no particular order.
func (q *Queue) Scans() []types.UID {
	return slices.Collect(maps.Keys(q.scans))
}

// Expired lists the scans that need an Update because a backoff or a pause has ended.
func (q *Queue) Expired(now time.Time) []types.UID {
	var expired []types.UID
	for uid, scan := range q.scans {
		if !scan.wakeAt.IsZero() && !now.Before(scan.wakeAt) {
			expired = append(expired, uid)
		}
	}
	return expired
}

// NextExpiry returns when the next backoff or pause ends, or the zero time if there is none.
func (q *Queue) NextExpiry() time.Time {
	var next time.Time
	for _, scan := range q.scans {
		next = schedule.Earliest(next, scan.wakeAt)
	}
	return next
}

// BlockedReason returns why one of Scans could not start a Job in the latest round. It returns nil
// if the scan is not blocked. Waiting for a free slot does not count as blocked.
func (q *Queue) BlockedReason(uid types.UID) *statemsg.DispatchStatus {
	scan := q.scans[uid]
	if scan.retry != nil {
		return &scan.retry.status
	}

	backlog := scan.backlog
	if backlog != nil && backlog.blocked != nil {
		return &statemsg.DispatchStatus{Generation: backlog.scan.Generation, Problem: *backlog.blocked}
	}
	if backlog == nil || len(backlog.ready) > 0 || backlog.pauseMessage == "" {
		return nil
	}
	return &statemsg.DispatchStatus{
		Generation: backlog.scan.Generation,
		Problem:    condition.Problem{Reason: kusari.ReasonScanning, Message: backlog.pauseMessage},
	}
}

// ForgetIfDeleted drops one of Scans if it has been deleted, and reports whether it did. A deleted scan
// stays while its Jobs hold slots or pause a registry.
func (q *Queue) ForgetIfDeleted(uid types.UID) bool {
	scan := q.scans[uid]
	if !scan.deleted || scan.activeJobs > 0 || len(scan.pauses) > 0 {
		return false
	}
	delete(q.scans, uid)
	return true
}
