package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// matchTimeout keeps one SBOM from holding up the others. The engine reports it as a gap.
const matchTimeout = 5 * time.Minute

// matchBatch posts the results that it has, even if some SBOMs could not be fetched. The catalog offers those again.
func (s *session) matchBatch(ctx context.Context, checksums []string) error {
	var (
		mu      sync.Mutex
		results = map[string]*vuln.Result{}
		group   errgroup.Group
	)
	group.SetLimit(s.worker.Concurrency)
	for _, checksum := range checksums {
		group.Go(func() error {
			result, err := s.match(ctx, checksum)
			if errors.Is(err, matchapi.ErrNoDocument) {
				s.worker.Log.V(1).Info("Skipped an SBOM", "checksum", checksum, "cause", err.Error())
				return nil
			}
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				results[checksum] = result
			}
			return err
		})
	}

	err := group.Wait()
	// A match that was cancelled looks like one that failed.
	if ctx.Err() != nil || len(results) == 0 {
		return err
	}
	return errors.Join(err, s.post(ctx, results))
}

func (s *session) match(ctx context.Context, checksum string) (*vuln.Result, error) {
	compressed, err := s.worker.Catalog.Document(ctx, checksum)
	if err != nil {
		return nil, err
	}
	document, err := zstd.NewReader(bytes.NewReader(compressed), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer document.Close()

	limited, cancel := context.WithTimeout(ctx, matchTimeout)
	defer cancel()
	start := time.Now()
	result := s.engine.Match(limited, document)
	if ctx.Err() == nil {
		s.observe(checksum, result, time.Since(start))
	}
	return result, nil
}

func (s *session) observe(checksum string, result *vuln.Result, took time.Duration) {
	matchSeconds.Observe(took.Seconds())
	isError := func(gap catalogapi.MatchGap) bool { return gap.Kind == catalogapi.GapMatcherError }
	if i := slices.IndexFunc(result.Gaps, isError); i >= 0 {
		matchErrors.Inc()
		s.worker.Log.Info("Could not match all of an SBOM", "checksum", checksum, "cause", result.Gaps[i].Message)
	}
}

// post sends the results one by one if the catalog cannot take them together, and replaces one that it cannot take at
// all. Otherwise the same batch would be offered for ever.
func (s *session) post(ctx context.Context, results map[string]*vuln.Result) error {
	put := func(checksum string, result *vuln.Result) error {
		return s.worker.Catalog.PutResults(ctx, s.database.ID, map[string]*vuln.Result{checksum: result})
	}
	if err := s.worker.Catalog.PutResults(ctx, s.database.ID, results); !isPermanent(err) {
		return err
	}
	for checksum, result := range results {
		err := put(checksum, result)
		if isPermanent(err) {
			err = put(checksum, matchapi.Failure(fmt.Sprintf("The SBOM's findings could not be stored: %v.", err)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isPermanent(err error) bool {
	refused, isRefused := errors.AsType[*catalogupload.RefusedError](err)
	return errors.Is(err, matchapi.ErrTooLarge) || (isRefused && refused.Status == http.StatusBadRequest)
}
