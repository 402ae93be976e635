package worker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// retryNames is how long the advisory names wait after they could not be sent.
const retryNames = 30 * time.Second

// session is the use of one database.
type session struct {
	worker   *Worker
	engine   Engine
	database catalogapi.VulnerabilityDatabase
	cancel   context.CancelFunc
	running  sync.WaitGroup

	namesFailedAt time.Time
}

func (s *session) run(ctx context.Context) {
	var failures failureLog
	for ctx.Err() == nil {
		backoff.Sleep(ctx, failures.record(ctx, s.worker.Log, "Cannot match", s.step(ctx)))
	}
}

// step reports the status each time, because the catalog may have restarted or lost its disk since the last.
func (s *session) step(ctx context.Context) error {
	response, err := s.worker.report(ctx)
	if err != nil {
		return err
	}
	if response.NeedsAdvisoryNames && time.Since(s.namesFailedAt) >= retryNames {
		// Without the names, the catalog cannot rule an advisory out. It can still list findings, so matching goes on.
		if err := s.sendAdvisoryNames(ctx); err != nil && ctx.Err() == nil {
			s.namesFailedAt = time.Now()
			s.worker.Log.Error(err, "Could not send the names of the advisories")
		}
	}

	work, err := s.worker.Catalog.NextWork(ctx, matchapi.WorkRequest{
		Process: s.worker.process, DatabaseID: s.database.ID, FragmentFormat: s.worker.FragmentFormat,
	})
	switch {
	case err != nil:
		return err
	case len(work.Checksums) > 0:
		return s.matchBatch(ctx, work.Checksums)
	case len(work.Split) > 0:
		return s.splitBatch(ctx, work.Split)
	}
	return s.matchFragments(ctx, work.Fragments)
}

func (s *session) sendAdvisoryNames(ctx context.Context) error {
	request := matchapi.AdvisoryNames{DatabaseID: s.database.ID}
	err := s.engine.KnownAdvisories(ctx, func(name string) error {
		request.Names = append(request.Names, name)
		return nil
	})
	if err != nil {
		return fmt.Errorf("reading the database: %w", err)
	}
	return s.worker.Catalog.PutAdvisoryNames(ctx, request)
}
