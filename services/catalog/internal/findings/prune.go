package findings

import (
	"context"
	"maps"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Prune removes the reports of the SBOMs that have left the index, and the findings and advisories that no report has.
// When an SBOM's findings were first seen stays until its retention ends.
func (s *Store) Prune(ctx context.Context) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()

	var change storage.FindingsChange
	reports := maps.Clone(s.Snapshot().reports)
	for checksum := range reports {
		if _, indexed := s.index.Document(checksum); !indexed {
			change.DeletedReports = append(change.DeletedReports, checksum)
			delete(reports, checksum)
		}
	}
	if len(change.DeletedReports) == 0 && !s.mayHaveOrphans {
		return nil
	}

	used := usedBy(reports)
	change.DeletedFindings = missingFrom(used.findings, s.distinct.findings)
	change.DeletedAdvisories = missingFrom(used.advisories, s.distinct.advisories)
	if len(change.DeletedReports)+len(change.DeletedFindings)+len(change.DeletedAdvisories) > 0 {
		if err := s.db.ChangeFindings(ctx, change); err != nil {
			return err
		}
		s.publish(func(next *Snapshot) { next.reports, next.byName = reports, used.indexByName() })
	}
	s.distinct, s.mayHaveOrphans = used, false
	return nil
}

func usedBy(reports map[string]*Report) *distinct {
	used := newDistinct()
	for _, report := range reports {
		for _, entry := range report.Entries {
			if used.findings[entry.id] == nil {
				used.findings[entry.id] = entry.Finding
				used.advisories[entry.Advisory.id] = entry.Advisory
				used.packages[keyOf(entry.Package)] = entry.Package
			}
		}
	}
	return used
}

func missingFrom[T any](used, all map[storage.FindingID]*T) (ids []storage.FindingID) {
	for id := range all {
		if used[id] == nil {
			ids = append(ids, id)
		}
	}
	return ids
}
