package sbomreader

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// These errors mean that an SBOM is lost: the store is reachable, but does not have the SBOM that the
// ImageScan describes.
var (
	ErrRemoved = errors.New("has been removed")
	ErrChanged = errors.New("it is truncated, or has been replaced")
)

// IsLost reports whether err is ErrRemoved or ErrChanged.
func IsLost(err error) bool { return errors.Is(err, ErrRemoved) || errors.Is(err, ErrChanged) }

// Stream passes an SBOM of up to limit bytes to consume. The checksum is verified only at the end, so the
// caller must discard what consume produced if Stream fails.
func Stream(
	ctx context.Context, store output.Store, stored *stocktake.SBOM, limit int64, consume func(io.Reader) error,
) error {
	_, _, name := output.SplitLocation(stored.Location)
	body, err := store.Open(ctx, name)
	if err != nil {
		return readError(err, stored)
	}
	defer body.Close()

	hash := sha256.New()
	limited := &io.LimitedReader{R: body, N: limit + 1}
	reader := &stickyErrorReader{Reader: io.TeeReader(limited, hash)}
	consumeErr := consume(reader)

	// Check for a read error before the checksum, so that a broken connection is not taken for a truncated SBOM.
	if _, err := io.Copy(io.Discard, reader); err != nil {
		return readError(err, stored)
	}
	if limited.N == 0 {
		return readError(output.TooLarge(limit), stored)
	}
	if err := compareChecksum(output.FormatChecksum(hash.Sum(nil)), stored); err != nil {
		return err
	}
	return consumeErr
}

// stickyErrorReader keeps returning its first error. The underlying reader might return io.EOF after an error.
type stickyErrorReader struct {
	io.Reader
	err error
}

func (s *stickyErrorReader) Read(buffer []byte) (count int, err error) {
	if s.err == nil {
		count, s.err = s.Reader.Read(buffer)
	}
	return count, s.err
}

// Read returns a whole SBOM, and fails if its checksum does not match.
func Read(ctx context.Context, store output.Store, stored *stocktake.SBOM) (data []byte, err error) {
	err = Stream(ctx, store, stored, output.MaxSize, func(r io.Reader) (err error) {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

// Version returns the store's version of an SBOM, which changes whenever the SBOM does.
func Version(ctx context.Context, store output.Store, stored *stocktake.SBOM) (string, error) {
	_, _, name := output.SplitLocation(stored.Location)
	version, err := store.Version(ctx, name)
	if err != nil {
		return "", readError(err, stored)
	}
	return version, nil
}

func readError(err error, stored *stocktake.SBOM) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s %w; a rescan stores it again", stored.Location, ErrRemoved)
	}
	return fmt.Errorf("reading %s: %w", stored.Location, err)
}

// Verify returns an error that wraps ErrChanged unless data has the stored SBOM's checksum.
func Verify(data []byte, stored *stocktake.SBOM) error {
	return compareChecksum(output.Checksum(data), stored)
}

func compareChecksum(checksum string, stored *stocktake.SBOM) error {
	if !strings.EqualFold(checksum, stored.Checksum) {
		return fmt.Errorf("%s has the checksum %.19s, not %.19s: %w; a rescan stores it again",
			stored.Location, checksum, stored.Checksum, ErrChanged)
	}
	return nil
}
