package layer

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
)

const (
	// whiteoutPrefix and opaqueWhiteout are defined by the OCI image spec.
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"

	// maxPathBytes is Linux's PATH_MAX. A container runtime cannot unpack a longer path.
	maxPathBytes = 4096
	// nameBytesPerFile makes a long name count as several files, because it takes as much memory.
	nameBytesPerFile = 256
)

// refetchSelector says whether a file must be kept, and whether to keep it if there is room.
type refetchSelector func(path string, size int64) (required, optional bool)

// indexer builds a Layer from one read of its tar stream.
type indexer struct {
	*Reader
	layer  *Layer
	budget *budget
	// refetch replaces the Filter when a layer is fetched again. It is nil for the first read.
	refetch refetchSelector
	// hardLinksByTarget is the reverse of layer.HardLinks.
	hardLinksByTarget map[string][]string
	// linkTargets holds the paths that the wanted symbolic links so far lead to.
	linkTargets map[string]bool
	spool       spool
	// lastDir caches the directory of the previous entry, which the next entry usually shares.
	lastDir struct {
		dir               *Dir
		tarPath, realPath string
	}
}

func newIndexer(r *Reader, source Source, budget *budget, spoolFile *os.File) *indexer {
	layer := &Layer{
		Index: Index{
			Root:        &Dir{},
			Executables: map[string]string{},
			HardLinks:   map[string]string{},
			Replaced:    map[string]string{},
		},
		Source:       source,
		reader:       r,
		contents:     map[string]*content{},
		backingFiles: []*os.File{spoolFile},
	}
	return &indexer{
		Reader:            r,
		layer:             layer,
		budget:            budget,
		hardLinksByTarget: map[string][]string{},
		linkTargets:       map[string]bool{},
		spool:             spool{file: spoolFile, copyBuffer: make([]byte, bufferSize)},
	}
}

// charge adds usage to both the layer and the image, and returns an error if the image exceeds a limit.
func (x *indexer) charge(usage Usage) error {
	x.layer.Usage.add(usage)
	return x.budget.charge(usage)
}

// resolve returns the parent directory and the real path for a path in the tar. It creates missing parents.
// No path leads above the root.
func (x *indexer) resolve(tarPath string) (parent *Dir, realPath string, err error) {
	parentPath, name := path.Split(path.Clean("/" + tarPath))
	if x.lastDir.dir == nil || parentPath != x.lastDir.tarPath {
		var created int64
		x.lastDir.tarPath = parentPath
		x.lastDir.dir, x.lastDir.realPath, created = x.layer.Root.mkdirAll(parentPath)
		err = x.charge(Usage{Files: created})
	}
	return x.lastDir.dir, path.Join(x.lastDir.realPath, name), err
}

func (x *indexer) addEntry(ctx context.Context, header *tar.Header, body io.Reader) error {
	if len(header.Name) > maxPathBytes || len(header.Linkname) > maxPathBytes {
		return damaged(fmt.Errorf("the path %.100q is longer than %d bytes", header.Name, maxPathBytes))
	}

	size := max(header.Size, 0)
	nameBytes := int64(len(path.Base(header.Name)) + len(header.Linkname))
	if err := x.charge(Usage{Bytes: size, Files: 1 + nameBytes/nameBytesPerFile}); err != nil {
		return err
	}
	x.layer.Size += size

	parent, realPath, err := x.resolve(header.Name)
	if err != nil {
		return err
	}
	isRoot := path.Clean("/"+header.Name) == "/"
	if isRoot || header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	name := path.Base(realPath)
	x.forgetEarlierEntry(parent, name, realPath)

	switch {
	case name == opaqueWhiteout:
		parent.Opaque = true
	case strings.HasPrefix(name, whiteoutPrefix):
		parent.Gone = append(parent.Gone, strings.Clone(name[len(whiteoutPrefix):]))
	case header.Typeflag == tar.TypeDir:
		parent.addDir(name)
	case header.Typeflag == tar.TypeSymlink:
		parent.addLink(name, header.Linkname)
		if x.linkTargets[realPath] || x.Filter.Wants(realPath) {
			x.linkTargets[x.layer.Root.follow(realPath)] = true
		}
	case header.Typeflag == tar.TypeLink:
		return x.addHardLink(ctx, parent, realPath, header.Linkname)
	default:
		parent.addFile(name)
		return x.addContent(ctx, realPath, size, body)
	}
	return nil
}

// forgetEarlierEntry removes what the index knows about a path, because a tar can have several entries for one path.
func (x *indexer) forgetEarlierEntry(parent *Dir, name, realPath string) {
	// The cached directory may have been reached through the link or the directory that is being replaced.
	if _, isLink := parent.Links[name]; isLink || parent.Dirs[name] != nil {
		x.lastDir.dir = nil
	}

	delete(x.layer.contents, realPath)
	delete(x.layer.Executables, realPath)
	delete(x.layer.HardLinks, realPath)

	// Hard links to the path keep the earlier content.
	for _, link := range x.hardLinksByTarget[realPath] {
		if x.layer.HardLinks[link] == realPath {
			delete(x.layer.HardLinks, link)
			x.layer.Replaced[link] = realPath
		}
	}
	delete(x.hardLinksByTarget, realPath)
}

func (x *indexer) addHardLink(ctx context.Context, parent *Dir, linkPath, linkname string) error {
	targetParent, targetPath, err := x.resolve(linkname)
	if err != nil {
		return err
	}
	x.lastDir.dir = nil

	// A hard link to a symbolic link is another symbolic link.
	if symlinkTarget, ok := targetParent.Links[path.Base(targetPath)]; ok {
		parent.addLink(path.Base(linkPath), symlinkTarget)
		return nil
	}

	parent.addFile(path.Base(linkPath))
	if mimeType := x.layer.Executables[targetPath]; mimeType != "" {
		x.layer.Executables[linkPath] = mimeType
	}

	kept := x.layer.contents[targetPath]
	if kept == nil {
		x.layer.HardLinks[linkPath] = targetPath
		x.hardLinksByTarget[targetPath] = append(x.hardLinksByTarget[targetPath], linkPath)
		return nil
	}

	x.layer.contents[linkPath] = kept
	if kept.speculative && x.refetch == nil && x.Filter.Wants(linkPath) {
		kept.speculative = false
		return x.checkArchive(ctx, linkPath, kept.reader(), 1)
	}
	return nil
}
