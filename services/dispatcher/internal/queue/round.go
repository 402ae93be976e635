package queue

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
)

// Candidate is an image that should get a Job now.
type Candidate struct {
	ScanUID types.UID
	Scan    *statemsg.Scan
	Spec    *scanspec.Spec
	Run     progress.Run
	Image   *statemsg.Image
	// Selector chooses the kind of Job, once the image's status has been read again.
	Selector progress.Selector
	// ActiveJobs counts the scan's unfinished Jobs, including the Jobs created in this round.
	ActiveJobs int
}

// Outcome says what came of the attempt to create a candidate's Job.
type Outcome int

const (
	// Created means that the Job exists and takes a slot.
	Created Outcome = iota + 1
	// NotDue means that an uncached read showed that the image needs no Job.
	NotDue
	// ScanChanged means that the scan's Input is stale. The scan waits for its next Update.
	ScanChanged
	// Failed means that the Job could not be created. The scan is retried after a backoff.
	Failed
)

// Result is the answer to a Candidate.
type Result struct {
	Outcome Outcome

	// The other fields describe a Failed outcome.

	// Problem becomes the scan's blocked reason.
	Problem condition.Problem
	Backoff Backoff
	// JobMayExist is true if the create request got no definite answer. The Job then takes a slot.
	JobMayExist bool
}

// Round hands out the free slots at one point in time. Every scan that got a candidate needs an Update
// before the next round, because a round removes images from the queue.
type Round struct {
	queue  *Queue
	now    time.Time
	pauses pauses
	// eligible are the scans that may start Jobs and are not backing off.
	eligible     []*scanState
	activeJobs   int
	queuedImages int
}

// NewRound starts a round. Earlier rounds must not be used afterwards.
func (q *Queue) NewRound(now time.Time) *Round {
	round := &Round{queue: q, now: now, pauses: pauses{}}
	for _, scan := range q.scans {
		round.activeJobs += scan.activeJobs
		for registry, pause := range scan.pauses {
			round.pauses.add(registry, pause, now)
		}
	}

	for _, scan := range q.scans {
		if scan.backlog == nil {
			continue
		}
		scan.backlog.restorePaused()
		round.queuedImages += len(scan.backlog.ready)
		round.skipPaused(scan)
		if !scan.backingOff(now) {
			round.eligible = append(round.eligible, scan)
		}
	}
	return round
}

func (r *Round) skipPaused(scan *scanState) {
	scan.wakeBy(scan.backlog.skipPaused(r.pauses))
}

// Next returns the image whose turn it is. It returns false when all slots are taken or no image is ready.
// It returns the same candidate until Record is called.
func (r *Round) Next() (Candidate, bool) {
	scan := r.nextScan()
	if scan == nil || r.activeJobs >= r.queue.maxJobs {
		return Candidate{}, false
	}
	return Candidate{
		ScanUID:    scan.uid,
		Scan:       scan.backlog.scan,
		Spec:       scan.backlog.spec,
		Run:        scan.backlog.run,
		Image:      scan.backlog.ready[0],
		Selector:   scan.backlog.selector,
		ActiveJobs: scan.activeJobs,
	}, true
}

// Record takes the result for the candidate that Next returned last.
func (r *Round) Record(candidate Candidate, result Result) {
	scan := r.queue.scans[candidate.ScanUID]
	scan.backlog.ready = scan.backlog.ready[1:]

	switch result.Outcome {
	case Created:
		r.activeJobs++
		r.queue.jobsCreated++
		scan.activeJobs++
		scan.lastTurn = r.queue.jobsCreated
		scan.retry = nil
	case NotDue:
		// The scan keeps its turn, and goes on with its next image.
	case ScanChanged:
		scan.backlog.ready = nil
	case Failed:
		scan.backlog.ready = nil
		scan.backOff(result, r.now)
		if result.JobMayExist {
			r.activeJobs++
		}
	}
	r.skipPaused(scan)
}

// nextScan returns the scan whose turn it is, or nil if no scan could use a slot.
func (r *Round) nextScan() *scanState {
	var next *scanState
	for _, scan := range r.eligible {
		if scan.wantsSlot() && (next == nil || scan.goesBefore(next)) {
			next = scan
		}
	}
	return next
}

// wantsSlot reports whether the scan has a ready image and is below its job.maxConcurrent.
func (s *scanState) wantsSlot() bool {
	limit := s.backlog.spec.Job.MaxConcurrent
	atLimit := limit > 0 && s.activeJobs >= limit
	return len(s.backlog.ready) > 0 && !atLimit
}

// goesBefore is the fairness rule: the scan with the fewest active Jobs goes first, and among equals
// the scan that has waited longest.
func (s *scanState) goesBefore(other *scanState) bool {
	order := cmp.Or(
		cmp.Compare(s.activeJobs, other.activeJobs),
		cmp.Compare(s.lastTurn, other.lastTurn),
		cmp.Compare(s.uid, other.uid),
	)
	return order < 0
}

// ActiveJobs counts the unfinished Jobs of all scans, including the Jobs created in this round.
func (r *Round) ActiveJobs() int { return r.activeJobs }

// QueuedImages counts the images that were due, paused or not, when the round started.
func (r *Round) QueuedImages() int { return r.queuedImages }

// ImagesWaiting reports, once Next has returned false, whether an image lacks only a free slot.
func (r *Round) ImagesWaiting() bool { return r.nextScan() != nil }
