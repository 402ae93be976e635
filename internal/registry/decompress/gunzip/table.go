package gunzip

import "math/bits"

const (
	maxCodeLength = 15
	// literalBits and distanceBits are how many bits index each table. Longer codes continue in subtables.
	literalBits  = 11
	distanceBits = 8
	// tableSize has room for a subtable for every two symbols, and is a power of two.
	tableSize = 1 << 13
)

// entry says what a Huffman code means. From the lowest bit, it holds:
//
//   - 8 bits: how many bits to consume, including a length's or a distance's extra bits
//   - 4 bits: the length of the code alone or, in a link to a subtable, how many bits index that
//   - 4 bits: the flags below
//   - 16 bits: a literal, the base of a length or a distance, or the position of a subtable
//
// An entry in a subtable leaves out the bits that its link consumes.
type entry uint32

const (
	isLiteral entry = 1 << (iota + 12)
	isLink
	isEndOfBlock
	isInvalid
)

func newEntry(value, extraBits int) entry { return entry(value<<16 | extraBits) }

func (e entry) withCodeLength(length int) entry { return e + entry(length<<8|length) }

// consume drops an entry's bits.
func (e entry) consume(bits uint64, bitCount uint) (uint64, uint) {
	return bits >> (e & 63), bitCount - uint(uint8(e))
}

// value adds the extra bits, which follow the code at the start of bits, to the base.
func (e entry) value(bits uint64) int {
	return int(e>>16) + int(bits&(1<<(e&63)-1)>>(e>>8&15))
}

// table maps the next bits of the input to an entry.
type table [tableSize]entry

// follow returns the entry of a link's subtable. The link must have been consumed.
func (t *table) follow(link entry, bits uint64) entry {
	return t[(uint64(link>>16)+bits&(1<<(link>>8&15)-1))&(tableSize-1)]
}

// build fills the table from each symbol's code length and meaning. It reports whether the lengths are valid.
func (t *table) build(lengths []uint8, meanings []entry, indexBits int) bool {
	nextCode, maxLength, unusedCodes := firstCodes(lengths)
	if unusedCodes != 0 {
		// Only a table with no code, or with one code of one bit, may have gaps.
		if unusedCodes < 0 || maxLength > 1 {
			return false
		}
		fill(t[:1<<indexBits], 0, 0, isInvalid)
	}

	subtableBits := maxLength - indexBits
	// In a canonical code, the long codes come last, so the prefixes from this one on have a subtable each.
	firstLinkedPrefix := nextCode[indexBits+1] >> 1
	for symbol, length8 := range lengths {
		length := int(length8)
		if length == 0 {
			continue
		}
		code := nextCode[length]
		nextCode[length]++
		// The input has a code's first bit lowest.
		index := int(bits.Reverse16(uint16(code)) >> (16 - length))
		if length <= indexBits {
			fill(t[:1<<indexBits], index, length, meanings[symbol].withCodeLength(length))
			continue
		}

		rest := length - indexBits
		subtable := 1<<indexBits + (code>>rest-firstLinkedPrefix)<<subtableBits
		t[index&(1<<indexBits-1)] = isLink | entry(subtable<<16|subtableBits<<8|indexBits)
		fill(t[subtable:][:1<<subtableBits], index>>indexBits, rest, meanings[symbol].withCodeLength(rest))
	}
	return true
}

// firstCodes returns the lowest code of each length. unusedCodes is negative if there are too many short codes.
func firstCodes(lengths []uint8) (codes [maxCodeLength + 1]int, maxLength, unusedCodes int) {
	var counts [maxCodeLength + 1]int
	for _, length := range lengths {
		counts[length&maxCodeLength]++
	}
	code := 0
	for length := 1; length <= maxCodeLength; length++ {
		code <<= 1
		codes[length] = code
		code += counts[length]
		if counts[length] > 0 {
			maxLength = length
		}
	}
	return codes, maxLength, 1<<maxCodeLength - code
}

// fill sets each entry whose index ends in the given bits.
func fill(entries []entry, index, indexLength int, e entry) {
	for i, step := uint(index), uint(1)<<indexLength; i < uint(len(entries)); i += step {
		entries[i] = e
	}
}
