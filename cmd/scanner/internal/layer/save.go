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

// Format is the version of the cache entry format. Change it whenever an entry would be written or read differently.
const Format = "2"

// ErrUnusable marks a cache entry that is damaged, or that belongs to another layer.
var ErrUnusable = errors.New("it does not match its checksum")

var crcTable = crc32.MakeTable(crc32.Castagnoli)

// savedIndex is the gob-encoded part of a cache entry. An entry is the file contents, a savedIndex and a trailer.
type savedIndex struct {
	Index
	DiffID string
	// Spans locates the content of each kept file.
	Spans map[string]span
}

// span is an offset and a size. It is an array because that is how existing cache entries encode it.
type span [2]int64

func (s span) contentIn(file *os.File) *content {
	return &content{file: file, offset: s[0], size: s[1]}
}

type trailer struct {
	IndexOffset int64
	// Checksum covers everything before the trailer.
	Checksum uint32
}

// Unsaved returns how many bytes of content Save would write. unsaved is false if the cache entry that the layer was
// loaded from already has all of that content.
func (l *Layer) Unsaved() (size int64, unsaved bool) {
	l.mu.Lock()
	defer l.mu.Unlock()

	for _, kept := range l.contents {
		if !kept.speculative {
			size += kept.size
		}
	}
	return size, !l.cached
}

// Save writes a cache entry with the index, and with the files that the Filter wanted or a cataloger has read.
func (l *Layer) Save(w io.Writer) error {
	l.mu.Lock()
	defer l.mu.Unlock()

	checksum := crc32.New(crcTable)
	out := bufio.NewWriterSize(io.MultiWriter(w, checksum), bufferSize)
	spans, contentSize, err := l.writeContents(out)
	if err != nil {
		return err
	}

	index := savedIndex{Index: l.Index, DiffID: l.DiffID.String(), Spans: spans}
	if err := errors.Join(gob.NewEncoder(out).Encode(index), out.Flush()); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, trailer{IndexOffset: contentSize, Checksum: checksum.Sum32()})
}

// writeContents writes content that hard links share only once.
func (l *Layer) writeContents(w io.Writer) (spans map[string]span, size int64, err error) {
	spans = map[string]span{}
	offsets := map[*content]int64{}
	for path, kept := range l.contents {
		if kept.speculative {
			continue
		}
		if _, written := offsets[kept]; !written {
			if _, err := io.CopyN(w, kept.reader(), kept.size); err != nil {
				return nil, 0, err
			}
			offsets[kept] = size
			size += kept.size
		}
		spans[path] = span{offsets[kept], kept.size}
	}
	return spans, size, nil
}

// Load returns the layer in a cache entry that Save wrote. It takes ownership of the file, even if it fails.
func (r *Reader) Load(file *os.File, source Source) (*Layer, error) {
	saved, err := readSavedIndex(file)
	if err != nil || saved.DiffID != source.DiffID.String() || saved.Root == nil {
		_ = file.Close()
		return nil, ErrUnusable
	}
	if err := r.imageBudget().charge(saved.Usage); err != nil {
		return nil, errors.Join(err, file.Close())
	}

	contents := make(map[string]*content, len(saved.Spans))
	for path, span := range saved.Spans {
		contents[path] = span.contentIn(file)
	}
	return &Layer{
		Index:        saved.Index,
		Source:       source,
		reader:       r,
		contents:     contents,
		backingFiles: []*os.File{file},
		cached:       true,
	}, nil
}

// readSavedIndex verifies a cache entry's checksum, and decodes its index.
func readSavedIndex(file *os.File) (*savedIndex, error) {
	var end trailer
	trailerOffset, err := file.Seek(-int64(binary.Size(end)), io.SeekEnd)
	if err != nil {
		return nil, err
	}
	if err := binary.Read(file, binary.LittleEndian, &end); err != nil {
		return nil, err
	}

	checksum := crc32.New(crcTable)
	body := io.NewSectionReader(file, 0, trailerOffset)
	if _, err := io.CopyBuffer(checksum, body, make([]byte, bufferSize)); err != nil {
		return nil, err
	}
	if checksum.Sum32() != end.Checksum {
		return nil, ErrUnusable
	}

	var saved savedIndex
	err = gob.NewDecoder(io.NewSectionReader(file, end.IndexOffset, trailerOffset-end.IndexOffset)).Decode(&saved)
	return &saved, err
}
