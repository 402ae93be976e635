package layer

import (
	"bufio"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"hash/crc32"
	"io"
	"os"
)

// Format changes whenever a saved layer would be read or filled differently.
const Format = "2"

// A saved layer is its contents, then saved as a gob, then a trailer.
type saved struct {
	Index
	DiffID string
	// Spans holds each kept file's offset and size.
	Spans map[string][2]int64
}

type trailer struct {
	IndexOffset int64
	// Checksum covers all that is before the trailer.
	Checksum uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Unsaved returns how many bytes of content Save would write, and false if it would add nothing
// to what the layer was loaded from.
func (l *Layer) Unsaved() (size int64, unsaved bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, kept := range l.kept {
		if !kept.spare {
			size += kept.size
		}
	}
	return size, !l.saved
}

// Save writes the index, and the files that are wanted or have been read.
func (l *Layer) Save(w io.Writer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	sum := crc32.New(castagnoli)
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), bufferSize)
	all, offsets := saved{Index: l.Index, DiffID: l.DiffID.String(), Spans: map[string][2]int64{}}, map[*content]int64{}
	var end int64
	for path, kept := range l.kept {
		if kept.spare {
			continue
		}
		if _, written := offsets[kept]; !written {
			if _, err := io.CopyN(out, kept.reader(), kept.size); err != nil {
				return err
			}
			offsets[kept], end = end, end+kept.size
		}
		all.Spans[path] = [2]int64{offsets[kept], kept.size}
	}
	if err := errors.Join(gob.NewEncoder(out).Encode(all), out.Flush()); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, trailer{IndexOffset: end, Checksum: sum.Sum32()})
}

// ErrUnusable marks a saved layer that is damaged, or is of another layer.
var ErrUnusable = errors.New("it does not match its checksum")

// Load returns the layer that Save wrote to file, which it then owns.
func (r *Reader) Load(file *os.File, source Source) (*Layer, error) {
	all, err := load(file)
	if err != nil || all.DiffID != source.DiffID.String() || all.Root == nil {
		_ = file.Close()
		return nil, ErrUnusable
	}
	if err := r.budget().spend(all.Usage); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	l := &Layer{Index: all.Index, Source: source, reader: r, kept: make(map[string]*content, len(all.Spans)), files: []*os.File{file}, saved: true}
	for path, span := range all.Spans {
		l.kept[path] = &content{file: file, offset: span[0], size: span[1]}
	}
	return l, nil
}

func load(file *os.File) (all saved, err error) {
	var end trailer
	size, err := file.Seek(-int64(binary.Size(end)), io.SeekEnd)
	if err == nil {
		err = binary.Read(file, binary.LittleEndian, &end)
	}
	if err != nil {
		return all, err
	}
	sum := crc32.New(castagnoli)
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(file, 0, size), make([]byte, bufferSize)); err != nil || sum.Sum32() != end.Checksum {
		return saved{}, err
	}
	err = gob.NewDecoder(io.NewSectionReader(file, end.IndexOffset, size-end.IndexOffset)).Decode(&all)
	return all, err
}
