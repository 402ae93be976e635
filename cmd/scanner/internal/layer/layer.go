// Package layer reads an image's layer as a stream. It keeps every name, and the content of only the
// files that a cataloger is likely to read. Nothing is ever written under a name from a layer.
package layer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Source is where a layer comes from.
type Source struct {
	// DiffID is the digest of the uncompressed layer, which is verified.
	DiffID v1.Hash
	// Open returns it as a plain, gzip or zstd tar. It may be called again.
	Open func() (io.ReadCloser, error)
}

// Filter chooses the files to keep.
type Filter interface {
	Wants(path string) bool
	// Examine returns the MIME type of an executable that may name packages, and "" for any other.
	Examine(ctx context.Context, content *io.SectionReader) string
}

// Index is all that is known of a layer but the content of its files. Paths are rooted and clean.
type Index struct {
	Root *Dir
	// Executables holds the MIME types that the Filter gave.
	Executables map[string]string
	// HardLinks holds the targets of those whose content was not at hand, perhaps being in a lower layer.
	HardLinks map[string]string
	// Replaced holds such targets that a later entry of this layer took the place of.
	Replaced map[string]string
	// Size is the sum of its files' sizes, and Usage what it counts for against the Limits.
	Size  int64
	Usage Usage
}

// content is a part of a spool, or of a cache's entry.
type content struct {
	file         *os.File
	offset, size int64
	// spare is set until it is read, for a file that was kept on a guess.
	spare bool
}

func (c *content) reader() *io.SectionReader { return io.NewSectionReader(c.file, c.offset, c.size) }

// Layer is a layer that has been read and verified. It is safe for concurrent use.
type Layer struct {
	Index
	Source
	reader *Reader

	mu   sync.Mutex
	kept map[string]*content
	// files hold the contents.
	files []*os.File
	// saved is set while a cache has everything that has been read from it.
	saved bool
	// missed is set once it has been read again.
	missed bool
}

// smallFile is the size up to which reading a layer again keeps every file, so that it seldom happens twice.
// If it does, files of any size are kept.
const smallFile = 1 << 20

// Content returns a regular file's. If that was not kept, the layer is fetched again: a wrong guess
// about what catalogers read costs time, and never a package.
func (l *Layer) Content(ctx context.Context, path string) (*io.SectionReader, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.kept[path] == nil {
		if err := l.fetch(ctx, path); err != nil {
			return nil, fmt.Errorf("fetching %.200q: %w", path, err)
		}
	}
	kept := l.kept[path]
	if kept == nil {
		return nil, fs.ErrNotExist
	}
	if kept.spare {
		if err := l.measure(ctx, path, kept); err != nil {
			return nil, err
		}
		kept.spare, l.saved = false, false
	}
	return kept.reader(), nil
}

func (l *Layer) fetch(ctx context.Context, missed string) error {
	l.reader.Log.Printf("Reading the layer %s again for %q", l.DiffID, missed)
	again, err := l.reader.stream(ctx, l.Source, &budget{limits: l.reader.Limits}, func(path string, size int64) (needed, spare bool) {
		return path == missed || path == l.Replaced[missed], (size <= smallFile || l.missed) && l.kept[path] == nil
	})
	if l.missed = true; err != nil {
		return err
	}
	l.files = append(l.files, again.files...)
	for path, kept := range again.kept {
		if l.kept[path] == nil {
			l.kept[path] = kept
		}
	}
	return nil
}

// Close frees the layer's disk space.
func (l *Layer) Close() (err error) {
	for _, file := range l.files {
		err = errors.Join(err, file.Close())
	}
	return err
}
