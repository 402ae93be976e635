package license

import (
	"slices"
)

const (
	// minWordLength skips short words, which include most of the words that licensecheck treats as interchangeable.
	minWordLength = 6
	// pairHashBits is the size of a word pair's hash.
	pairHashBits = 20

	// lowerCaseBit turns an upper-case ASCII letter into lower case.
	lowerCaseBit = 0x20
	fnvPrime     = 16777619
	// goldenRatioPrime spreads a hash over the high bits, as in Knuth's multiplicative hashing.
	goldenRatioPrime = 2654435761
)

// ignoredWords are the hashes of the long words that licensecheck replaces or drops.
var ignoredWords = []uint32{hashWord("copies"), hashWord("copyright")}

// pairSet is a bit set of word pair hashes.
type pairSet [1 << pairHashBits / 64]uint64

func (s *pairSet) add(pair uint32) { s[pair/64] |= 1 << (pair % 64) }

func (s *pairSet) has(pair uint32) bool { return s[pair/64]&(1<<(pair%64)) != 0 }

// appendWordPairs appends a hash for each two consecutive long words in a text. It ignores letter case.
func appendWordPairs(pairs []uint32, text string) []uint32 {
	var previous uint32
	wordStart := 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && isLetter(text[i]) {
			continue
		}
		word := text[wordStart:i]
		wordStart = i + 1
		if len(word) < minWordLength {
			continue
		}

		current := hashWord(word)
		if slices.Contains(ignoredWords, current) {
			continue
		}
		if previous != 0 {
			pairs = append(pairs, hashPair(previous, current))
		}
		previous = current
	}
	return pairs
}

func isLetter(c byte) bool {
	lower := c | lowerCaseBit
	return 'a' <= lower && lower <= 'z'
}

func hashWord(word string) uint32 {
	var sum uint32
	for i := range len(word) {
		sum = (sum ^ uint32(word[i]|lowerCaseBit)) * fnvPrime
	}
	return sum
}

func hashPair(first, second uint32) uint32 {
	return (first*31 + second) * goldenRatioPrime >> (32 - pairHashBits)
}
