package query

import (
	"context"
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// maxSummarizedRuns limits the memory of a summary of the past, which holds about a kilobyte for each.
const maxSummarizedRuns = maxPastImages

// inventoryOfRuns returns an Inventory in which each use has the index of its run. s must not be Whole.
func inventoryOfRuns(s *past.Selection) (*summary.Inventory, error) {
	if len(s.Runs) > maxSummarizedRuns {
		return nil, errorf(Invalid, "more than %d periods match: choose a shorter time, or one namespace", maxSummarizedRuns)
	}
	inv := summary.NewInventory()
	for i := range s.Runs {
		image := s.ImageOf(i)
		image.SBOM = s.Runs[i].SBOM()
		inv.Add(&image, &image.Workloads[0])
	}
	return inv, nil
}

func (v *View) summarizePast(ctx context.Context, request catalogapi.FindingsQuery) (*Summary, error) {
	in, err := v.past().newInquiry(request, false)
	if err != nil {
		return nil, err
	}
	inv, err := inventoryOfRuns(in.Selection)
	if err != nil {
		return nil, err
	}
	reports := currentReports{v.catalog.Findings.Snapshot()}
	in.Skips = reports.has
	if err := in.readArchive(ctx, v.catalog.Archive, reports.Snapshot); err != nil {
		return nil, err
	}
	reports.addTo(in, v.permissions.AllScans || v.permissions.AllPods)
	in.addGapsTo(inv)

	var found []summary.Found
	for _, finding := range in.wantedFindings() {
		where := func() summary.Occurrences { return in.occurrencesOf(finding) }
		found = append(found, summary.Found{Finding: finding.Finding, Where: where})
	}
	in.result.Matching.Gaps = in.listGaps()
	return newSummary(inv, found, &in.result), nil
}

func (in *pastInquiry) addGapsTo(inv *summary.Inventory) {
	for _, key := range slices.SortedFunc(maps.Keys(in.matchGaps), compareMatchGapKeys) {
		for i := 0; i < len(in.matchGaps[key]) && couldHideFinding(key.kind); i++ {
			inv.AddGap(summary.Use(in.matchGaps[key][i]), key.message)
		}
	}
	hasUnreadable := func(source past.Source) bool { return len(source.Unreadable) > 0 }
	for i := range in.Runs {
		if slices.ContainsFunc(in.Runs[i].Sources, hasUnreadable) {
			inv.AddGap(summary.Use(i), filesUnreadable)
		}
	}
}

func (in *pastInquiry) occurrencesOf(finding *past.Finding) (where summary.Occurrences) {
	runs, covering := finding.Runs(), in.Covering(in.exceptions, finding)
	where.FirstSeen = in.KnownAt(finding, &past.Chain{Runs: runs})
	where.Open = make([]summary.Use, 0, len(runs))
	for _, run := range runs {
		if e := covering(run); e == nil {
			where.Open = append(where.Open, summary.Use(run))
		} else if !slices.Contains(where.Exceptions, e) {
			where.Exceptions = append(where.Exceptions, e)
		}
	}
	return where
}
