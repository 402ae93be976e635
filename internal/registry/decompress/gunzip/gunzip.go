// Package gunzip decompresses gzip (RFC 1952) and the DEFLATE data in it (RFC 1951). Inflating is most of a scan's
// work, the faster libraries are written in C, and the scanner is built without cgo.
//
// It gains its speed from large fixed buffers, which let one loop decode whole symbols with no call and no test for the
// end of the input. It uses neither unsafe nor assembly, because its input is untrusted.
package gunzip

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

var (
	errHeader   = errors.New("gzip: invalid header")
	errChecksum = errors.New("gzip: invalid checksum")
	errCorrupt  = errors.New("gzip: invalid compressed data")
)

// The flags of a member's header.
const (
	hasHeaderCRC = 1 << (iota + 1)
	hasExtra
	hasName
	hasComment
)

const (
	// historySize is how far back a match can refer.
	historySize = 32 << 10
	// outputSize is a power of two, so that masking an index replaces its bounds check.
	outputSize = 256 << 10
	// outputLimit leaves room for the longest match, and for the whole words in which a match is copied.
	outputLimit = outputSize - 512
)

// Reader decompresses all the members of a gzip stream.
type Reader struct {
	bitReader
	literals, distances table
	// hasFixedCodes is true while the tables hold DEFLATE's fixed codes.
	hasFixedCodes bool

	// output holds the history, and then what has been decoded. Read has returned everything before readPos.
	output             [outputSize + copyOverrun]byte
	readPos, outputPos int
	// memberStart is where the current member's output starts, or zero if that has left the buffer.
	memberStart int
	// checksum and size cover the member's output before summedPos.
	checksum, size uint32
	summedPos      int

	// next decodes the next part of the stream, and sets its successor.
	next        func(*Reader) error
	isLastBlock bool
	// storedLeft is how many bytes of a stored block have not been copied.
	storedLeft int
	err        error
}

// Reset starts a new stream. A Reader is large, so it is worth reusing. The zero value needs a Reset.
func (r *Reader) Reset(source io.Reader) {
	r.reset(source)
	r.readPos, r.outputPos, r.summedPos = 0, 0, 0
	r.next, r.err = (*Reader).readHeader, nil
}

// Read implements io.Reader. It verifies each member's checksum at the member's end.
func (r *Reader) Read(buffer []byte) (int, error) {
	if r.readPos == r.outputPos && r.err == nil {
		r.slide()
		for r.outputPos < outputLimit && r.err == nil {
			r.err = r.next(r)
			// The decoder reads zeros past the end of the input, so it may have accepted them or blamed them.
			if err := r.overrun(); err != nil {
				r.err = err
			}
		}
		if r.err != nil && r.err != io.EOF { //nolint:errorlint // Only readTrailer's own io.EOF is a clean end.
			r.outputPos = r.readPos
		}
	}
	if r.readPos == r.outputPos {
		return 0, r.err
	}
	n := copy(buffer, r.output[r.readPos:r.outputPos])
	r.readPos += n
	return n, nil
}

// slide moves the history to the start of the output buffer.
func (r *Reader) slide() {
	r.sumOutput()
	dropped := max(r.outputPos-historySize, 0)
	r.outputPos = copy(r.output[:], r.output[dropped:r.outputPos])
	r.readPos, r.summedPos = r.outputPos, r.outputPos
	r.memberStart = max(r.memberStart-dropped, 0)
}

func (r *Reader) sumOutput() {
	r.checksum = crc32.Update(r.checksum, crc32.IEEETable, r.output[r.summedPos:r.outputPos])
	r.size += uint32(r.outputPos - r.summedPos)
	r.summedPos = r.outputPos
}

func (r *Reader) readHeader() error {
	var header [10]byte
	r.readBytes(header[:])
	if string(header[:3]) != "\x1f\x8b\x08" {
		return errHeader
	}

	flags := header[3]
	if flags&hasExtra != 0 {
		r.readBytes(make([]byte, r.readBits(16)))
	}
	for _, flag := range []byte{hasName, hasComment} {
		for inText := flags&flag != 0; inText; {
			inText = r.readBits(8) != 0
		}
	}
	if flags&hasHeaderCRC != 0 {
		r.readBits(16)
	}

	r.memberStart, r.checksum, r.size = r.outputPos, 0, 0
	r.next = (*Reader).readBlockHeader
	return nil
}

func (r *Reader) readTrailer() error {
	var trailer [8]byte
	r.readBytes(trailer[:])
	r.sumOutput()
	if binary.LittleEndian.Uint32(trailer[:]) != r.checksum || binary.LittleEndian.Uint32(trailer[4:]) != r.size {
		return errChecksum
	}
	r.next = (*Reader).readHeader
	return r.endOfInput()
}
