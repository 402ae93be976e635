package worker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
)

// mapDocuments fetches SBOMs concurrently, and returns what process makes of each, by checksum. It skips those that
// the catalog cannot read. After an error it still returns the others.
func mapDocuments[T any](
	ctx context.Context, w *Worker, checksums []string, process func(checksum string, document io.Reader) T,
) (map[string]T, error) {
	var (
		mu     sync.Mutex
		values = map[string]T{}
		group  errgroup.Group
	)
	group.SetLimit(w.Concurrency)
	for _, checksum := range checksums {
		group.Go(func() error {
			document, err := w.fetch(ctx, checksum)
			if errors.Is(err, matchapi.ErrNoDocument) {
				w.Log.V(1).Info("Skipped an SBOM", "checksum", checksum, "cause", err.Error())
				return nil
			}
			if err != nil {
				return err
			}
			defer document.Close()
			value := process(checksum, document)
			mu.Lock()
			defer mu.Unlock()
			values[checksum] = value
			return nil
		})
	}
	return values, group.Wait()
}

func (w *Worker) fetch(ctx context.Context, checksum string) (*zstd.Decoder, error) {
	compressed, err := w.Catalog.Document(ctx, checksum)
	if err != nil {
		return nil, err
	}
	return zstd.NewReader(bytes.NewReader(compressed), zstd.WithDecoderConcurrency(1))
}
