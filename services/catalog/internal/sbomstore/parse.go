package sbomstore

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/semaphore"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
)

const (
	// maxParsers limits how many SBOMs have their packages in memory at once. Only one of them may be large.
	maxParsers = 3
	// largeSize is the size above which an SBOM is large. Its scan record counts too.
	largeSize = 16 << 20
)

// Source passes an SBOM's content to consume, and fails if it then finds that the content was wrong.
type Source func(consume func(io.Reader) error) error

// parsers bounds the memory of parsing. An SBOM's size is not known in advance, so a parser waits for its turn at the
// point where its SBOM turns out to be large.
type parsers struct{ all, large *semaphore.Weighted }

func newParsers() parsers {
	return parsers{all: semaphore.NewWeighted(maxParsers), large: semaphore.NewWeighted(1)}
}

// run waits for a free parser. work must not keep a document after it has returned.
func (ps parsers) run(ctx context.Context, work func(*parser) error) error {
	if err := ps.all.Acquire(ctx, 1); err != nil {
		return err
	}
	defer ps.all.Release(1)

	p := &parser{large: ps.large}
	defer func() {
		if p.holdsLarge {
			ps.large.Release(1)
		}
	}()
	return work(p)
}

// parser parses one SBOM and its scan record.
type parser struct {
	large      *semaphore.Weighted
	holdsLarge bool
	bytesRead  int64
}

// parse fails with sbomfile.ErrInvalid only if it would fail again.
func (p *parser) parse(ctx context.Context, name sbomfile.Name, source Source) (document *sbom.Document, err error) {
	err = source(func(r io.Reader) (err error) {
		document, err = readDocument(meteredReader{cancellableReader{ctx: ctx, Reader: r}, p}, name)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	})
	return document, err
}

func readDocument(r io.Reader, name sbomfile.Name) (*sbom.Document, error) {
	if name.Format == sbomfile.Record {
		record, err := sbom.ReadRecord(r)
		return record, asInvalid(err, "a scan record")
	}
	document, err := sbom.Read(r, name.Format)
	return document, asInvalid(err, string(name.Format))
}

func asInvalid(err error, expected string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sbom.ErrOverLimit):
		return fmt.Errorf("%w: %w", sbomfile.ErrInvalid, err)
	}
	return fmt.Errorf("%w: it is not %s: %w", sbomfile.ErrInvalid, expected, err)
}

// cancellableReader fails once its context has ended.
type cancellableReader struct {
	io.Reader
	ctx context.Context
}

func (r cancellableReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(buffer)
}

// meteredReader blocks after largeSize bytes, until no other parser has a large SBOM.
type meteredReader struct {
	cancellableReader
	parser *parser
}

func (r meteredReader) Read(buffer []byte) (int, error) {
	p := r.parser
	if p.bytesRead > largeSize && !p.holdsLarge {
		if err := p.large.Acquire(r.ctx, 1); err != nil {
			return 0, err
		}
		p.holdsLarge = true
	}
	count, err := r.cancellableReader.Read(buffer)
	p.bytesRead += int64(count)
	return count, err
}
