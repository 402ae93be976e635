package archive

import (
	"context"
	"time"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

func (a *Archive) loadFirstKnown(ctx context.Context, results []Result) error {
	var (
		keys  []storage.FindingID
		found []*Finding
	)
	for i := range results {
		for j := range results[i].Findings {
			finding := &results[i].Findings[j]
			keys, found = append(keys, findings.FirstSeenKey(finding.Advisory, &finding.Package)), append(found, finding)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	times, err := a.db.FirstKnown(ctx, keys...)
	for i, finding := range found {
		finding.FirstKnown = time.Unix(times[keys[i]], 0).UTC()
	}
	return err
}

// ExportFirstKnown returns when each finding was first known, for a backup. It is in the format of
// findings.EncodeTimes.
func (a *Archive) ExportFirstKnown(ctx context.Context) ([]byte, error) {
	times, err := a.db.FirstKnown(ctx)
	return findings.EncodeTimes(times), err
}

// RestoreFirstKnown merges a result of ExportFirstKnown into the archive. The earlier of two times wins.
func (a *Archive) RestoreFirstKnown(ctx context.Context, encoded []byte) error {
	return a.db.ChangeArchive(ctx, storage.ArchiveChange{FirstKnown: findings.DecodeTimes(encoded)})
}
