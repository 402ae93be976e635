package informers

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
)

// MaxLag is how long a change can wait for its reconcile without the risk that a deleted pod is missed.
const MaxLag = deletedPodTTL / 2

// backlog holds the times of a scan's oldest changes that have not been processed.
type backlog struct {
	// queued has come since the last Subscribe, and reading came before it.
	queued, reading time.Time
}

// Processed tells the pool that what a scan's last Subscribe returned has been read.
func (p *Pool) Processed(uid types.UID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if queued := p.backlogs[uid].queued; queued.IsZero() {
		delete(p.backlogs, uid)
	} else {
		p.backlogs[uid] = backlog{queued: queued}
	}
}

// OldestChange returns when the oldest change came that some scan has not processed, or zero if there is none.
func (p *Pool) OldestChange() (oldest time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.backlogs {
		oldest = schedule.Earliest(oldest, schedule.Earliest(b.queued, b.reading))
	}
	return oldest
}

// MissedPodsSince reports whether one of a scan's pod informers may have missed a change, or have seen it late, at any
// moment since the given one.
func (p *Pool) MissedPodsSince(uid types.UID, since time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range p.subscriptions[uid] {
		shared := p.running[key]
		if key.Resource == Pods && (shared.interrupted.Load() || shared.resumedAt.Load() > since.UnixNano()) {
			return true
		}
	}
	return false
}

// Namespaces returns the namespaces that any informer knows, and whether those are all that the cluster has.
func (p *Pool) Namespaces() (namespaces []*Object, all bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, shared := range p.running {
		if key.Resource == Namespaces {
			state := shared.state()
			namespaces = append(namespaces, state.List(metav1.NamespaceAll)...)
			all = all || (state.Synced && key.Namespace == metav1.NamespaceAll)
		}
	}
	return namespaces, all
}
