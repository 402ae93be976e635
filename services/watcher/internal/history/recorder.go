// Package history records what runs, and when, in the journal from which the catalog keeps its history.
//
// Each reconcile gives a Recorder what one scan sees. The Recorder turns the difference from that scan's previous
// observation into changes (scan.go), and a Writer appends them to the journal in Kubernetes (writer.go). Neither
// depends on NATS, the aggregator or the catalog.
package history

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
)

// maxSilence is how long the watcher may go without an answer from the API server. After that, the informers may have
// been cut off too, and the times of the changes that they report would be wrong.
const maxSilence = 5 * time.Second

// catchUpTime is how long the informers may still report old changes after a silence, as if they had just happened.
const catchUpTime = 5 * time.Second

// Observation is what one scan sees at one moment.
type Observation struct {
	Scan       journal.Scan
	Generation int64
	Level      journal.Level
	// Namespaces is nil for all namespaces. It is ignored for a scan that is Blocked.
	Namespaces []Namespace
	// Scope is nil if the scan cannot read its target.
	Scope *scope.Scope
}

// Namespace has only a name if its object is not known.
type Namespace struct {
	journal.Namespace
	Created time.Time
}

// NamespaceOf describes a Namespace object.
func NamespaceOf(object *informers.Object) Namespace {
	return Namespace{
		Namespace: journal.Namespace{Name: object.Name, UID: object.UID},
		Created:   object.CreationTimestamp.UTC(),
	}
}

// Informers says how well the informers are keeping up. informers.Pool documents the methods.
type Informers interface {
	OldestChange() time.Time
	MissedPodsSince(scan types.UID, since time.Time) bool
	Namespaces() (namespaces []*informers.Object, all bool)
}

// Recorder does no I/O and reads no clock. It is safe for concurrent use, with one Observe for each scan at a time.
type Recorder struct {
	informers Informers

	mu    sync.Mutex
	scans map[types.UID]*scanState
	// cluster holds the coverage that concerns no scan.
	cluster openCoverage
	pending changes
	// checkedAt is the time of the last checkpoint, and through is what it confirmed.
	checkedAt, through time.Time
	// silentAt is the last checkpoint that ended a silence or was within one.
	silentAt time.Time
}

// changes holds what is not in the journal yet.
type changes struct {
	runs     []journal.RunChange
	coverage []journal.CoverageChange
}

// NewRecorder returns a Recorder that has seen nothing.
func NewRecorder(pool Informers) *Recorder {
	return &Recorder{informers: pool, scans: map[types.UID]*scanState{}, cluster: openCoverage{}}
}

// Observe records what has changed for a scan. It returns when to call it again even if nothing changes, or zero.
func (r *Recorder) Observe(seen Observation, now time.Time) (retryAt time.Time) {
	now = now.UTC()
	r.mu.Lock()
	state := r.scans[seen.Scan.UID]
	r.mu.Unlock()
	if state == nil {
		state = newScanState(seen.Scan.UID)
	}

	runs := &scope.Runs{}
	if seen.Scope != nil {
		runs = seen.Scope.Runs(seen.Scan, state.runs)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.scans[seen.Scan.UID] = state
	state.observe(&r.pending, &seen, runs, now)
	return runs.RetryAt
}

// Knows reports whether a scan has been observed.
func (r *Recorder) Knows(scan types.UID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.scans[scan] != nil
}

// Forget ends all that a deleted scan has seen.
func (r *Recorder) Forget(scan types.UID, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if state := r.scans[scan]; state != nil {
		state.observe(&r.pending, &Observation{Namespaces: []Namespace{}}, &scope.Runs{}, now.UTC())
		delete(r.scans, scan)
	}
}

// checkpoint returns the changes since the last call, and the time until which they are complete. answeredAt is when
// the API server was last known to be reachable.
func (r *Recorder) checkpoint(now, answeredAt time.Time) (taken changes, through time.Time) {
	now = now.UTC()
	r.mu.Lock()
	defer r.mu.Unlock()

	if r.checkedAt.IsZero() {
		r.checkedAt, r.through = now, now // The time before is a gap in any case.
	}
	through = schedule.Earliest(now, r.informers.OldestChange())
	for uid, state := range r.scans {
		state.setInterrupted(&r.pending, r.informers.MissedPodsSince(uid, r.checkedAt), r.through, now)
		through = schedule.Earliest(through, state.runs.DeferredSince)
	}

	watching := journal.Coverage{Level: journal.Watching}
	wanted := r.namespaceCoverage(now)
	if now.Sub(answeredAt) > maxSilence {
		r.silentAt = now
	}
	if now.Sub(r.silentAt) < catchUpTime || now.Sub(through) > informers.MaxLag {
		r.cluster.end(&r.pending, watching, schedule.Earliest(r.through, answeredAt.UTC()))
	} else {
		wanted[watching] = now
	}
	r.cluster.replace(&r.pending, wanted, now)

	if r.checkedAt = now; through.After(r.through) {
		r.through = through
	}
	taken, r.pending = r.pending, changes{}
	return taken, r.through
}

func (r *Recorder) namespaceCoverage(now time.Time) map[journal.Coverage]time.Time {
	namespaces, all := r.informers.Namespaces()
	wanted := make(map[journal.Coverage]time.Time, len(namespaces))
	for _, object := range namespaces {
		namespace := NamespaceOf(object)
		wanted[journal.Coverage{Level: journal.Exists, Namespace: namespace.Namespace}] = namespace.Created
	}
	if all {
		wanted[journal.Coverage{Level: journal.Listing}] = now
	}
	return wanted
}

// restart replaces the pending changes with all that is known now, for a new session.
func (r *Recorder) restart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending, r.cluster = changes{}, openCoverage{}
	for _, state := range r.scans {
		state.repeat(&r.pending)
	}
}
