package filefilter

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/anchore/syft/syft/file"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/rootfs"
)

// emptyResolver is a file system with no files. The resolvers that embed it add FilesByMIMEType.
type emptyResolver struct{}

func (emptyResolver) HasPath(string) bool                                     { return false }
func (emptyResolver) FilesByPath(...string) ([]file.Location, error)          { return nil, nil }
func (emptyResolver) FilesByGlob(...string) ([]file.Location, error)          { return nil, nil }
func (emptyResolver) RelativeFileByPath(file.Location, string) *file.Location { return nil }

func (emptyResolver) FileContentsByLocation(file.Location) (io.ReadCloser, error) { return nil, io.EOF }

func (emptyResolver) FileMetadataByLocation(file.Location) (file.Metadata, error) {
	return file.Metadata{}, io.EOF
}

func (emptyResolver) AllLocations(context.Context) <-chan file.Location {
	none := make(chan file.Location)
	close(none)
	return none
}

// recordingResolver is an empty file system that records every search.
type recordingResolver struct {
	emptyResolver

	mu       sync.Mutex
	patterns []string
	// mimeSearches holds the arguments of each call to FilesByMIMEType.
	mimeSearches [][]string
}

func (r *recordingResolver) FilesByGlob(patterns ...string) ([]file.Location, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.patterns = append(r.patterns, patterns...)
	return nil, nil
}

func (r *recordingResolver) FilesByPath(paths ...string) ([]file.Location, error) {
	return r.FilesByGlob(paths...)
}

func (r *recordingResolver) FilesByMIMEType(mimeTypes ...string) ([]file.Location, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mimeSearches = append(r.mimeSearches, mimeTypes)
	return nil, nil
}

// executableResolver is a file system that contains one executable.
type executableResolver struct {
	emptyResolver
	mimeType string
	content  *io.SectionReader
}

func (r executableResolver) FilesByMIMEType(mimeTypes ...string) ([]file.Location, error) {
	if !slices.Contains(mimeTypes, r.mimeType) {
		return nil, nil
	}
	return []file.Location{file.NewLocation("/executable")}, nil
}

func (r executableResolver) FileContentsByLocation(file.Location) (io.ReadCloser, error) {
	return rootfs.File{SectionReader: io.NewSectionReader(r.content, 0, r.content.Size())}, nil
}
