package sbomfile

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
)

// The windows bound the memory of each writer and reader. zstd's own default is within maxWindow, so a file that
// someone has compressed again can still be read.
const (
	window    = 1 << 20
	maxWindow = 8 << 20
)

var errDamaged = errors.New("the file is damaged")

// Decompress returns the content of a file that OpenCompressed has returned.
func Decompress(compressed io.Reader) io.ReadCloser {
	// It cannot fail with these options.
	decoder, _ := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	return decoder.IOReadCloser()
}

// decode passes a file's content to consume. A failure to read the file is not damage, since it may pass. A scan
// record is verified only by zstd's own checksum.
func decode(file io.Reader, name Name, consume func(io.Reader) error) error {
	source := &errorRecorder{Reader: file}
	decoder := Decompress(source)
	defer decoder.Close()
	hash := sha256.New()
	content := &errorRecorder{Reader: io.TeeReader(decoder, hash)}

	consumeErr := consume(content)
	if errors.Is(consumeErr, context.Canceled) {
		return consumeErr // Nobody waits for the rest to be verified.
	}
	_, _ = io.Copy(io.Discard, content) // content records the error.
	switch {
	case source.err != nil:
		return source.err
	case content.err != nil, content.count == 0:
		return errDamaged
	case name.Format != Record && output.FormatChecksum(hash.Sum(nil)) != name.Checksum:
		return errDamaged
	}
	return consumeErr
}

// errorRecorder counts what is read, and records the first error other than io.EOF.
type errorRecorder struct {
	io.Reader
	count int64
	err   error
}

func (r *errorRecorder) Read(buffer []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	count, err := r.Reader.Read(buffer)
	r.count += int64(count)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return count, err
}
