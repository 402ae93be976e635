package matchserver

import (
	"context"
	"errors"
	"fmt"

	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
)

// These limit a batch of fragments.
const (
	maxFragments     = 2000
	maxFragmentBytes = 16 << 20
)

// historyWork returns fragments to match, or else SBOMs to split.
func (s *server) historyWork(ctx context.Context, request *matchapi.WorkRequest) (work matchapi.Work, err error) {
	if request.FragmentFormat == "" {
		return work, nil
	}
	if err := s.Archive.UseMatcher(ctx, request.DatabaseID, request.FragmentFormat); err != nil {
		return work, err
	}

	due, err := s.Archive.Due(ctx, maxFragments)
	for i, size := 0, 0; i < len(due) && size < maxFragmentBytes; i++ {
		work.Fragments = append(work.Fragments, matchapi.Fragment{ID: archive.FragmentID(&due[i]), Data: due[i].Data})
		size += len(due[i].Data)
	}
	if err != nil || len(due) > 0 {
		return work, err
	}

	var fatal []string
	work.Split, fatal = s.queue.next(s.Archive.Unsplit, s.Clock.Now())
	for _, checksum := range fatal {
		failed := map[string]matchapi.Split{checksum: {Problem: crashMessage}}
		failures := &matchapi.Splits{FragmentFormat: request.FragmentFormat, SBOMs: failed}
		err = errors.Join(err, s.Archive.PutSplits(ctx, failures))
		s.queue.gaveUp(checksum)
	}
	return work, err
}

func (s *server) putSplits(ctx context.Context, splits *matchapi.Splits) (any, error) {
	if splits.FragmentFormat != s.Archive.Progress().Format {
		return nil, nil // Another matcher has taken over.
	}
	for checksum := range splits.SBOMs {
		// If the scan record has arrived in the meantime, the SBOM stays due.
		if s.queue.finished(checksum) && s.Files.Verify(sbomfile.RecordOf(checksum)) == nil {
			delete(splits.SBOMs, checksum)
		}
	}
	return nil, s.Archive.PutSplits(context.WithoutCancel(ctx), splits)
}

func (s *server) putFragmentResults(ctx context.Context, batch *matchapi.Batch) (any, error) {
	results, err := batch.Unpack()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return nil, s.Archive.PutResults(context.WithoutCancel(ctx), batch.DatabaseID, results)
}
