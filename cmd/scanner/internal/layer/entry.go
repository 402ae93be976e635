package layer

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	bufferSize = 256 << 10
	// maxSpare bounds what a layer keeps on a guess, and maxSpareAgain that once a guess has been wrong.
	maxSpare, maxSpareAgain = 256 << 20, 2 << 30

	whiteout, opaque = ".wh.", ".wh..wh..opq"
)

// chooser says whether a file has to be kept, and whether it is worth keeping if there is room.
type chooser func(path string, size int64) (needed, spare bool)

// pass is one reading of a layer.
type pass struct {
	*Reader
	layer  *Layer
	budget *budget
	// only, if it is set, replaces the Filter.
	only chooser
	// linkedTo holds the keys of HardLinks by their targets.
	linkedTo map[string][]string
	buffer   []byte
	spool    struct {
		file        *os.File
		size, spare int64
	}
	// last is the directory of the last entry, which the next one usually shares.
	last struct {
		written, at string
		dir         *Dir
	}
}

func newPass(r *Reader, source Source, budget *budget, spool *os.File) *pass {
	p := &pass{Reader: r, budget: budget, linkedTo: map[string][]string{}, buffer: make([]byte, bufferSize), layer: &Layer{
		Index:  Index{Root: &Dir{}, Executables: map[string]string{}, HardLinks: map[string]string{}, Replaced: map[string]string{}},
		Source: source, reader: r, kept: map[string]*content{}, files: []*os.File{spool},
	}}
	p.spool.file = spool
	return p
}

func (p *pass) spend(more Usage) error {
	p.layer.Usage.add(more)
	return p.budget.spend(more)
}

// locate returns an entry's directory and real path. No name leads above the root.
func (p *pass) locate(written string) (dir *Dir, at string, err error) {
	parent, name := path.Split(path.Clean("/" + written))
	if p.last.dir == nil || parent != p.last.written {
		var made int64
		p.last.written = parent
		p.last.dir, p.last.at, made = p.layer.Root.enter(parent)
		err = p.spend(Usage{Files: made})
	}
	return p.last.dir, path.Join(p.last.at, name), err
}

func (p *pass) add(ctx context.Context, header *tar.Header, body io.Reader) error {
	if len(header.Name) > maxPath || len(header.Linkname) > maxPath {
		return damaged(fmt.Errorf("the path %.100q is longer than %d bytes", header.Name, maxPath))
	}
	// A long name takes the memory of several files.
	size := max(header.Size, 0)
	if err := p.spend(Usage{Bytes: size, Files: 1 + int64(len(path.Base(header.Name))+len(header.Linkname))/256}); err != nil {
		return err
	}
	p.layer.Size += size
	dir, at, err := p.locate(header.Name)
	if err != nil || path.Clean("/"+header.Name) == "/" || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	name := path.Base(at)
	if _, linked := dir.Links[name]; linked || dir.Dirs[name] != nil {
		p.last.dir = nil // the way to it may have led through what is replaced
	}
	delete(p.layer.kept, at)
	delete(p.layer.Executables, at)
	delete(p.layer.HardLinks, at)
	for _, link := range p.linkedTo[at] {
		if p.layer.HardLinks[link] == at {
			delete(p.layer.HardLinks, link)
			p.layer.Replaced[link] = at
		}
	}
	delete(p.linkedTo, at)

	switch {
	case name == opaque:
		dir.Opaque = true
	case strings.HasPrefix(name, whiteout):
		dir.Gone = append(dir.Gone, strings.Clone(name[len(whiteout):]))
	case header.Typeflag == tar.TypeDir:
		dir.addDir(name)
	case header.Typeflag == tar.TypeSymlink:
		dir.addLink(name, header.Linkname)
	case header.Typeflag == tar.TypeLink:
		return p.addHardLink(ctx, dir, at, header.Linkname)
	default:
		dir.addFile(name)
		return p.addContent(ctx, at, size, body)
	}
	return nil
}

func (p *pass) addHardLink(ctx context.Context, dir *Dir, at, written string) error {
	targetDir, target, err := p.locate(written)
	p.last.dir = nil
	if link, ok := targetDir.Links[path.Base(target)]; ok {
		dir.addLink(path.Base(at), link)
		return err
	}
	dir.addFile(path.Base(at))
	if kept := p.layer.kept[target]; kept == nil {
		p.layer.HardLinks[at], p.linkedTo[target] = target, append(p.linkedTo[target], at)
	} else if p.layer.kept[at] = kept; err == nil && kept.spare && p.only == nil && p.Filter.Wants(at) {
		kept.spare, err = false, p.measure(ctx, at, kept.reader(), 1)
	}
	if kind := p.layer.Executables[target]; kind != "" {
		p.layer.Executables[at] = kind
	}
	return err
}

func (p *pass) addContent(ctx context.Context, at string, size int64, body io.Reader) error {
	var magic [4]byte
	n, err := io.ReadFull(body, magic[:min(size, int64(len(magic)))])
	if errors.Is(err, ErrDamaged) {
		return err
	} else if err != nil {
		return damaged(err)
	}
	var wanted, spare, executable bool
	if p.only != nil {
		needed, worth := p.only(at, size)
		spare = needed || worth && p.hasRoom(size, maxSpareAgain)
	} else {
		wanted, executable = p.Filter.Wants(at), isExecutable(magic)
		spare = likely(at, size) && p.hasRoom(size, maxSpare)
	}
	if !wanted && !spare && !executable {
		return nil
	}
	kept, err := p.keep(io.MultiReader(bytes.NewReader(magic[:n]), body), size)
	if err != nil {
		return err
	}
	if executable {
		if kind := p.Filter.Examine(ctx, kept.reader()); kind != "" {
			p.layer.Executables[at], wanted = kind, true
		}
	}
	if !wanted && !spare {
		p.rewind(kept.offset)
		return nil
	}
	if p.layer.kept[at], kept.spare = kept, !wanted; kept.spare {
		p.spool.spare += size
	}
	if wanted {
		return p.measure(ctx, at, kept.reader(), 1)
	}
	return nil
}

// hasRoom leaves half of the disk for what is needed.
func (p *pass) hasRoom(size, most int64) bool {
	return p.spool.spare+size <= most && (p.Limits.Disk == 0 || p.disk.Load()+size <= p.Limits.Disk/2)
}

// isExecutable knows ELF, PE, and Mach-O in each byte order and width.
func isExecutable(magic [4]byte) bool {
	return magic[0] == 'M' && magic[1] == 'Z' || slices.Contains([]string{
		"\x7fELF", "\xca\xfe\xba\xbe", "\xfe\xed\xfa\xce", "\xfe\xed\xfa\xcf", "\xce\xfa\xed\xfe", "\xcf\xfa\xed\xfe",
	}, string(magic[:]))
}

// likely guesses at what a wanted link may lead to, which a stream does not tell in time.
func likely(at string, size int64) bool {
	return strings.HasSuffix(path.Dir(at), "bin") || strings.HasPrefix(at, "/etc/") && size <= 64<<10
}

// keep appends up to size bytes to the spool.
func (p *pass) keep(body io.Reader, size int64) (*content, error) {
	kept := &content{file: p.spool.file, offset: p.spool.size}
	p.spool.size += size
	err := p.occupy(size)
	if err == nil {
		kept.size, err = io.CopyBuffer(io.NewOffsetWriter(kept.file, kept.offset), struct{ io.Reader }{body}, p.buffer)
	}
	return kept, err
}

// rewind gives up the end of the spool.
func (p *pass) rewind(size int64) {
	p.disk.Add(size - p.spool.size)
	p.spool.size = size
}
