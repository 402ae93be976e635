package gunzip

import "encoding/binary"

const (
	literalMask = 1<<literalBits - 1
	outputMask  = outputSize - 1
	// copyOverrun is the room that a word needs after a masked index.
	copyOverrun = 32
)

// decodeSymbols decodes a block's literals and matches, until the block ends or one of the buffers needs attention.
//
// This is the hot loop. It makes no call that is not inlined, so that its state stays in registers. After a refill
// there are 56 bits, which is enough for three literals and the next lookup, or for a match, which takes up to 48.
//
//nolint:gocognit // Splitting it would move that state to memory.
func (r *Reader) decodeSymbols() error {
	r.peekBits()
	bits, bitCount, inputPos, outputPos := r.bits, r.bitCount, r.inputPos, r.outputPos
	e := r.literals[bits&literalMask]

	for {
		if e&isLiteral != 0 {
			r.output[outputPos&outputMask] = byte(e >> 16)
			outputPos++
			bits, bitCount = e.consume(bits, bitCount)
			e = r.literals[bits&literalMask]
			if e&isLiteral != 0 {
				r.output[outputPos&outputMask] = byte(e >> 16)
				outputPos++
				bits, bitCount = e.consume(bits, bitCount)
				e = r.literals[bits&literalMask]
				if e&isLiteral != 0 {
					r.output[outputPos&outputMask] = byte(e >> 16)
					outputPos++
					bits, bitCount = e.consume(bits, bitCount)
					e = r.literals[bits&literalMask]
					if inputPos >= r.inputLimit || outputPos >= outputLimit {
						break
					}
					bits, bitCount, inputPos = r.refill(bits, bitCount, inputPos)
					continue
				}
			}
			bits, bitCount, inputPos = r.refill(bits, bitCount, inputPos)
		}

		if e&(isLink|isEndOfBlock|isInvalid) != 0 {
			if e&isLink != 0 {
				bits, bitCount = e.consume(bits, bitCount)
				e = r.literals.follow(e, bits)
			}
			if e&(isLiteral|isEndOfBlock|isInvalid) != 0 {
				bits, bitCount = e.consume(bits, bitCount)
				if e&isLiteral == 0 {
					r.bits, r.bitCount, r.inputPos, r.outputPos = bits, bitCount, inputPos, outputPos
					return r.endSymbols(e)
				}
				r.output[outputPos&outputMask] = byte(e >> 16)
				outputPos++
				if inputPos >= r.inputLimit || outputPos >= outputLimit {
					break
				}
				bits, bitCount, inputPos = r.refill(bits, bitCount, inputPos)
				e = r.literals[bits&literalMask]
				continue
			}
		}

		length := e.value(bits)
		bits, bitCount = e.consume(bits, bitCount)
		e = r.distances[bits&(1<<distanceBits-1)]
		if e&isLink != 0 {
			bits, bitCount = e.consume(bits, bitCount)
			e = r.distances.follow(e, bits)
		}
		from := outputPos - e.value(bits)
		bits, bitCount = e.consume(bits, bitCount)
		if e&isInvalid != 0 || from < r.memberStart {
			r.bits, r.bitCount, r.inputPos = bits, bitCount, inputPos
			return errCorrupt
		}

		// The next lookup starts before the copy, so that the processor does both at once.
		bits, bitCount, inputPos = r.refill(bits, bitCount, inputPos)
		e = r.literals[bits&literalMask]

		to := outputPos
		outputPos += length
		switch distance := to - from; {
		case distance >= 16:
			for {
				*r.word(to) = *r.word(from)
				*r.word(to + 16) = *r.word(from + 16)
				if to, from = to+32, from+32; to >= outputPos {
					break
				}
			}
		case distance == 1:
			for repeated := uint64(r.output[from&outputMask]) * 0x0101010101010101; to < outputPos; to += 16 {
				binary.LittleEndian.PutUint64(r.word(to)[:], repeated)
				binary.LittleEndian.PutUint64(r.word(to)[8:], repeated)
			}
		default:
			// Only the first distance bytes of the word are right. The next store overwrites the others.
			for repeated := *r.word(from); to < outputPos; to += distance {
				*r.word(to) = repeated
			}
		}
		if inputPos >= r.inputLimit || outputPos >= outputLimit {
			break
		}
	}
	r.bits, r.bitCount, r.inputPos, r.outputPos = bits, bitCount, inputPos, outputPos
	return nil
}

func (r *Reader) word(position int) *[16]byte {
	position &= outputMask
	return (*[16]byte)(r.output[position : position+16])
}

// endSymbols handles an entry that is neither a literal nor a length.
func (r *Reader) endSymbols(e entry) error {
	if e&isInvalid != 0 {
		return errCorrupt
	}
	r.endBlock()
	return nil
}
