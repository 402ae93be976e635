package findings

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Put stores the results of matching SBOMs, keyed by checksum, in one transaction. It ignores those of SBOMs that are
// not indexed. The caller must not change the results afterwards.
func (s *Store) Put(ctx context.Context, databaseID string, results map[string]*vuln.Result) error {
	if err := validate(databaseID, results); err != nil {
		return err
	}
	s.writeMu.Lock()
	defer s.writeMu.Unlock()

	staged, reports := s.distinct.stage(), maps.Clone(s.Snapshot().reports)
	var change storage.FindingsChange
	for checksum, result := range results {
		if _, indexed := s.index.Document(checksum); !indexed {
			continue
		}
		previous := reports[checksum]
		report := newReport(databaseID, result, previous, staged)
		if err := s.date(ctx, checksum, report, previous, &change); err != nil {
			return err
		}

		row := storage.Report{Checksum: checksum, DatabaseID: databaseID}
		if previous != nil && previous.hasSameContent(report) {
			report = previous.from(databaseID)
		} else {
			row.Data = encodeReport(report)
			s.mayHaveOrphans = s.mayHaveOrphans || previous != nil
		}
		report.scheduleRetry(previous, s.clock.Now())
		change.Reports = append(change.Reports, row)
		reports[checksum] = report
	}

	if err := staged.addRows(&change); err != nil {
		return err
	}
	if err := s.db.ChangeFindings(ctx, change); err != nil {
		return err
	}
	staged.commit()
	s.publish(func(next *Snapshot) {
		next.reports = reports
		if len(staged.added.advisories) > 0 {
			next.byName = s.distinct.indexByName()
		}
	})
	return nil
}

func validate(databaseID string, results map[string]*vuln.Result) error {
	if databaseID == "" {
		return errNoDatabaseID
	}
	isUnnamed := func(f vuln.Finding) bool { return f.Advisory == nil || f.Advisory.ID == "" }
	for checksum, result := range results {
		if result == nil || slices.ContainsFunc(result.Findings, isUnnamed) {
			return fmt.Errorf("the result for %.80q is missing, or has a finding without an advisory", checksum)
		}
	}
	return nil
}

// newReport returns a result's report, without the times. previous may be nil.
func newReport(databaseID string, result *vuln.Result, previous *Report, staged *staging) *Report {
	report := &Report{DatabaseID: databaseID, Layers: result.Layers, Entries: make([]Entry, 0, len(result.Findings))}
	for _, gap := range result.Gaps {
		gap.Message, gap.Images = truncate(gap.Message, maxTextLength), nil
		report.Gaps = append(report.Gaps, gap)
	}
	layers := make(map[*Finding]string, len(result.Findings))
	for i := range result.Findings {
		layers[staged.finding(&result.Findings[i])] = result.Findings[i].Layer
	}
	if previous != nil && report.HasFailed() {
		keepUnreported(layers, previous)
		if len(report.Layers) == 0 {
			report.Layers = previous.Layers
		}
	}

	report.layerNames = sets.List(sets.New(slices.Collect(maps.Values(layers))...))
	for finding, layer := range layers {
		position, _ := slices.BinarySearch(report.layerNames, layer)
		report.Entries = append(report.Entries, Entry{Finding: finding, layer: uint32(position)})
	}
	slices.SortFunc(report.Entries, compareEntries)
	report.keys = keysOf(report.Entries)
	return report
}

// HasFailed reports whether matching failed for the SBOM, or for one of its packages.
func (r *Report) HasFailed() bool {
	isError := func(gap catalogapi.MatchGap) bool { return gap.Kind == catalogapi.GapMatcherError }
	return slices.ContainsFunc(r.Gaps, isError)
}

// retryFailed starts long, because the failure may have been a crash of the matcher.
var retryFailed = backoff.Exponential{First: 30 * time.Minute, Max: 24 * time.Hour}

// scheduleRetry must be called before the report is published. previous may be nil.
func (r *Report) scheduleRetry(previous *Report, now time.Time) {
	r.failures = 0
	if !r.HasFailed() {
		return
	}
	r.failures = 1
	if previous != nil {
		r.failures += previous.failures
	}
	r.retryAt = now.Add(retryFailed.Delay(r.failures))
}

// keepUnreported adds the previous findings that a failed match lacks, since it has not ruled them out.
func keepUnreported(layers map[*Finding]string, previous *Report) {
	type identity struct {
		advisory, source string
		pkg              packageKey
	}
	identify := func(f *Finding) identity {
		return identity{f.Advisory.Record().ID, f.Advisory.Record().Source, keyOf(f.Package)}
	}
	reported := sets.New[identity]()
	for finding := range layers {
		reported.Insert(identify(finding))
	}
	for _, entry := range previous.Entries {
		if !reported.Has(identify(entry.Finding)) {
			layers[entry.Finding] = previous.Layer(entry)
		}
	}
}

// Invalidate makes an SBOM pending again. Its findings stay until the next result replaces them.
func (s *Store) Invalidate(ctx context.Context, checksum string) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	report := s.Snapshot().reports[checksum]
	if report == nil || report.DatabaseID == "" {
		return nil
	}
	// Memory changes even if the disk is full, so that the report does not pass for a current one.
	s.replaceReports(map[string]*Report{checksum: report.from("")})
	return s.db.ChangeFindings(ctx, storage.FindingsChange{Reports: []storage.Report{{Checksum: checksum}}})
}

// replaceReports publishes reports that have no new findings. The caller holds writeMu.
func (s *Store) replaceReports(replacements map[string]*Report) {
	s.publish(func(next *Snapshot) {
		next.reports = maps.Clone(next.reports)
		maps.Copy(next.reports, replacements)
	})
}
