package matchserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
)

// recheckEvery is how often a waiting request looks for work that no change has announced, such as a deferred SBOM.
const recheckEvery = 2 * time.Second

const crashMessage = "The matcher stopped each time that it tried this SBOM, probably for lack of memory. " +
	"Raise the chart's matcher.resources.limits.memory; it is tried again later."

func (s *server) awaitWork(ctx context.Context, request *matchapi.WorkRequest) (any, error) {
	if request.DatabaseID == "" {
		return nil, errNoDatabase
	}
	s.queue.endBatch(request.Process)
	pending := func(limit int) []string { return s.Findings.Pending(request.DatabaseID, limit) }

	deadline := s.Clock.Now().Add(matchapi.MaxWait)
	for {
		changed := s.Findings.Changed()
		batch, fatal := s.queue.next(pending, s.Clock.Now())
		if err := s.giveUp(ctx, request.DatabaseID, fatal); err != nil {
			return nil, err
		}
		if len(batch) > 0 {
			return matchapi.Work{Checksums: batch}, nil
		}
		work, err := s.historyWork(ctx, request)
		if err != nil || len(work.Split)+len(work.Fragments) > 0 || !s.Clock.Now().Before(deadline) {
			return work, err
		}
		select {
		case <-ctx.Done():
			return nil, errors.New("it is shutting down")
		case <-changed:
		case <-s.Clock.After(recheckEvery):
		}
	}
}

func (s *server) giveUp(ctx context.Context, databaseID string, checksums []string) error {
	for _, checksum := range checksums {
		result := map[string]*vuln.Result{checksum: matchapi.Failure(crashMessage)}
		if err := s.Findings.Put(ctx, databaseID, result); err != nil {
			return err
		}
		s.queue.gaveUp(checksum)
		s.Log.Info("Gave up on an SBOM that stops the matcher", "checksum", checksum)
	}
	return nil
}

// serveDocument stores no result for an SBOM that it cannot read. That SBOM stays unmatched until its file is back.
func (s *server) serveDocument(w http.ResponseWriter, r *http.Request) {
	checksum := r.PathValue("checksum")
	file, name, err := s.openDocument(checksum)
	if err != nil {
		s.queue.unreadable(checksum, s.Clock.Now())
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	defer file.Close()

	s.queue.fetched(checksum, name.Format == sbomfile.Record)
	w.Header().Set("Content-Type", "application/zstd")
	http.ServeContent(w, r, "", time.Time{}, file)
}

// openDocument verifies the file first, which sets a damaged one aside.
func (s *server) openDocument(checksum string) (*os.File, sbomfile.Name, error) {
	name := sbomfile.RecordOf(checksum)
	err := s.Files.Verify(name)
	if errors.Is(err, sbomfile.ErrMissing) {
		if name, err = s.Files.Find(checksum); err == nil {
			err = s.Files.Verify(name)
		}
	}
	if err != nil {
		return nil, name, err
	}
	file, err := s.Files.OpenCompressed(name)
	return file, name, err
}

func (s *server) putResults(ctx context.Context, batch *matchapi.Batch) (any, error) {
	if batch.DatabaseID == "" {
		return nil, errNoDatabase
	}
	results, err := batch.Unpack()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	var lackedRecord []string
	for checksum := range results {
		if s.queue.finished(checksum) {
			lackedRecord = append(lackedRecord, checksum)
		}
	}

	ctx = context.WithoutCancel(ctx) // A result must not stay without the check that follows.
	if err := s.Findings.Put(ctx, batch.DatabaseID, results); err != nil {
		return nil, err
	}
	// A record that arrived during the match found no result to invalidate.
	for _, checksum := range lackedRecord {
		if s.Files.Verify(sbomfile.RecordOf(checksum)) == nil {
			err = errors.Join(err, s.Findings.Invalidate(ctx, checksum))
		}
	}
	return nil, err
}
