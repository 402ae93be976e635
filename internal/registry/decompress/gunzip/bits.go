package gunzip

import (
	"encoding/binary"
	"io"
)

const (
	// inputSize is a power of two, like outputSize.
	inputSize = 128 << 10
	// lookahead is the most input that one pass of the decoding loop loads.
	lookahead = 24
)

// bitReader reads a stream's bits, lowest first. Past the end of the stream it reads zeros, which overrun reports.
type bitReader struct {
	// bits holds the next bitCount bits. Any bits above them are the start of the byte at inputPos.
	bits     uint64
	bitCount uint

	input [inputSize + 8]byte
	// inputEnd is the end of the data, and inputLimit is the position from which fill must run before the next load.
	inputPos, inputEnd, inputLimit int

	source    io.Reader
	sourceErr error
}

func (b *bitReader) reset(source io.Reader) {
	b.source, b.sourceErr = source, nil
	b.bits, b.bitCount = 0, 0
	b.inputPos, b.inputEnd, b.inputLimit = 0, 0, 0
}

// fill puts at least lookahead bytes after inputPos, unless the stream has been overrun.
func (b *bitReader) fill() {
	if b.sourceErr != nil {
		return
	}
	// The bytes that are loaded into bits stay, so that alignToByte can give them back.
	dropped := max(b.inputPos-8, 0)
	b.inputEnd = copy(b.input[:], b.input[dropped:b.inputEnd])
	b.inputPos -= dropped

	for b.inputEnd-b.inputPos <= lookahead && b.sourceErr == nil {
		var n int
		n, b.sourceErr = b.source.Read(b.input[b.inputEnd : inputSize-2*lookahead])
		b.inputEnd += n
	}
	b.inputLimit = b.inputEnd - lookahead
	if b.sourceErr != nil {
		clear(b.input[b.inputEnd : b.inputEnd+2*lookahead])
		b.inputLimit = b.inputEnd + 8 + 1
	}
}

// overrun returns an error if more bits have been consumed than the stream has.
func (b *bitReader) overrun() error {
	switch {
	case 8*b.inputPos-int(b.bitCount) <= 8*b.inputEnd:
		return nil
	case b.sourceErr == io.EOF: //nolint:errorlint // A reader must return io.EOF itself.
		return io.ErrUnexpectedEOF
	}
	return b.sourceErr
}

// endOfInput returns nil if another byte follows. Otherwise it returns the source's error, such as io.EOF.
func (b *bitReader) endOfInput() error {
	b.alignToByte()
	if b.inputPos >= b.inputLimit {
		b.fill()
	}
	if b.inputPos < b.inputEnd {
		return nil
	}
	return b.sourceErr
}

// refill adds whole bytes to bits, until there are at least 56. It takes and returns the state, so that the decoding
// loop can keep that in registers.
func (b *bitReader) refill(bits uint64, bitCount uint, inputPos int) (uint64, uint, int) {
	bits |= binary.LittleEndian.Uint64(b.input[inputPos&(inputSize-1):][:8]) << (bitCount & 63)
	return bits, bitCount | 56, inputPos + int(^bitCount>>3&7)
}

// peekBits returns at least 56 bits without consuming them.
func (b *bitReader) peekBits() uint64 {
	if b.inputPos >= b.inputLimit {
		b.fill()
	}
	if b.inputPos >= b.inputLimit {
		b.bits, b.bitCount = 0, 56
		b.inputPos = b.inputLimit + 8 // This keeps the stream overrun.
		return 0
	}
	b.bits, b.bitCount, b.inputPos = b.refill(b.bits, b.bitCount, b.inputPos)
	return b.bits
}

func (b *bitReader) readBits(count uint) int {
	value := b.peekBits() & (1<<count - 1)
	b.bits >>= count
	b.bitCount -= count
	return int(value)
}

func (b *bitReader) alignToByte() {
	b.inputPos -= int(b.bitCount / 8)
	b.bits, b.bitCount = 0, 0
}

// readBytes fills the buffer from the next byte boundary.
func (b *bitReader) readBytes(buffer []byte) {
	for len(buffer) > 0 {
		if b.endOfInput() != nil {
			b.inputPos = b.inputEnd + 1
			return
		}
		n := copy(buffer, b.input[b.inputPos:b.inputEnd])
		b.inputPos += n
		buffer = buffer[n:]
	}
}
