package announce

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const (
	// gracePeriod is how long an advisory must be absent from a complete view before it is resolved. During a rollout,
	// the old image can leave a namespace a moment before the new one enters it.
	gracePeriod = 5 * time.Second
	// maxBaseline ends the baseline of a namespace whose view is never complete, as when an image cannot be pulled.
	maxBaseline = 6 * time.Hour
)

// observation is one namespace at one moment.
type observation struct {
	query.NamespaceExposures
	namespace string
	database  *catalogapi.VulnerabilityDatabase
	now       time.Time
	// absentSince is that of the namespace's previous plan.
	absentSince map[string]time.Time
}

// plan brings the ledger up to date with an observation.
type plan struct {
	rows    []storage.Announcement
	notices []notice
	// absentSince holds the advisories whose grace period is running.
	absentSince map[string]time.Time
}

// decide does no I/O, and changes neither of its arguments.
func decide(l *ledger, seen *observation) plan {
	var p plan
	silent := p.updateBaseline(l, seen)
	names, open := newNameIndex(l.announced[seen.namespace]), sets.New[string]()
	for _, e := range seen.Exposures {
		if e.Excepted {
			continue
		}
		holders, isAnnounced := names.announcementsOf(e)
		open.Insert(holders...)
		// A namespace that is being deleted loses its exceptions before its workloads.
		if !isAnnounced && !seen.Terminating {
			names.add(e.Name, p.announce(seen, e, silent).Aliases)
		}
	}

	// A sample, or an older database, lacks advisories that a better one has found.
	if seen.Complete && !rankOf(seen.database).isBelow(l.best) {
		p.resolve(seen, l.announced[seen.namespace], names, open)
	}
	return p
}

// updateBaseline reports whether the namespace's new findings are part of its baseline.
func (p *plan) updateBaseline(l *ledger, seen *observation) (silent bool) {
	b, running := l.baselines[seen.namespace]
	starts := rankOf(seen.database).Kind > l.best.Kind
	if starts {
		b = baseline{}
	}
	hasFirstFinding := b.FirstFinding.IsZero() && len(seen.Exposures) > 0
	if hasFirstFinding {
		b.FirstFinding = seen.now
	}
	isOverdue := !b.FirstFinding.IsZero() && seen.now.Sub(b.FirstFinding) > maxBaseline

	switch {
	case running && (seen.Complete || isOverdue):
		p.rows = append(p.rows, newRow(seen.namespace, baselineKey, nil))
	case !seen.Complete && (starts || running && hasFirstFinding):
		p.rows = append(p.rows, newRow(seen.namespace, baselineKey, b))
	}
	return (running || starts) && !isOverdue
}

func (p *plan) announce(seen *observation, e *exposure.Exposure, silent bool) *announcement {
	a := &announcement{
		Aliases: aliasesOf(e), Severity: e.Severity, KnownExploited: e.KnownExploited, PartlyCovered: seen.PartlyCovered,
	}
	p.rows = append(p.rows, newRow(seen.namespace, e.Name, a))
	if !silent || e.KnownExploited {
		p.notices = append(p.notices, found(seen, e, a))
	}
	return a
}

// resolve resolves the announcements that are not open.
func (p *plan) resolve(seen *observation, announced map[string]*announcement, names nameIndex, open sets.Set[string]) {
	excepted := sets.New[string]()
	for _, e := range seen.Exposures {
		if e.Excepted {
			holders, _ := names.announcementsOf(e)
			excepted.Insert(holders...)
		}
	}

	for _, advisory := range sets.List(sets.KeySet(announced).Difference(open)) {
		if seen.PartlyCovered && !announced[advisory].PartlyCovered {
			continue // It may still be in a workload that is no longer scanned.
		}
		reason := messages.ResolvedGone
		if excepted.Has(advisory) {
			reason = messages.ResolvedExcepted
		} else if p.isInGracePeriod(seen, advisory) {
			continue
		}
		p.rows = append(p.rows, newRow(seen.namespace, advisory, nil))
		p.notices = append(p.notices, resolved(seen, advisory, announced[advisory], reason))
	}
}

func (p *plan) isInGracePeriod(seen *observation, advisory string) bool {
	since, wasAbsent := seen.absentSince[advisory]
	if !wasAbsent {
		since = seen.now
	}
	if seen.now.Sub(since) >= gracePeriod {
		return false
	}
	if p.absentSince == nil {
		p.absentSince = map[string]time.Time{}
	}
	p.absentSince[advisory] = since
	return true
}
