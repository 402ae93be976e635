package query

import (
	"iter"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// currentReports finds the reports that are in memory for the SBOMs in the history. Those are the SBOMs of what still
// runs, which is most of any recent time. Reading all of their findings from the archive would take seconds.
type currentReports struct{ *findings.Snapshot }

// of returns nil unless the source has a report from the database in use.
func (c currentReports) of(source *past.Source) *findings.Report {
	if report, ok := c.Of(source.Image.Checksum); ok && c.IsCurrent(report) {
		return report
	}
	return nil
}

func (c currentReports) has(source *past.Source) bool { return c.of(source) != nil }

// addTo adds the findings and gaps of the reports. The archive may have added the same finding for other runs.
// A report's times show when anybody first ran its image, so they need withTimes.
func (c currentReports) addTo(in *pastInquiry, withTimes bool) {
	type found struct {
		past.Finding
		runs []int
	}
	reader, byFinding := newReportReader(c.Snapshot, ""), map[*findings.Finding]*found{}
	add := func(entry findings.Entry, run int) {
		f := byFinding[entry.Finding]
		if f == nil {
			f = &found{Finding: past.Finding{Finding: reader.convert(entry.Finding)}}
			f.Runs = func() []int { return f.runs }
			byFinding[entry.Finding], in.findings = f, append(in.findings, &f.Finding)
		}
		if f.runs = append(f.runs, run); withTimes {
			f.FirstKnown = schedule.Earliest(f.FirstKnown, entry.FirstSeen())
		}
	}

	for run, report := range c.in(in.Selection) {
		for _, entry := range report.Entries {
			add(entry, run)
		}
		for _, gap := range report.Gaps {
			if concerns(&gap, "") {
				in.addGap(gap.Kind, gap.Message, run)
			}
		}
	}
}

// in yields each report with the index of its run.
func (c currentReports) in(s *past.Selection) iter.Seq2[int, *findings.Report] {
	return func(yield func(int, *findings.Report) bool) {
		for i := range s.Runs {
			for j := range s.Runs[i].Sources {
				if report := c.of(&s.Runs[i].Sources[j]); report != nil && !yield(i, report) {
					return
				}
			}
		}
	}
}

// levelOf returns false if a run's only source has no report, or one that another attempt may replace.
func (c currentReports) levelOf(s *past.Selection, run int, exceptions past.Exceptions) (level summary.Level, _ bool) {
	report := c.of(&s.Runs[run].Sources[0])
	if report == nil || report.HasFailed() {
		return level, false
	}
	if slices.ContainsFunc(report.Gaps, func(gap catalogapi.MatchGap) bool { return hidesAnyFinding(&gap) }) {
		level = summary.LevelUnknown
	}
	for _, entry := range report.Entries {
		record := entry.Advisory.Record()
		if summary.LevelOf(record) <= level {
			continue
		}
		finding := &past.Finding{Finding: &exposure.Finding{Advisory: record, Package: entry.Package}}
		if s.Covering(exceptions, finding)(run) == nil {
			level = summary.LevelOf(record)
		}
	}
	return level, true
}

func hidesAnyFinding(gap *catalogapi.MatchGap) bool {
	return concerns(gap, "") && couldHideFinding(gap.Kind)
}
