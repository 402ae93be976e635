// Package sbomstore is the catalog's durable store of SBOMs. It keeps the files of package sbomfile, the rows of
// package storage, the index, the findings and the history in step.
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
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Store is safe for concurrent use.
type Store struct {
	Files    *sbomfile.Dir
	Index    *index.Index
	Findings *findings.Store
	History  *history.Store
	Archive  *archive.Archive
	rows     storage.SBOMs
	clock    clock.PassiveClock

	parsers parsers
	// mu is held while an SBOM's file or row is added or deleted.
	mu sync.Mutex
}

// Open returns the store whose files are in dir. It reads none of them.
func Open(ctx context.Context, db storage.Database, dir string, clk clock.PassiveClock) (*Store, error) {
	s := &Store{rows: db, clock: clk, parsers: newParsers()}
	var group errgroup.Group
	group.Go(func() (err error) {
		s.History, err = history.Load(ctx, db)
		return err
	})
	group.Go(func() (err error) {
		if s.Index, err = index.Load(ctx, db); err != nil {
			return err
		}
		if s.Findings, err = findings.Open(ctx, db, s.Index, clk); err != nil {
			return err
		}
		s.Archive, err = archive.Open(ctx, db, clk)
		return err
	})
	err := group.Wait()
	if err == nil {
		s.Files, err = sbomfile.Open(dir)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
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

// Copy stores and indexes an SBOM that is being read from an output, unless it cannot be parsed.
func (s *Store) Copy(ctx context.Context, name sbomfile.Name, content io.Reader, limit int64) error {
	staged, err := s.Files.Stage(name, cancellableReader{ctx: ctx, Reader: content}, limit)
	if err != nil {
		return err
	}
	defer staged.Discard()
	return s.parsers.run(ctx, func(p *parser) error {
		document, err := p.parse(ctx, name, staged.Read)
		if err != nil {
			return err
		}
		err = staged.Commit()
		if _, indexed := s.Index.Document(name.Checksum); err != nil || indexed {
			return err
		}
		return s.addToIndex(ctx, p, name.Checksum, document)
	})
}

// Link records that an ImageScan gives an SBOM to an image. It writes nothing if that is known.
func (s *Store) Link(ctx context.Context, name sbomfile.Name, image storage.Image) error {
	if err := s.linkRow(ctx, name, image); err != nil {
		return err
	}
	return s.Findings.Inherit(ctx, name.Checksum)
}

func (s *Store) linkRow(ctx context.Context, name sbomfile.Name, image storage.Image) error {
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

// IndexFile makes a stored SBOM searchable.
func (s *Store) IndexFile(ctx context.Context, name sbomfile.Name) error {
	return s.IndexFrom(ctx, name, s.sourceOf(name))
}

func (s *Store) sourceOf(name sbomfile.Name) Source {
	return func(consume func(io.Reader) error) error { return s.Files.Read(name, consume) }
}

// IndexFrom makes an SBOM searchable, with the details from its scan record if that is stored.
func (s *Store) IndexFrom(ctx context.Context, name sbomfile.Name, source Source) error {
	return s.parsers.run(ctx, func(p *parser) error {
		document, err := p.parse(ctx, name, source)
		if err != nil {
			return err
		}
		return s.addToIndex(ctx, p, name.Checksum, document)
	})
}

func (s *Store) addToIndex(ctx context.Context, p *parser, checksum string, document *sbom.Document) error {
	if err := s.addDetails(ctx, p, checksum, document); err != nil {
		return err
	}
	defer s.Findings.Notify()
	return s.Index.Add(ctx, checksum, document)
}

// addDetails adds those of an SBOM's scan record, if that is stored.
func (s *Store) addDetails(ctx context.Context, p *parser, checksum string, document *sbom.Document) error {
	name := sbomfile.RecordOf(checksum)
	record, err := p.parse(ctx, name, s.sourceOf(name))
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		document.AddDetails(record)
	case !errors.Is(err, sbomfile.ErrMissing):
		log.FromContext(ctx).Info("Indexing an SBOM without its scan record", "checksum", checksum, "cause", err.Error())
	}
	return nil
}
