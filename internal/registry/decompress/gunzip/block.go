package gunzip

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// The types of block.
const (
	storedBlock = iota
	fixedBlock
	dynamicBlock
)

const (
	maxLiteralSymbols  = 286
	maxDistanceSymbols = 30
	// codeLengthBits is the longest code in the table that encodes a block's other tables.
	codeLengthBits = 7
)

// What the symbols of each alphabet mean, by RFC 1951 sections 3.2.5 and 3.2.7.
var (
	literalMeanings = slices.Concat(
		identities(256, isLiteral), []entry{isEndOfBlock}, ranges(28, 3, 4), []entry{newEntry(258, 0), isInvalid, isInvalid})
	distanceMeanings   = append(ranges(maxDistanceSymbols, 1, 2), isInvalid, isInvalid)
	codeLengthMeanings = identities(len(codeLengthOrder), 0)
	codeLengthOrder    = [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
)

func identities(count int, flags entry) (meanings []entry) {
	for symbol := range count {
		meanings = append(meanings, newEntry(symbol, 0)|flags)
	}
	return meanings
}

// ranges returns consecutive ranges of values. After two groups with no extra bit, each group has one more.
func ranges(count, base, groupSize int) (meanings []entry) {
	for symbol := range count {
		extraBits := max(symbol/groupSize-1, 0)
		meanings = append(meanings, newEntry(base, extraBits))
		base += 1 << extraBits
	}
	return meanings
}

func (r *Reader) readBlockHeader() error {
	r.isLastBlock = r.readBits(1) == 1
	r.next = (*Reader).decodeSymbols
	switch r.readBits(2) {
	case storedBlock:
		return r.readStoredHeader()
	case fixedBlock:
		r.useFixedCodes()
		return nil
	case dynamicBlock:
		return r.readDynamicCodes()
	}
	return errCorrupt
}

func (r *Reader) endBlock() {
	r.next = (*Reader).readBlockHeader
	if r.isLastBlock {
		r.next = (*Reader).readTrailer
	}
}

func (r *Reader) readStoredHeader() error {
	var header [4]byte
	r.readBytes(header[:])
	size := binary.LittleEndian.Uint16(header[:])
	if ^size != binary.LittleEndian.Uint16(header[2:]) {
		return errCorrupt
	}
	r.storedLeft, r.next = int(size), (*Reader).copyStored
	return nil
}

func (r *Reader) copyStored() error {
	n := min(r.storedLeft, outputLimit-r.outputPos)
	r.readBytes(r.output[r.outputPos:][:n])
	r.outputPos += n
	if r.storedLeft -= n; r.storedLeft == 0 {
		r.endBlock()
	}
	return nil
}

func (r *Reader) useFixedCodes() {
	if r.hasFixedCodes {
		return
	}
	repeat := func(length uint8, count int) []uint8 { return bytes.Repeat([]uint8{length}, count) }
	lengths := slices.Concat(repeat(8, 144), repeat(9, 112), repeat(7, 24), repeat(8, 8))
	r.literals.build(lengths, literalMeanings, literalBits)
	r.distances.build(repeat(5, 32), distanceMeanings, distanceBits)
	r.hasFixedCodes = true
}

func (r *Reader) readDynamicCodes() error {
	r.hasFixedCodes = false
	literalCount, distanceCount, codeLengthCount := 257+r.readBits(5), 1+r.readBits(5), 4+r.readBits(4)
	if literalCount > maxLiteralSymbols || distanceCount > maxDistanceSymbols {
		return errCorrupt
	}

	var codeLengths [len(codeLengthOrder)]uint8
	for _, symbol := range codeLengthOrder[:codeLengthCount] {
		codeLengths[symbol] = uint8(r.readBits(3))
	}
	// The table of distances is free until the lengths have been read.
	lengths := make([]uint8, literalCount+distanceCount, maxLiteralSymbols+maxDistanceSymbols)
	valid := r.distances.build(codeLengths[:], codeLengthMeanings, codeLengthBits) &&
		r.readCodeLengths(&r.distances, lengths) &&
		r.literals.build(lengths[:literalCount], literalMeanings, literalBits) &&
		r.distances.build(lengths[literalCount:], distanceMeanings, distanceBits)
	if !valid {
		return errCorrupt
	}
	return nil
}

// readCodeLengths fills lengths, and reports whether their encoding is valid.
func (r *Reader) readCodeLengths(codes *table, lengths []uint8) bool {
	const repeatPrevious, shortZeros, longZeros = 16, 17, 18
	for i := 0; i < len(lengths); {
		e := codes[r.peekBits()&(1<<codeLengthBits-1)]
		r.bits, r.bitCount = e.consume(r.bits, r.bitCount)

		length, count := uint8(e>>16), 1
		switch {
		case e&isInvalid != 0, length == repeatPrevious && i == 0:
			return false
		case length == repeatPrevious:
			length, count = lengths[i-1], 3+r.readBits(2)
		case length == shortZeros:
			length, count = 0, 3+r.readBits(3)
		case length == longZeros:
			length, count = 0, 11+r.readBits(7)
		}
		if i+count > len(lengths) {
			return false
		}
		for range count {
			lengths[i] = length
			i++
		}
	}
	return true
}
