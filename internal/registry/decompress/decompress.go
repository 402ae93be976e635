// Package decompress reads an image layer that is a plain, gzip or zstd tar.
package decompress

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/stocktake-k8s/stocktake/internal/registry/decompress/gunzip"
)

var gunzipPool = sync.Pool{New: func() any { return new(gunzip.Reader) }}

// NewReader returns the tar in a blob. It detects the compression from the first bytes, as container runtimes do,
// because media types are often wrong. Other goroutines read the blob, and may do so once more after Close.
func NewReader(blob io.Reader) (io.ReadCloser, error) {
	compressed := newReadAhead(blob, func() {})
	start, _ := compressed.peek() // The next read returns the error.
	switch {
	case isGzip(start):
		decoder, _ := gunzipPool.Get().(*gunzip.Reader)
		decoder.Reset(compressed)
		return newReadAhead(decoder, func() {
			_ = compressed.Close()
			gunzipPool.Put(decoder)
		}), nil
	case isZstd(start):
		decoder, err := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false))
		if err != nil {
			return nil, errors.Join(err, compressed.Close())
		}
		return newReadAhead(decoder, func() {
			_ = compressed.Close()
			decoder.Close()
		}), nil
	default:
		return compressed, nil
	}
}

func isGzip(start []byte) bool { return bytes.HasPrefix(start, []byte{0x1f, 0x8b, 8}) }

func isZstd(start []byte) bool {
	isSkippableFrame := len(start) >= 4 && start[0]&0xf0 == 0x50 && string(start[1:4]) == "\x2a\x4d\x18"
	return isSkippableFrame || bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd"))
}
