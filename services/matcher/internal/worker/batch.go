package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// matchTimeout keeps one SBOM or fragment from holding up the others. The engine reports it as a gap.
const matchTimeout = 5 * time.Minute

// matchBatch posts the results that it has, even if some SBOMs could not be fetched. The catalog offers those again.
func (s *session) matchBatch(ctx context.Context, checksums []string) error {
	results, err := mapDocuments(ctx, s.worker, checksums, func(checksum string, document io.Reader) *vuln.Result {
		return s.match(ctx, checksum, document)
	})
	// A match that was cancelled looks like one that failed.
	if ctx.Err() != nil {
		return err
	}
	return errors.Join(err, poster[*vuln.Result]{
		put: func(run map[string]*vuln.Result) error {
			return s.worker.Catalog.PutResults(ctx, s.database.ID, run)
		},
		substitute: unstoredResult,
	}.post(slices.Sorted(maps.Keys(results)), results))
}

func (s *session) match(ctx context.Context, checksum string, document io.Reader) *vuln.Result {
	limited, cancel := context.WithTimeout(ctx, matchTimeout)
	defer cancel()
	start := time.Now()
	result := s.engine.Match(limited, document)
	if ctx.Err() == nil {
		s.observe(checksum, result, time.Since(start))
	}
	return result
}

func (s *session) observe(checksum string, result *vuln.Result, took time.Duration) {
	matchSeconds.Observe(took.Seconds())
	if cause, failed := failureOf(result); failed {
		matchErrors.Inc()
		s.worker.Log.Info("Could not match all of an SBOM", "checksum", checksum, "cause", cause)
	}
}

func failureOf(result *vuln.Result) (cause string, failed bool) {
	for _, gap := range result.Gaps {
		if gap.Kind == catalogapi.GapMatcherError {
			return gap.Message, true
		}
	}
	return "", false
}

func unstoredResult(cause error) *vuln.Result {
	return matchapi.Failure(fmt.Sprintf("The SBOM's findings could not be stored: %v.", cause))
}
