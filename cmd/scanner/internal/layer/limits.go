package layer

import (
	"context"
	"io"
	"math"
	"path"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/zip" // as the catalogers use, so it has their decompressors

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Limits bound a whole image.
type Limits struct {
	// Bytes and Files count what is unpacked, from layers and from the archives in them.
	Bytes, Files int64
	// Nesting is how deep archives may be within archives.
	Nesting int
	// Disk bounds the bytes that are kept, if it is set.
	Disk int64
}

// DefaultLimits are above the largest images for machine learning, and far above any other.
var DefaultLimits = Limits{Bytes: 128 << 30, Files: 4_000_000, Nesting: 8}

// maxPath is Linux's. A runtime cannot unpack a longer one.
const maxPath = 4096

// Usage is a part of the Limits.
type Usage struct {
	Bytes, Files int64
	Nesting      int
}

func (u *Usage) add(more Usage) {
	u.Bytes, u.Files, u.Nesting = u.Bytes+more.Bytes, u.Files+more.Files, max(u.Nesting, more.Nesting)
}

// budget is what the layers of an image have used.
type budget struct {
	limits       Limits
	bytes, files atomic.Int64
}

func overLimit(format string, args ...any) error {
	return report.Permanent(stocktake.ReasonImageTooLarge, format, args...).WithFix("Raise that flag in job.scannerArgs.")
}

func (b *budget) spend(more Usage) error {
	switch {
	case more.Bytes > b.limits.Bytes, b.bytes.Add(more.Bytes) > b.limits.Bytes:
		return overLimit("it unpacks to more than %s, which is the scanner's --max-size", humanize.IBytes(uint64(b.limits.Bytes)))
	case b.files.Add(more.Files) > b.limits.Files:
		return overLimit("it has more than %d files, which is the scanner's --max-files", b.limits.Files)
	case more.Nesting > b.limits.Nesting:
		return overLimit("it nests archives more than %d deep, which is the scanner's --max-nesting", b.limits.Nesting)
	}
	return nil
}

func (r *Reader) occupy(size int64) error {
	if r.disk.Add(size) > r.Limits.Disk && r.Limits.Disk > 0 {
		return report.Permanent(stocktake.ReasonImageTooLarge, "the files that have to be examined need more than the %s of disk that a Job has", humanize.IBytes(uint64(r.Limits.Disk)))
	}
	return nil
}

// measure counts what is in a zip archive, and in the wanted ones within it, since the catalogers
// unpack those without a limit. Any other content passes.
func (p *pass) measure(ctx context.Context, name string, content *io.SectionReader, depth int) error {
	archive, _ := zip.NewReader(content, content.Size())
	if archive == nil {
		return ctx.Err()
	} else if p.layer.Usage.add(Usage{Nesting: depth}); depth > p.Limits.Nesting {
		return overLimit("%.200q nests archives more than %d deep, which is the scanner's --max-nesting", name, p.Limits.Nesting)
	}
	for _, entry := range archive.File {
		size := int64(min(entry.UncompressedSize64, math.MaxInt64))
		if err := p.spend(Usage{Bytes: size, Files: 1}); err != nil {
			return err
		}
		// Only by its extension is an entry taken for an archive.
		if size == 0 || !p.Filter.Wants("/a"+strings.ToLower(path.Ext(entry.Name))) {
			continue
		}
		inner, err := entry.Open()
		if err != nil { // the catalogers cannot open it either
			continue
		}
		mark := p.spool.size
		kept, err := p.keep(io.LimitReader(untilError{inner}, size), size)
		if _ = inner.Close(); err == nil {
			err = p.measure(ctx, name, kept.reader(), depth+1)
		}
		if p.rewind(mark); err != nil {
			return err
		}
	}
	return nil
}

// measure is for a file that was kept on a guess, and is now asked for.
func (l *Layer) measure(ctx context.Context, name string, kept *content) error {
	if archive, _ := zip.NewReader(kept.reader(), kept.size); archive == nil {
		return ctx.Err()
	}
	spool, err := newSpool()
	if err != nil {
		return err
	}
	defer spool.Close()
	p := newPass(l.reader, l.Source, l.reader.budget(), spool)
	defer func() { l.Usage.add(p.layer.Usage) }()
	return p.measure(ctx, name, kept.reader(), 1)
}

// untilError ends where a damaged archive does. That is no fault of the layer's.
type untilError struct{ io.Reader }

func (u untilError) Read(buffer []byte) (int, error) {
	n, err := u.Reader.Read(buffer)
	if err != nil {
		err = io.EOF
	}
	return n, err
}
