package sbomfile

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/klauspost/compress/zstd"

	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
)

// ErrInvalid marks content that is refused for what it is, and would be refused again.
var ErrInvalid = errors.New("it is invalid")

// ErrIncomplete marks content that could not be read to its end.
var ErrIncomplete = errors.New("it was cut short")

var encoders = sync.Pool{New: func() any {
	// It cannot fail with these options.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
	return encoder
}}

// Staged is a file that is on disk, but does not have its name yet.
type Staged struct {
	Name Name
	dir  *Dir
	path string
}

// Stage writes up to limit bytes of content to a temporary file, and verifies an SBOM's checksum. It leaves nothing
// behind if it fails. Otherwise the caller must call Discard, whether or not it has called Commit.
func (d *Dir) Stage(name Name, content io.Reader, limit int64) (*Staged, error) {
	if !name.Valid() {
		return nil, fmt.Errorf("%w: %.80q is not a SHA-256 checksum, or %.40q is not a format",
			ErrInvalid, name.Checksum, name.Format)
	}
	staged := &Staged{Name: name, dir: d, path: filepath.Join(d.path, atomicfile.Partial+rand.Text())}
	file, err := os.OpenFile(staged.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o660)
	if err != nil {
		return nil, asFull(err)
	}

	err = encode(reserveWriter{Writer: file, dir: d}, name, content, limit)
	if err == nil {
		err = file.Sync()
	}
	err = cmp.Or(err, file.Close())
	if err != nil {
		staged.Discard()
		return nil, asFull(err)
	}
	return staged, nil
}

func encode(file io.Writer, name Name, content io.Reader, limit int64) error {
	encoder := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(encoder)
	encoder.Reset(file)
	hash := sha256.New()
	source := &errorRecorder{Reader: io.LimitReader(content, limit+1)}

	_, err := io.Copy(io.MultiWriter(encoder, hash), source)
	checksum := output.FormatChecksum(hash.Sum(nil))
	switch {
	case source.err != nil:
		return fmt.Errorf("%w: %w", ErrIncomplete, source.err)
	case err != nil:
		return err
	case source.count > limit:
		return output.TooLarge(limit)
	case source.count == 0:
		return fmt.Errorf("%w: it is empty", ErrInvalid)
	case name.Format != Record && checksum != name.Checksum:
		return fmt.Errorf("%w: its checksum is %.19s, not %.19s", ErrInvalid, checksum, name.Checksum)
	}
	return encoder.Close()
}

// Read passes the file's content to consume.
func (s *Staged) Read(consume func(io.Reader) error) error {
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return decode(file, s.Name, consume)
}

// Commit gives the file its name, durably. It replaces a file of that name.
func (s *Staged) Commit() error {
	s.dir.mu.Lock()
	err := os.Rename(s.path, s.dir.pathOf(s.Name))
	delete(s.dir.versions, s.Name)
	s.dir.mu.Unlock()
	if err != nil {
		return asFull(err)
	}
	_ = s.dir.check(s.Name) // It notes the new version. The next check would repeat any error.

	parent, err := os.Open(s.dir.path)
	if err != nil {
		return err
	}
	defer parent.Close()
	err = parent.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil // Some network file systems cannot sync a directory.
	}
	return asFull(err)
}

// Discard removes the file, unless it has been committed.
func (s *Staged) Discard() {
	_ = os.Remove(s.path) // Open removes a file that stays.
}
