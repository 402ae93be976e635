package history

import (
	"time"

	"github.com/stocktake-k8s/stocktake/internal/journal"
)

// openCoverage holds when each coverage started that has not ended.
type openCoverage map[journal.Coverage]time.Time

// replace ends what is not wanted, and starts the rest at the time that wanted gives.
func (o openCoverage) replace(out *changes, wanted map[journal.Coverage]time.Time, endAt time.Time) {
	for coverage := range o {
		if _, stays := wanted[coverage]; !stays {
			o.end(out, coverage, endAt)
		}
	}
	for coverage, from := range wanted {
		if _, isOpen := o[coverage]; !isOpen {
			o[coverage] = from
			out.coverage = append(out.coverage, journal.CoverageChange{Coverage: coverage, Span: journal.Span{From: from}})
		}
	}
}

func (o openCoverage) end(out *changes, coverage journal.Coverage, at time.Time) {
	from, isOpen := o[coverage]
	if !isOpen {
		return
	}
	if at.Before(from) {
		at = from
	}
	delete(o, coverage)
	out.coverage = append(out.coverage, journal.CoverageChange{Coverage: coverage, Span: journal.Span{To: at}})
}
