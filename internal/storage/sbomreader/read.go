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

// These mark an SBOM that is lost: its store answers, and does not have what the ImageScan describes.
var (
	ErrRemoved = errors.New("has been removed")
	ErrChanged = errors.New("it is truncated, or has been replaced")
)

// IsLost reports whether an error is one of those.
func IsLost(err error) bool { return errors.Is(err, ErrRemoved) || errors.Is(err, ErrChanged) }

// Stream passes an SBOM of up to limit bytes to consume. What consume made of it counts only if Stream
// succeeds, since the checksum is known last.
func Stream(ctx context.Context, store output.Store, stored *stocktake.SBOM, limit int64, consume func(io.Reader) error) error {
	_, _, name := output.SplitLocation(stored.Location)
	body, err := store.Open(ctx, name)
	if err != nil {
		return explain(err, stored)
	}
	defer body.Close()
	sum, source := sha256.New(), &io.LimitedReader{R: body, N: limit + 1}
	read := &firstError{Reader: io.TeeReader(source, sum)}
	consumed := consume(read)
	if _, err := io.Copy(io.Discard, read); err != nil { // a broken connection is not a truncated SBOM
		return explain(err, stored)
	} else if source.N == 0 {
		return explain(output.TooLarge(limit), stored)
	} else if err := check(output.FormatChecksum(sum.Sum(nil)), stored); err != nil {
		return err
	}
	return consumed
}

// firstError repeats a failure, where its reader might go on to report a clean end.
type firstError struct {
	io.Reader
	err error
}

func (f *firstError) Read(buffer []byte) (count int, err error) {
	if f.err == nil {
		count, f.err = f.Reader.Read(buffer)
	}
	return count, f.err
}

// Read returns an SBOM, if it is the one that was stored.
func Read(ctx context.Context, store output.Store, stored *stocktake.SBOM) (data []byte, err error) {
	err = Stream(ctx, store, stored, output.MaxSize, func(r io.Reader) (err error) {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

// Version is output.Store's.
func Version(ctx context.Context, store output.Store, stored *stocktake.SBOM) (string, error) {
	_, _, name := output.SplitLocation(stored.Location)
	version, err := store.Version(ctx, name)
	if err != nil {
		return "", explain(err, stored)
	}
	return version, nil
}

func explain(err error, stored *stocktake.SBOM) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s %w; a rescan stores it again", stored.Location, ErrRemoved)
	}
	return fmt.Errorf("reading %s: %w", stored.Location, err)
}

// Verify checks an SBOM's checksum.
func Verify(data []byte, stored *stocktake.SBOM) error { return check(output.Checksum(data), stored) }

func check(checksum string, stored *stocktake.SBOM) error {
	if !strings.EqualFold(checksum, stored.Checksum) {
		return fmt.Errorf("%s has the checksum %.19s, not %.19s: %w; a rescan stores it again", stored.Location, checksum, stored.Checksum, ErrChanged)
	}
	return nil
}
