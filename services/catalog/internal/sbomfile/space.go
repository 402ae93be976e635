package sbomfile

import (
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const (
	// maxReserve is the most space that is left for the database. A small volume reserves a tenth of its size.
	maxReserve = 256 << 20
	// writeAccess is W_OK of access(2).
	writeAccess = 2

	fullAdvice = "enlarge the catalog's PersistentVolumeClaim, or shorten its retention"
)

// Space describes a volume, in bytes.
type Space struct{ Free, Total int64 }

func (s Space) reserve() int64 { return min(s.Total/10, maxReserve) }

func spaceOf(path string) (Space, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(path, &stat); err != nil {
		return Space{}, fmt.Errorf("measuring %s: %w", path, err)
	}
	blockSize := int64(stat.Bsize) //nolint:unconvert // Its type differs between systems.
	space := Space{Free: int64(stat.Bavail) * blockSize, Total: int64(stat.Blocks) * blockSize}
	if stat.Files > 0 && stat.Ffree == 0 {
		space.Free = 0
	}
	return space, nil
}

// Ready returns nil if a file can be stored now. It asks for a quarter more than the reserve, so that Jobs stop
// starting before uploads start failing.
func (d *Dir) Ready() error {
	if err := syscall.Access(d.path, writeAccess); err != nil {
		return fmt.Errorf("the catalog cannot write to %s: %w", d.path, err)
	}
	return d.requireSpace(func(s Space) int64 { return s.reserve() / 4 })
}

// requireSpace fails with storage.ErrFull unless the needed bytes are free beyond the reserve. Its message has no
// figure that changes, because it ends up in the status of scans.
func (d *Dir) requireSpace(needed func(Space) int64) error {
	space, err := d.Space()
	if err != nil {
		return err
	}
	if space.Free < space.reserve()+needed(space) {
		return fmt.Errorf("%w: %s", storage.ErrFull, fullAdvice)
	}
	return nil
}

// Fits fails with storage.ErrFull if a file of this size would use the database's reserve.
func (d *Dir) Fits(size int64) error { return d.requireSpace(func(Space) int64 { return size }) }

// LeaveReserve returns a writer for another file on the volume. It fails with storage.ErrFull as Fits does.
func (d *Dir) LeaveReserve(file io.Writer) io.Writer { return reserveWriter{Writer: file, dir: d} }

// reserveWriter refuses a write that would use the database's reserve.
type reserveWriter struct {
	io.Writer
	dir *Dir
}

func (w reserveWriter) Write(data []byte) (int, error) {
	if err := w.dir.Fits(int64(len(data))); err != nil {
		return 0, err
	}
	return w.Writer.Write(data)
}

// asFull recognizes a disk that has filled up, or reached a quota, despite the reserve.
func asFull(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %s", storage.ErrFull, fullAdvice)
	}
	return err
}
