package rootfs

import (
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/anchore/syft/syft/file"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"

	stereoscope "github.com/anchore/stereoscope/pkg/file"
)

// File is file content that catalogers can read at any offset, without first copying it into memory.
type File struct{ *io.SectionReader }

// Close does nothing, because the layer owns the underlying file.
func (File) Close() error { return nil }

// diskErrorRecorder reports disk errors to its FS, because the cataloger that reads it may ignore them.
type diskErrorRecorder struct {
	io.ReaderAt
	root *FS
}

func (r diskErrorRecorder) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(buffer, offset)
	if _, isDiskError := errors.AsType[*fs.PathError](err); isDiskError {
		r.root.recordError(err)
	}
	return n, err
}

// lazyFileInfo looks up a file's size only when asked. For a file that was not kept, that fetches the layer again.
type lazyFileInfo struct {
	stereoscope.ManualInfo
	// open is nil for a directory or a symbolic link.
	open func() (*io.SectionReader, error)
}

func (i *lazyFileInfo) Size() int64 {
	if i.open == nil {
		return 0
	}
	content, err := i.open()
	if err != nil {
		return 0
	}
	return content.Size()
}

// FileContentsByLocation implements file.Resolver. The result is a File.
func (f *FS) FileContentsByLocation(location file.Location) (io.ReadCloser, error) {
	e, ok := f.find(location.RealPath)
	if !ok || e.isDir() {
		return nil, fs.ErrNotExist
	}
	content, err := f.open(e)
	if err != nil {
		return nil, err
	}
	return File{io.NewSectionReader(diskErrorRecorder{ReaderAt: content, root: f}, 0, content.Size())}, nil
}

// FileMetadataByLocation implements file.Resolver. It provides only a file's type, size and link target.
func (f *FS) FileMetadataByLocation(location file.Location) (file.Metadata, error) {
	parent, ok := f.find(path.Dir(location.RealPath))
	if !ok {
		return file.Metadata{}, fs.ErrNotExist
	}
	name := path.Base(location.RealPath)
	e, ok := parent.dir.lookup(name)
	if !ok {
		return file.Metadata{}, fs.ErrNotExist
	}

	info := &lazyFileInfo{ManualInfo: stereoscope.ManualInfo{NameValue: name}}
	metadata := file.Metadata{FileInfo: info, Path: location.RealPath}
	target, isLink := e.linkTarget()
	switch {
	case isLink:
		metadata.Type = stereoscope.TypeSymLink
		metadata.LinkDestination = target
		info.ModeValue = fs.ModeSymlink
	case e.isDir():
		metadata.Type = stereoscope.TypeDirectory
		info.ModeValue = fs.ModeDir
	default:
		metadata.Type = stereoscope.TypeRegular
		info.open = func() (*io.SectionReader, error) { return f.open(e) }
	}
	return metadata, nil
}

func (f *FS) open(e entry) (*io.SectionReader, error) {
	owner, ownerPath := f.followHardLinks(e.layerIndex, e.path())
	if owner == nil {
		return nil, fs.ErrNotExist
	}
	content, err := owner.Content(f.ctx, ownerPath)
	if err != nil {
		f.recordError(err)
	}
	return content, err
}

// followHardLinks returns the layer and the path that hold a file's content. The layer is nil if none does.
func (f *FS) followHardLinks(layerIndex int, filePath string) (*layer.Layer, string) {
	for range layer.MaxLinks {
		target, isHardLink := f.layers[layerIndex].HardLinks[filePath]
		if !isHardLink {
			return f.layers[layerIndex], filePath
		}

		filePath = target
		for layerIndex >= 0 && !hasFile(f.layers[layerIndex], filePath) {
			layerIndex--
		}
		if layerIndex < 0 {
			break
		}
	}
	return nil, ""
}

func hasFile(l *layer.Layer, filePath string) bool {
	parent := l.Root.Find(path.Dir(filePath))
	return parent != nil && parent.HasFile(path.Base(filePath))
}
