package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
)

// splitBatch posts the splits that it has, even if some SBOMs could not be fetched. The catalog offers those again.
func (s *session) splitBatch(ctx context.Context, checksums []string) error {
	splits, err := mapDocuments(ctx, s.worker, checksums, s.split)
	return errors.Join(err, poster[matchapi.Split]{
		put: func(run map[string]matchapi.Split) error {
			return s.worker.Catalog.PutSplits(ctx, matchapi.Splits{FragmentFormat: s.worker.FragmentFormat, SBOMs: run})
		},
		substitute: func(cause error) matchapi.Split {
			return matchapi.Split{Problem: fmt.Sprintf("The SBOM's fragments could not be stored: %v.", cause)}
		},
	}.post(slices.Sorted(maps.Keys(splits)), splits))
}

func (s *session) split(checksum string, document io.Reader) matchapi.Split {
	fragments, err := s.worker.Split(document)
	if err != nil {
		s.worker.Log.Info("Could not split an SBOM", "checksum", checksum, "cause", err.Error())
		return matchapi.Split{Problem: fmt.Sprintf("The SBOM could not be split: %v.", err)}
	}
	return matchapi.Split{Fragments: fragments}
}

// matchFragments posts a result for every fragment, in the order in which they were given.
func (s *session) matchFragments(ctx context.Context, fragments []matchapi.Fragment) error {
	matched := make([]*vuln.Result, len(fragments))
	var group errgroup.Group
	group.SetLimit(s.worker.Concurrency)
	for i, fragment := range fragments {
		group.Go(func() error {
			if ctx.Err() == nil {
				matched[i] = s.matchFragment(ctx, fragment)
			}
			// A match that was cancelled looks like one that failed.
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	ids, results := make([]string, len(fragments)), make(map[string]*vuln.Result, len(fragments))
	for i, fragment := range fragments {
		ids[i], results[fragment.ID] = fragment.ID, matched[i]
	}
	s.logFailures(ids, results)
	return poster[*vuln.Result]{
		put: func(run map[string]*vuln.Result) error {
			return s.worker.Catalog.PutFragmentResults(ctx, s.database.ID, run)
		},
		substitute: unstoredResult,
	}.post(ids, results)
}

func (s *session) matchFragment(ctx context.Context, fragment matchapi.Fragment) *vuln.Result {
	limited, cancel := context.WithTimeout(ctx, matchTimeout)
	defer cancel()
	return s.engine.MatchFragment(limited, fragment.Data)
}

// logFailures writes one line for a batch, because a damaged database fails thousands of fragments alike.
func (s *session) logFailures(ids []string, results map[string]*vuln.Result) {
	var causes []string
	for _, id := range ids {
		if cause, failed := failureOf(results[id]); failed {
			causes = append(causes, cause)
		}
	}
	if len(causes) > 0 {
		s.worker.Log.Info("Could not match some fragments", "count", len(causes), "cause", causes[0])
	}
}
