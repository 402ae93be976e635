package layer

import (
	"sync/atomic"

	"github.com/dustin/go-humanize"
	// as the catalogers use, so it has their decompressors
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Limits apply to a whole image.
type Limits struct {
	// Bytes and Files limit what is unpacked from the layers and from the archives in them.
	Bytes, Files int64
	// Nesting limits the depth of archives within archives.
	Nesting int
	// Disk limits the total size of the kept files. Zero means no limit.
	Disk int64
}

// DefaultLimits allow the largest machine learning images, and are far above what other images need.
var DefaultLimits = Limits{Bytes: 128 << 30, Files: 4_000_000, Nesting: 8}

// Usage is an amount that counts against the Limits.
type Usage struct {
	Bytes, Files int64
	Nesting      int
}

func (u *Usage) add(more Usage) {
	u.Bytes += more.Bytes
	u.Files += more.Files
	u.Nesting = max(u.Nesting, more.Nesting)
}

// budget tracks the usage of all layers of an image. It is safe for concurrent use.
type budget struct {
	limits       Limits
	bytes, files atomic.Int64
}

// charge adds usage, and returns an error if the total exceeds a limit.
func (b *budget) charge(usage Usage) error {
	// Check the size before adding it, because a huge size in a header could overflow the total.
	if usage.Bytes > b.limits.Bytes {
		return b.sizeError()
	}
	totalBytes := b.bytes.Add(usage.Bytes)
	if totalBytes > b.limits.Bytes {
		return b.sizeError()
	}

	totalFiles := b.files.Add(usage.Files)
	if totalFiles > b.limits.Files {
		return limitError("it has more than %d files, which is the scanner's --max-files", b.limits.Files)
	}

	if usage.Nesting > b.limits.Nesting {
		return limitError("it nests archives more than %d deep, which is the scanner's --max-nesting",
			b.limits.Nesting)
	}
	return nil
}

func (b *budget) sizeError() error {
	return limitError("it unpacks to more than %s, which is the scanner's --max-size",
		humanize.IBytes(uint64(b.limits.Bytes)))
}

func limitError(format string, args ...any) error {
	return report.Permanent(stocktake.ReasonImageTooLarge, format, args...).
		WithFix("Raise that flag in job.scannerArgs.")
}

func (r *Reader) reserveDisk(size int64) error {
	used := r.diskUsed.Add(size)
	if r.Limits.Disk > 0 && used > r.Limits.Disk {
		return report.Permanent(stocktake.ReasonImageTooLarge,
			"the files that have to be examined need more than the %s of disk that a Job has",
			humanize.IBytes(uint64(r.Limits.Disk)))
	}
	return nil
}
