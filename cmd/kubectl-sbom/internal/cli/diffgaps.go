package cli

import (
	"context"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (d *differ) checkSeenAt(name string, moment time.Time, gaps *catalogapi.Gaps) {
	d.checkSeen(name, catalogapi.TimeRange{From: moment, To: moment}, gaps)
}

// checkRolloutSeen looks for a gap after the previous image's end, in which another could have run before the latest.
func (d *differ) checkRolloutSeen(t *timeline, previous, latest catalogapi.Period) {
	if previous.To.IsZero() {
		return
	}
	between := catalogapi.TimeRange{From: previous.To, To: previous.To}
	if latest.From.After(between.To) {
		between.To = latest.From
	}
	d.checkSeen(t.name, between, t.gaps)
}

// checkPresentSeen looks for a gap that lasts until now, during which the ImageScans have not been kept up to date.
func (d *differ) checkPresentSeen(ctx context.Context, name string) error {
	gaps, err := d.readTime(ctx, name)
	if cluster.IsNotFound(err) {
		return nil // A workload that has never had a pod is not in the history.
	}
	if err == nil {
		d.checkSeenAt(name, gaps.Time.To, gaps)
	}
	return err
}

// checkSeen reports the gaps that touch a time on which the comparison relies.
func (d *differ) checkSeen(name string, during catalogapi.TimeRange, gaps *catalogapi.Gaps) {
	when := "at " + zonedTime(during.From)
	if !during.To.Equal(during.From) {
		when = "from " + zonedTime(during.From) + " to " + zonedTime(during.To)
	}
	for _, gap := range gaps.HistoryGaps {
		if !overlap(during, gap.TimeRange) || slices.ContainsFunc(d.reportedGaps, sameGapAs(gap)) {
			continue
		}
		d.reportedGaps = append(d.reportedGaps, gap)

		cause, advice := string(gap.Kind), ""
		if len(gap.Namespaces) > 0 {
			cause += " in " + joinNamespaces(gap.Namespaces, d.format == formatWide)
		}
		if inventory.IsOutOfScope(gap.Kind) {
			if d.inScope {
				d.notef("--in-scope leaves out a gap (%s) %s.", cause, rangeText(gap.TimeRange))
				continue
			}
			advice = " To ask only about what the scans cover, use --in-scope."
		}
		d.output.HistoryGaps = append(d.output.HistoryGaps, gap)
		d.notef("Not certain what %s ran %s: the history has a gap (%s) %s.%s",
			name, when, cause, rangeText(gap.TimeRange), advice)
	}
}

// sameGapAs ignores the exact ends, because each answer cuts a gap to its own time.
func sameGapAs(gap catalogapi.HistoryGap) func(catalogapi.HistoryGap) bool {
	return func(other catalogapi.HistoryGap) bool {
		return gap.Kind == other.Kind && slices.Equal(gap.Namespaces, other.Namespaces) &&
			overlap(gap.TimeRange, other.TimeRange)
	}
}

func overlap(a, b catalogapi.TimeRange) bool { return !a.To.Before(b.From) && !b.To.Before(a.From) }
