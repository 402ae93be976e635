package matchserver

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// batchSize is how many SBOMs the matcher gets at once. Their results are stored in one transaction.
	batchSize = 32
	// maxCrashes is how often the matcher may die with an SBOM. Only the first time can be another SBOM's fault.
	maxCrashes = 3
	// retryUnreadable is how long an SBOM is left out after its file could not be read.
	retryUnreadable = 30 * time.Second
)

// queue chooses among the pending SBOMs, so that none can hold up the others. It does no I/O, and is safe for
// concurrent use.
type queue struct {
	mu sync.Mutex
	// process is the matcher that last asked for work, and held is what it has fetched since and not reported on.
	process string
	held    sets.Set[string]
	// crashes counts how often the matcher died while it held each SBOM.
	crashes map[string]int
	// deferred holds the time until which each unreadable SBOM is left out.
	deferred map[string]time.Time
	// withoutRecord holds the SBOMs that were last served without a scan record, and have no result yet.
	withoutRecord sets.Set[string]
}

func newQueue() *queue {
	return &queue{
		held:          sets.New[string](),
		crashes:       map[string]int{},
		deferred:      map[string]time.Time{},
		withoutRecord: sets.New[string](),
	}
}

// endBatch notes that a process asks for work. If it is a new one, the last died with what it held.
func (q *queue) endBatch(process string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if process != q.process {
		for checksum := range q.held {
			q.crashes[checksum]++
		}
	}
	q.process = process
	clear(q.held)
}

// next returns the SBOMs to match, and those to give up on. An SBOM with which the matcher has died goes after all
// others, and alone, so that the next crash can be only its fault.
func (q *queue) next(pending func(limit int) []string, now time.Time) (batch, fatal []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	maps.DeleteFunc(q.deferred, func(_ string, until time.Time) bool { return !now.Before(until) })

	var suspect string
	for _, checksum := range pending(batchSize + len(q.crashes) + len(q.deferred)) {
		_, isDeferred := q.deferred[checksum]
		switch crashes := q.crashes[checksum]; {
		case isDeferred:
		case crashes >= maxCrashes:
			fatal = append(fatal, checksum)
		case crashes == 0:
			batch = append(batch, checksum)
		case suspect == "" || crashes < q.crashes[suspect]:
			suspect = checksum
		}
	}
	if len(batch) == 0 && suspect != "" {
		return []string{suspect}, fatal
	}
	return batch[:min(len(batch), batchSize)], fatal
}

// gaveUp leaves an SBOM one attempt for when it is next pending.
func (q *queue) gaveUp(checksum string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.crashes[checksum] = maxCrashes - 1
}

func (q *queue) unreadable(checksum string, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.deferred[checksum] = now.Add(retryUnreadable)
}

func (q *queue) fetched(checksum string, isRecord bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held.Insert(checksum)
	q.withoutRecord.Delete(checksum)
	if !isRecord {
		q.withoutRecord.Insert(checksum)
	}
}

// finished notes that the matcher has survived an SBOM, and reports whether it lacked the scan record.
func (q *queue) finished(checksum string) (lackedRecord bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	lackedRecord = q.withoutRecord.Has(checksum)
	q.withoutRecord.Delete(checksum)
	q.held.Delete(checksum)
	delete(q.crashes, checksum)
	return lackedRecord
}
