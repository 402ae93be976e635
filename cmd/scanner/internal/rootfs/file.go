package rootfs

import (
	"io"

	stereoscope "github.com/anchore/stereoscope/pkg/file"
)

// File is content that catalogers can read at any offset, without first copying it into memory.
type File struct{ *io.SectionReader }

// Close does nothing.
func (File) Close() error { return nil }

// noted has its file system remember a failure of the disk.
type noted struct {
	io.ReaderAt
	fs *FS
}

func (n noted) ReadAt(buffer []byte, offset int64) (int, error) {
	count, err := n.ReaderAt.ReadAt(buffer, offset)
	return count, n.fs.note(err)
}

// info finds a size only when asked, since only kept files have theirs at hand.
type info struct {
	stereoscope.ManualInfo
	open func() (*io.SectionReader, error)
}

func (i *info) Size() int64 {
	if i.open != nil {
		if content, err := i.open(); err == nil {
			return content.Size()
		}
	}
	return 0
}
