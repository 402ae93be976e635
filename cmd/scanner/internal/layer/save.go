package layer

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"os"
)

// Format is the version of the cache entry format. Change it whenever an entry would be written or read differently.
const Format = "3"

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

type span struct{ Offset, Size int64 }

func (s span) contentIn(file *os.File) *content {
	return &content{file: file, offset: s.Offset, size: s.Size}
}

type trailer struct {
	IndexOffset int64
	// Checksum covers everything before the trailer.
	Checksum uint32
}

// UnsavedEntry returns a cache entry with the index, and with the files that the Filter wanted or a cataloger has read.
// It returns nil if the layer was loaded from an entry that has all of those, or if an earlier call has returned one.
// The entry can be read until the layer is closed.
func (l *Layer) UnsavedEntry() (entry io.Reader, size int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cached {
		return nil, 0, nil
	}
	l.cached = true

	parts, spans, contentSize := l.neededContents()
	var index bytes.Buffer
	err = gob.NewEncoder(&index).Encode(savedIndex{Index: l.Index, DiffID: l.DiffID.String(), Spans: spans})
	if err != nil {
		return nil, 0, err
	}

	checksum := crc32.New(crcTable)
	body := io.TeeReader(io.MultiReader(append(parts, &index)...), checksum)
	end := &trailerReader{indexOffset: contentSize, checksum: checksum}
	return io.MultiReader(body, end), contentSize + int64(index.Len()+binary.Size(trailer{})), nil
}

// neededContents lists content that hard links share only once.
func (l *Layer) neededContents() (parts []io.Reader, spans map[string]span, size int64) {
	spans = map[string]span{}
	offsets := map[*content]int64{}
	for path, kept := range l.contents {
		if kept.speculative {
			continue
		}
		if _, listed := offsets[kept]; !listed {
			parts = append(parts, kept.reader())
			offsets[kept] = size
			size += kept.size
		}
		spans[path] = span{Offset: offsets[kept], Size: kept.size}
	}
	return parts, spans, size
}

// trailerReader encodes the trailer at its first read, when the checksum is complete.
type trailerReader struct {
	indexOffset int64
	checksum    hash.Hash32
	encoded     *bytes.Buffer
}

func (t *trailerReader) Read(buffer []byte) (int, error) {
	if t.encoded == nil {
		t.encoded = &bytes.Buffer{}
		end := trailer{IndexOffset: t.indexOffset, Checksum: t.checksum.Sum32()}
		if err := binary.Write(t.encoded, binary.LittleEndian, end); err != nil {
			return 0, err
		}
	}
	return t.encoded.Read(buffer)
}

// Load returns the layer in a cache entry from UnsavedEntry. It takes ownership of the file, even if it fails.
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
	bySpan := make(map[span]*content, len(saved.Spans)) // Hard links share their content.
	for path, span := range saved.Spans {
		if bySpan[span] == nil {
			bySpan[span] = span.contentIn(file)
		}
		contents[path] = bySpan[span]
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
