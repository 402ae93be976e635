// Package sbomstore is the catalog's durable store of SBOMs. It keeps the files of package sbomfile, the rows of
// package storage and the index in step.
//
// It holds the SBOMs of the built-in store, and a copy of those in other outputs. They arrive from a Job (upload.go),
// from an output (Copy) or from a backup (backup.go), and leave only when their retention ends (retention.go).
//
// A file is written before its row, and deleted before it. A crash can therefore leave a file without a row, as the
// loss of the database does, and the next sweep adopts it.
package sbomstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// maxParsers limits how many SBOMs have their packages in memory at once.
const maxParsers = 3

// Store is safe for concurrent use.
type Store struct {
	Files *sbomfile.Dir
	Index *index.Index
	rows  storage.SBOMs
	clock clock.PassiveClock

	parsers *semaphore.Weighted
	// mu is held while an SBOM's file or row is added or deleted.
	mu sync.Mutex
}

// Open returns the store whose files are in dir. It reads none of them.
func Open(ctx context.Context, db storage.Database, dir string, clk clock.PassiveClock) (*Store, error) {
	packages, err := index.Load(ctx, db)
	if err != nil {
		return nil, err
	}
	files, err := sbomfile.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Store{Files: files, Index: packages, rows: db, clock: clk, parsers: semaphore.NewWeighted(maxParsers)}, nil
}

// Describe returns an SBOM's row, or the zero value if there is none.
func (s *Store) Describe(ctx context.Context, checksum string) (storage.SBOM, error) {
	return s.rows.SBOM(ctx, checksum)
}

// Verify reads a whole SBOM, and returns its name. It fails with sbomfile.ErrMissing unless the SBOM is intact.
func (s *Store) Verify(checksum string) (sbomfile.Name, error) {
	name, err := s.Files.Find(checksum)
	if err != nil {
		return name, err
	}
	return name, s.Files.Verify(name)
}

// Download copies an SBOM to w. The caller must discard what was written if there is an error.
func (s *Store) Download(checksum string, w io.Writer) error {
	name, err := s.Files.Find(checksum)
	if err != nil {
		return err
	}
	return s.Files.Read(name, func(r io.Reader) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// Copy stores an SBOM that is being read from an output, unless it cannot be parsed.
func (s *Store) Copy(ctx context.Context, name sbomfile.Name, content io.Reader, limit int64) error {
	staged, err := s.Files.Stage(name, content, limit)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := s.validate(ctx, staged); err != nil {
		return err
	}
	return staged.Commit()
}

// Link records that an ImageScan gives an SBOM to an image. It writes nothing if that is known.
func (s *Store) Link(ctx context.Context, name sbomfile.Name, image storage.Image) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	current, err := s.rows.SBOM(ctx, name.Checksum)
	if err != nil || (slices.Contains(current.Images, image) && current.UnusedSince.IsZero()) {
		return err
	}
	row := s.newRow(name)
	row.Recorded = true
	row.Images = []storage.Image{image}
	return s.rows.MergeSBOMs(ctx, row)
}

func (s *Store) newRow(name sbomfile.Name) storage.SBOM {
	return storage.SBOM{Checksum: name.Checksum, Format: string(name.Format), StoredAt: s.clock.Now()}
}

// Source passes an SBOM's content to consume, and fails if it then finds that the content was wrong.
type Source func(consume func(io.Reader) error) error

// IndexFile makes a stored SBOM searchable.
func (s *Store) IndexFile(ctx context.Context, name sbomfile.Name) error {
	return s.IndexFrom(ctx, name, func(consume func(io.Reader) error) error { return s.Files.Read(name, consume) })
}

// IndexFrom makes an SBOM searchable, with the details from its scan record if that is stored.
func (s *Store) IndexFrom(ctx context.Context, name sbomfile.Name, source Source) error {
	if err := s.parsers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.parsers.Release(1)

	document, err := parseSBOM(name, source)
	if err != nil {
		return err
	}
	err = s.addDetails(name.Checksum, document)
	if err != nil && !errors.Is(err, sbomfile.ErrMissing) {
		log.FromContext(ctx).Info("Indexing an SBOM without its scan record", "checksum", name.Checksum, "cause", err.Error())
	}
	return s.Index.Add(ctx, name.Checksum, document)
}

func parseSBOM(name sbomfile.Name, source Source) (document *sbom.Document, err error) {
	err = source(func(r io.Reader) (err error) {
		document, err = sbom.Read(r, name.Format)
		return asInvalid(err, string(name.Format))
	})
	return document, err
}

func (s *Store) addDetails(checksum string, document *sbom.Document) error {
	record, err := parseRecord(func(consume func(io.Reader) error) error {
		return s.Files.Read(sbomfile.RecordOf(checksum), consume)
	})
	if err == nil {
		document.AddDetails(record)
	}
	return err
}

func parseRecord(source Source) (record *sbom.Document, err error) {
	err = source(func(r io.Reader) (err error) {
		record, err = sbom.ReadRecord(r)
		return asInvalid(err, "a scan record")
	})
	return record, err
}

// asInvalid marks a parser's error as one that would happen again.
func asInvalid(err error, expected string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sbom.ErrOverLimit):
		return fmt.Errorf("%w: %w", sbomfile.ErrInvalid, err)
	}
	return fmt.Errorf("%w: it is not %s: %w", sbomfile.ErrInvalid, expected, err)
}
