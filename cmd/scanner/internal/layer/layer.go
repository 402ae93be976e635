// Package layer reads an image layer as a stream. It indexes every path, but keeps the content of only the files
// that a Syft cataloger is likely to read. That content goes into one unnamed temporary file, the spool, so no path
// from a layer is ever created on disk.
package layer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Source is where a layer comes from.
type Source struct {
	// DiffID is the digest of the uncompressed layer. The Reader verifies it.
	DiffID v1.Hash
	// Open returns the layer as a plain, gzip or zstd tar. It may be called more than once.
	Open func() (io.ReadCloser, error)
}

// Filter chooses the files whose content is kept.
type Filter interface {
	// Wants reports whether a cataloger is expected to read the file at a path.
	Wants(path string) bool
	// InspectExecutable returns the MIME type of an executable that may describe packages, and "" for any other.
	InspectExecutable(ctx context.Context, content *io.SectionReader) string
}

// Index describes a layer, apart from the content of its files. Paths are absolute and clean.
// It is stored in the layer cache, so renaming a field of it or of Dir needs a new Format.
type Index struct {
	Root *Dir
	// Executables maps paths to the MIME types that the Filter returned.
	Executables map[string]string
	// HardLinks maps each hard link whose content was not kept to its target, which may be in a lower layer.
	HardLinks map[string]string
	// Replaced is like HardLinks, for links whose target was overwritten by a later entry of this layer.
	Replaced map[string]string
	// Size is the total size of the layer's files.
	Size int64
	// Usage is how much the layer counts against the Limits.
	Usage Usage
}

// content locates one file's bytes in a spool or in a cache entry.
type content struct {
	file         *os.File
	offset, size int64
	// speculative is true for a file that was kept in case a cataloger asks for it, until one does.
	speculative bool
}

func (c *content) reader() *io.SectionReader { return io.NewSectionReader(c.file, c.offset, c.size) }

// Layer is a layer that has been read and verified. It is safe for concurrent use.
type Layer struct {
	Index
	Source
	reader *Reader

	mu sync.Mutex
	// contents holds the kept files by path.
	contents map[string]*content
	// backingFiles are the spools and the cache entry that contents point into.
	backingFiles []*os.File
	// cached is true while the cache entry has every file that has been read from the layer.
	cached bool
	// refetched is true once the layer has been fetched a second time.
	refetched bool
}

// maxRefetchFileSize makes a third fetch rare: the second fetch keeps every file up to this size.
// A third fetch keeps files of any size.
const maxRefetchFileSize = 1 << 20

// Content returns the content of a regular file. If the file was not kept, Content fetches the layer again, so a
// wrong prediction by the Filter costs time but never loses a package.
func (l *Layer) Content(ctx context.Context, path string) (*io.SectionReader, error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.contents[path] == nil {
		if err := l.refetch(ctx, path); err != nil {
			return nil, fmt.Errorf("fetching %.200q: %w", path, err)
		}
	}
	kept := l.contents[path]
	if kept == nil {
		return nil, fs.ErrNotExist
	}

	if err := l.confirm(ctx, path, kept); err != nil {
		return nil, err
	}
	return kept.reader(), nil
}

// confirm turns a speculatively kept file into one that is needed, and so belongs in the cache entry.
func (l *Layer) confirm(ctx context.Context, path string, kept *content) error {
	if !kept.speculative {
		return nil
	}
	if err := l.checkSpeculativeArchive(ctx, path, kept); err != nil {
		return err
	}
	kept.speculative = false
	l.cached = false
	return nil
}

// keepLinkTargets confirms the files of this layer that wanted links lead to. The cache entry is saved before any
// cataloger has followed those links.
func (l *Layer) keepLinkTargets(ctx context.Context, dir *Dir, dirPath string) error {
	for name := range dir.Links {
		link := path.Join(dirPath, name)
		if !l.reader.Filter.Wants(link) {
			continue
		}
		target := l.Root.follow(link)
		if kept := l.contents[target]; kept != nil {
			if err := l.confirm(ctx, target, kept); err != nil {
				return err
			}
		}
	}
	for name, subdir := range dir.Dirs {
		if err := l.keepLinkTargets(ctx, subdir, path.Join(dirPath, name)); err != nil {
			return err
		}
	}
	return nil
}

// refetch reads the layer again to get a missing file, and keeps other files too if there is room.
func (l *Layer) refetch(ctx context.Context, missing string) error {
	l.reader.Log.Printf("Reading the layer %s again for %q", l.DiffID, missing)
	selectFiles := func(path string, size int64) (required, optional bool) {
		required = path == missing || path == l.Replaced[missing]
		optional = (size <= maxRefetchFileSize || l.refetched) && l.contents[path] == nil
		return required, optional
	}

	// A separate budget avoids counting the layer against the image's limits twice.
	fetched, err := l.reader.stream(ctx, l.Source, &budget{limits: l.reader.Limits}, selectFiles)
	l.refetched = true
	if err != nil {
		return err
	}

	l.backingFiles = append(l.backingFiles, fetched.backingFiles...)
	for path, kept := range fetched.contents {
		if l.contents[path] == nil {
			l.contents[path] = kept
		}
	}
	return nil
}

// Close frees the layer's disk space.
func (l *Layer) Close() error {
	var err error
	for _, file := range l.backingFiles {
		err = errors.Join(err, file.Close())
	}
	return err
}
