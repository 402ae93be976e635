package layer

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"sync/atomic"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"
	"github.com/klauspost/pgzip"
)

var (
	// ErrFetch marks a layer whose bytes did not arrive as its manifest has them. Another try may succeed.
	ErrFetch = errors.New("it did not arrive whole")
	// ErrDamaged marks a layer that no runtime could unpack.
	ErrDamaged = errors.New("it is damaged")
)

// Reader reads the layers of one image, several at a time.
type Reader struct {
	Filter Filter
	Limits Limits
	Log    *log.Logger

	once   sync.Once
	shared budget
	// disk counts the bytes that are kept.
	disk atomic.Int64
}

func (r *Reader) budget() *budget {
	r.once.Do(func() { r.shared.limits = r.Limits })
	return &r.shared
}

// Read returns a layer only once all of it has been verified.
func (r *Reader) Read(ctx context.Context, source Source) (*Layer, error) {
	return r.stream(ctx, source, r.budget(), nil)
}

func (r *Reader) stream(ctx context.Context, source Source, budget *budget, only chooser) (*Layer, error) {
	raw, err := source.Open()
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	file, err := newSpool()
	if err != nil {
		return nil, err
	}
	p := newPass(r, source, budget, file)
	p.only = only
	fetched := &watched{ctx: ctx, Reader: raw}
	if err = p.run(ctx, bufio.NewReaderSize(fetched, bufferSize)); errors.Is(err, ErrDamaged) {
		// A fault on the way looks the same until the source has checked its digest, at its end.
		if _, _ = io.Copy(io.Discard, fetched); fetched.err != nil {
			err = fmt.Errorf("%w: %w", ErrFetch, fetched.err)
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return p.layer, nil
}

func newSpool() (*os.File, error) {
	file, err := os.CreateTemp("", "stocktake-")
	if err == nil {
		_ = os.Remove(file.Name()) // it now goes with the process, however that ends
	}
	return file, err
}

func damaged(err error) error { return fmt.Errorf("%w: %w", ErrDamaged, err) }

func (p *pass) run(ctx context.Context, raw *bufio.Reader) error {
	sum, err := v1.Hasher(p.layer.DiffID.Algorithm)
	if err != nil {
		return damaged(err)
	}
	plain, err := decompress(raw)
	if err != nil {
		return damaged(err)
	}
	defer plain.Close()
	stream := io.TeeReader(plain, sum)
	archive := tar.NewReader(stream)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return damaged(err)
		}
		if err := p.add(ctx, header, marked{archive}); err != nil {
			return err
		}
	}
	for { // the digest covers the padding too
		n, err := io.CopyN(io.Discard, stream, 1<<20)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return damaged(err)
		} else if err := p.spend(Usage{Bytes: n}); err != nil {
			return err
		}
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != p.layer.DiffID.Hex {
		return damaged(fmt.Errorf("its content has the digest %s:%s", p.layer.DiffID.Algorithm, got))
	}
	p.layer.Root.seal()
	return nil
}

// decompress goes by the first bytes, as runtimes do, since media types are often wrong. Both
// decoders work ahead on another core.
func decompress(raw *bufio.Reader) (io.ReadCloser, error) {
	switch magic, _ := raw.Peek(4); {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b, 8}):
		return pgzip.NewReaderN(raw, bufferSize, 16)
	case string(magic) == "\x28\xb5\x2f\xfd", len(magic) == 4 && magic[0]&0xf0 == 0x50 && string(magic[1:]) == "\x2a\x4d\x18":
		decoder, err := zstd.NewReader(raw)
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(raw), nil
}

// watched ends with its context, and remembers its first error. A decoder may still be reading it
// when the layer is given up.
type watched struct {
	io.Reader
	ctx context.Context
	mu  sync.Mutex
	err error
}

func (w *watched) Read(buffer []byte) (n int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = w.ctx.Err()
	}
	if w.err != nil {
		return 0, w.err
	}
	if n, err = w.Reader.Read(buffer); err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// marked tells an error of the layer's from one of the disk that it is copied to.
type marked struct{ io.Reader }

func (m marked) Read(buffer []byte) (int, error) {
	n, err := m.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}
