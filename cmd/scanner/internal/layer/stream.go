package layer

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"sync/atomic"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stocktake-k8s/stocktake/internal/registry/decompress"
)

const (
	bufferSize = 256 << 10
	// paddingChunkBytes is how much padding is read between checks of the size limit.
	paddingChunkBytes = 1 << 20
)

var (
	// ErrFetch marks a download that failed or did not match the manifest. A retry may succeed.
	ErrFetch = errors.New("it did not arrive whole")
	// ErrDamaged marks a layer that no container runtime could unpack.
	ErrDamaged = errors.New("it is damaged")
)

func damaged(err error) error { return fmt.Errorf("%w: %w", ErrDamaged, err) }

// Reader reads the layers of one image. It is safe for concurrent use.
type Reader struct {
	Filter Filter
	Limits Limits
	Log    *log.Logger

	initBudget   sync.Once
	sharedBudget budget
	// diskUsed is the total size of all spools.
	diskUsed atomic.Int64
}

func (r *Reader) imageBudget() *budget {
	r.initBudget.Do(func() { r.sharedBudget.limits = r.Limits })
	return &r.sharedBudget
}

// Read downloads and indexes a layer. It returns the layer only after verifying its digest.
func (r *Reader) Read(ctx context.Context, source Source) (*Layer, error) {
	read, err := r.stream(ctx, source, r.imageBudget(), nil)
	if err != nil {
		return nil, err
	}
	// Once ctx has ended, the Filter finds no packages in executables, so the index may lack some.
	if err := cmp.Or(ctx.Err(), read.keepLinkTargets(ctx, read.Root, "/")); err != nil {
		return nil, errors.Join(err, read.Close())
	}
	return read, nil
}

func (r *Reader) stream(ctx context.Context, source Source, budget *budget, refetch refetchSelector) (*Layer, error) {
	blob, err := source.Open()
	if err != nil {
		return nil, err
	}
	defer blob.Close()

	spoolFile, err := NewTemporaryFile()
	if err != nil {
		return nil, err
	}
	x := newIndexer(r, source, budget, spoolFile)
	x.refetch = refetch

	download := &downloadReader{ctx: ctx, Reader: blob}
	err = x.readLayer(ctx, download)
	if errors.Is(err, ErrDamaged) {
		// A corrupted download looks like a damaged layer until the source verifies the blob's digest, at the end.
		_, _ = io.Copy(io.Discard, download)
		if download.err != nil {
			err = fmt.Errorf("%w: %w", ErrFetch, download.err)
		}
	}
	if err != nil {
		return nil, errors.Join(err, spoolFile.Close())
	}
	return x.layer, nil
}

// readLayer decompresses and indexes a blob, and verifies the layer's DiffID.
func (x *indexer) readLayer(ctx context.Context, blob io.Reader) error {
	diffID := x.layer.DiffID
	hasher, err := v1.Hasher(diffID.Algorithm)
	if err != nil {
		return damaged(err)
	}
	uncompressed, err := decompress.NewReader(blob)
	if err != nil {
		return damaged(err)
	}
	defer uncompressed.Close()

	hashed := io.TeeReader(uncompressed, hasher)
	if err := x.readEntries(ctx, tar.NewReader(hashed)); err != nil {
		return err
	}
	if err := x.readPadding(hashed); err != nil {
		return err
	}
	if got := hex.EncodeToString(hasher.Sum(nil)); got != diffID.Hex {
		return damaged(fmt.Errorf("its content has the digest %s:%s", diffID.Algorithm, got))
	}

	x.layer.Root.finalize()
	return nil
}

func (x *indexer) readEntries(ctx context.Context, archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		// A path such as ../a is harmless here, because no path from a layer is created on disk.
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return damaged(err)
		}
		if err := x.addEntry(ctx, header, errorsAsDamage{archive}); err != nil {
			return err
		}
	}
}

// readPadding consumes whatever follows the end of the tar archive, because the DiffID covers that too.
func (x *indexer) readPadding(padding io.Reader) error {
	for {
		n, err := io.CopyN(io.Discard, padding, paddingChunkBytes)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damaged(err)
		}
		if err := x.charge(Usage{Bytes: n}); err != nil {
			return err
		}
	}
}

// downloadReader stops when its context ends, and remembers its first error.
type downloadReader struct {
	io.Reader
	ctx context.Context
	// mu is needed because a decoder may still be reading ahead after the layer has failed.
	mu  sync.Mutex
	err error
}

func (d *downloadReader) Read(buffer []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()

	if d.err == nil {
		d.err = d.ctx.Err()
	}
	if d.err != nil {
		return 0, d.err
	}

	n, err := d.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		d.err = err
	}
	return n, err
}

// errorsAsDamage wraps read errors in ErrDamaged, to distinguish them from errors in writing to the spool.
type errorsAsDamage struct{ io.Reader }

func (r errorsAsDamage) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}
