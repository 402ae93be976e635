package layer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"
)

const (
	// maxSpeculativeBytes limits how much of a layer is kept speculatively on the first read.
	maxSpeculativeBytes = 256 << 20
	// maxRefetchBytes is the same limit when the layer is fetched again.
	maxRefetchBytes = 2 << 30
	// maxSmallFileBytes is the size of the largest configuration file or manual page that is kept speculatively.
	maxSmallFileBytes = 64 << 10
)

// spool is a temporary file that holds the content of a layer's kept files, one after another.
type spool struct {
	file *os.File
	size int64
	// speculativeBytes is the part of size that was kept speculatively.
	speculativeBytes int64
	copyBuffer       []byte
}

// NewTemporaryFile unlinks the file at once, so that its space is freed however the process ends.
func NewTemporaryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "stocktake-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	return file, nil
}

// addContent copies a regular file to the spool if a cataloger may read it.
func (x *indexer) addContent(ctx context.Context, realPath string, size int64, body io.Reader) error {
	var magic [4]byte
	magicLength, err := io.ReadFull(body, magic[:min(size, int64(len(magic)))])
	if errors.Is(err, ErrDamaged) {
		return err
	}
	if err != nil {
		return damaged(err)
	}

	wanted, speculative := x.selectFile(realPath, size)
	inspect := x.refetch == nil && isExecutable(magic)
	if !wanted && !speculative && !inspect {
		return nil
	}

	kept, err := x.appendToSpool(io.MultiReader(bytes.NewReader(magic[:magicLength]), body), size)
	if err != nil {
		return err
	}
	if inspect {
		if mimeType := x.Filter.InspectExecutable(ctx, kept.reader()); mimeType != "" {
			x.layer.Executables[realPath] = mimeType
			wanted = true
		}
	}

	switch {
	case wanted:
		x.layer.contents[realPath] = kept
		return x.checkArchive(ctx, realPath, kept.reader(), 1)
	case speculative:
		kept.speculative = true
		x.layer.contents[realPath] = kept
		x.spool.speculativeBytes += size
	default:
		x.rewindSpool(kept.offset)
	}
	return nil
}

// selectFile decides from its path and size whether to keep a file. On a refetch even the missing file is kept as
// speculative, so that Layer.Content checks it against the image's limits.
func (x *indexer) selectFile(realPath string, size int64) (wanted, speculative bool) {
	if x.refetch != nil {
		required, optional := x.refetch(realPath, size)
		return false, required || (optional && x.hasSpeculativeRoom(size, maxRefetchBytes))
	}
	speculative = isLikelyLinkTarget(realPath, size) && x.hasSpeculativeRoom(size, maxSpeculativeBytes)
	return x.linkTargets[realPath] || x.Filter.Wants(realPath), speculative
}

// hasSpeculativeRoom reserves half of the disk limit for wanted files.
func (x *indexer) hasSpeculativeRoom(size, limit int64) bool {
	if x.spool.speculativeBytes+size > limit {
		return false
	}
	return x.Limits.Disk == 0 || x.diskUsed.Load()+size <= x.Limits.Disk/2
}

// isLikelyLinkTarget guesses whether a wanted link points to a file. The link may come later in the stream, or in
// another layer.
func isLikelyLinkTarget(realPath string, size int64) bool {
	isProgram := strings.HasSuffix(path.Dir(realPath), "bin")
	// A program's manual page has the program's name, so the patterns for programs match its links too.
	isConfigOrManual := strings.HasPrefix(realPath, "/etc/") || strings.Contains(realPath, "/man/man1/")
	return isProgram || isConfigOrManual && size <= maxSmallFileBytes
}

func isExecutable(magic [4]byte) bool {
	switch string(magic[:]) {
	case "\x7fELF":
		return true
	case "\xca\xfe\xba\xbe", "\xfe\xed\xfa\xce", "\xfe\xed\xfa\xcf", "\xce\xfa\xed\xfe", "\xcf\xfa\xed\xfe":
		return true // Mach-O: universal, and 32-bit and 64-bit in each byte order.
	}
	return magic[0] == 'M' && magic[1] == 'Z' // Windows PE.
}

// appendToSpool reserves size bytes at the end of the spool, and copies body there. body may be shorter than size.
func (x *indexer) appendToSpool(body io.Reader, size int64) (*content, error) {
	kept := &content{file: x.spool.file, offset: x.spool.size}
	x.spool.size += size
	if err := x.reserveDisk(size); err != nil {
		return nil, err
	}

	// Hiding the body's WriteTo method makes CopyBuffer use the shared buffer instead of allocating one.
	var err error
	kept.size, err = io.CopyBuffer(io.NewOffsetWriter(kept.file, kept.offset), struct{ io.Reader }{body},
		x.spool.copyBuffer)
	return kept, err
}

// rewindSpool releases everything after an offset, so that the next file overwrites it.
func (x *indexer) rewindSpool(offset int64) {
	x.diskUsed.Add(offset - x.spool.size)
	x.spool.size = offset
}
