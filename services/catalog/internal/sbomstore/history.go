package sbomstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
)

// maxHistoryEntrySize is more than any entry of the history has, once it is decompressed.
const maxHistoryEntrySize = 256 << 20

// AddToArchive makes a stored SBOM searchable in the history. See archive.Addition for the series.
func (s *Store) AddToArchive(ctx context.Context, checksum, series string) error {
	return s.withDocument(ctx, checksum, func(parsed *sbom.Document) error {
		defer s.Findings.Notify()
		document, packages := index.NewDocument(checksum, parsed)
		return s.Archive.Add(ctx, archive.Addition{Series: series, Document: document, Packages: packages})
	})
}

// Read parses a stored SBOM, with the details from its scan record. Its packages are sorted.
func (s *Store) Read(ctx context.Context, checksum string) (document *sbom.Document, err error) {
	err = s.withDocument(ctx, checksum, func(parsed *sbom.Document) error {
		slices.SortFunc(parsed.Packages, sbom.Compare)
		document = parsed
		return nil
	})
	return document, err
}

func (s *Store) withDocument(ctx context.Context, checksum string, use func(*sbom.Document) error) error {
	name, err := s.Files.Find(checksum)
	if err != nil {
		return err
	}
	return s.parsers.run(ctx, func(p *parser) error {
		parsed, err := p.parse(ctx, name, s.sourceOf(name))
		if err == nil {
			err = s.addDetails(ctx, p, checksum, parsed)
		}
		if err != nil {
			return err
		}
		return use(parsed)
	})
}

func (s *Store) backUpHistory(ctx context.Context, snapshot *history.Snapshot, out *backup.Writer) error {
	entriesIn := func(dir string) func([]byte) error {
		count := 0
		return func(data []byte) error {
			count++
			compressed := zstd.EncodeTo(nil, data)
			return out.Add(fmt.Sprintf("%s%06d.zst", dir, count), int64(len(compressed)), bytes.NewReader(compressed))
		}
	}
	if err := snapshot.ExportPeriods(entriesIn(backup.PeriodsDir)); err != nil {
		return err
	}
	if err := snapshot.ExportCoverage(entriesIn(backup.CoverageDir)); err != nil {
		return err
	}
	firstKnown, err := s.Archive.ExportFirstKnown(ctx)
	if err != nil || len(firstKnown) == 0 {
		return err
	}
	return entriesIn(backup.FirstKnownDir)(firstKnown)
}

func (r *restoration) readHistory(entry string, content io.Reader) error {
	decompressed := sbomfile.Decompress(content)
	defer decompressed.Close()
	data, err := io.ReadAll(io.LimitReader(decompressed, maxHistoryEntrySize+1))
	switch {
	case err != nil:
	case len(data) > maxHistoryEntrySize:
		err = fmt.Errorf("it is larger than %d MiB", maxHistoryEntrySize>>20)
	case strings.HasPrefix(entry, backup.PeriodsDir):
		err = r.history.ReadPeriods(data)
	case strings.HasPrefix(entry, backup.CoverageDir):
		err = r.history.ReadCoverage(data)
	case strings.HasPrefix(entry, backup.FirstKnownDir):
		r.firstKnown, err = data, findings.ValidateTimes(data)
	default:
		err = errors.New("it is unknown")
	}
	if err != nil {
		return fmt.Errorf("%w: the entry %.200q: %w", backup.ErrInvalid, entry, err)
	}
	return nil
}
