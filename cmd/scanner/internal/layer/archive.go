package layer

import (
	"context"
	"io"
	"math"
	"path"
	"strings"

	"github.com/klauspost/compress/zip" // The catalogers register their decompressors with this package.
)

// checkArchive counts the entries of a zip archive, and of the wanted archives inside it, against the limits.
// The catalogers unpack archives with no limit of their own. Content that is not a zip archive is accepted.
func (x *indexer) checkArchive(ctx context.Context, name string, content *io.SectionReader, depth int) error {
	archive, _ := zip.NewReader(content, content.Size())
	if archive == nil {
		return ctx.Err()
	}

	x.layer.Usage.add(Usage{Nesting: depth})
	if depth > x.Limits.Nesting {
		return limitError("%.200q nests archives more than %d deep, which is the scanner's --max-nesting",
			name, x.Limits.Nesting)
	}

	for _, entry := range archive.File {
		if err := x.checkArchiveEntry(ctx, name, entry, depth); err != nil {
			return err
		}
	}
	return nil
}

func (x *indexer) checkArchiveEntry(ctx context.Context, archiveName string, entry *zip.File, depth int) error {
	size := int64(min(entry.UncompressedSize64, math.MaxInt64))
	if err := x.charge(Usage{Bytes: size, Files: 1}); err != nil {
		return err
	}

	// The catalogers recognize a nested archive by its extension alone, so ask the Filter about a made-up name.
	if size == 0 || !x.Filter.Wants("/a"+strings.ToLower(path.Ext(entry.Name))) {
		return nil
	}
	nested, err := entry.Open()
	if err != nil {
		return nil //nolint:nilerr // The catalogers cannot open the entry either, so it uses nothing more.
	}

	// The nested archive stays in the spool only while it is checked.
	defer x.rewindSpool(x.spool.size)
	kept, err := x.appendToSpool(io.LimitReader(errorsAsEOF{nested}, size), size)
	_ = nested.Close()
	if err != nil {
		return err
	}
	return x.checkArchive(ctx, archiveName, kept.reader(), depth+1)
}

// checkSpeculativeArchive runs checkArchive on a speculatively kept file, when a cataloger first asks for it.
func (l *Layer) checkSpeculativeArchive(ctx context.Context, name string, kept *content) error {
	if archive, _ := zip.NewReader(kept.reader(), kept.size); archive == nil {
		return ctx.Err()
	}

	spoolFile, err := NewTemporaryFile()
	if err != nil {
		return err
	}
	defer spoolFile.Close()

	x := newIndexer(l.reader, l.Source, l.reader.imageBudget(), spoolFile)
	err = x.checkArchive(ctx, name, kept.reader(), 1)
	l.Usage.add(x.layer.Usage)
	return err
}

// errorsAsEOF ends at the first read error. A damaged archive inside a layer does not make the layer damaged.
type errorsAsEOF struct{ io.Reader }

func (r errorsAsEOF) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if err != nil {
		err = io.EOF
	}
	return n, err
}
