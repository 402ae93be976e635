package license

import (
	"slices"
	"strings"
	"sync"

	"github.com/google/licensecheck"
)

// A licence is on a text's shortlist if the text has four fifths of the pairs of long words that the
// licence demands, give or take three. The rest allows for the typos that licensecheck forgives.
const (
	absentCost, presentCost, slack = 4, -1, 12
	// Shorter words are left out, which spares knowing the ones that licensecheck treats alike.
	longWord = 6
	pairBits = 20
)

// demand is what a stretch of a licence's pattern needs: all of its pairs, and one of each choice.
type demand struct {
	pairs   []uint32
	choices [][]demand
}

type pairSet [1 << pairBits / 64]uint64

func (d demand) cost(text *pairSet) (cost int) {
	for _, pair := range d.pairs {
		if text[pair/64]&(1<<(pair%64)) == 0 {
			cost += absentCost
		} else {
			cost += presentCost
		}
	}
	for _, choice := range d.choices {
		least := choice[0].cost(text)
		for _, other := range choice[1:] {
			least = min(least, other.cost(text))
		}
		cost += least
	}
	return cost
}

type known struct {
	licensecheck.License
	demand
	// alone is set for the BSD licences. Their wildcards interact, so that compiling them together
	// takes as long as all other licences do.
	alone func() (*licensecheck.Scanner, error)
}

var builtin = sync.OnceValue(func() (all []known) {
	for _, license := range licensecheck.BuiltinLicenses() {
		choice, _ := parse(license.LRE)
		one := known{License: license, demand: demand{choices: [][]demand{choice}}}
		if strings.HasPrefix(license.ID, "BSD-") && license.LRE != "" {
			one.alone = sync.OnceValues(func() (*licensecheck.Scanner, error) { return licensecheck.NewScanner([]licensecheck.License{license}) })
		}
		all = append(all, one)
	}
	return all
})

// Prepare does ahead what the first Scan would.
func Prepare() { builtin() }

// shortlist returns the indexes of the licences that a text may hold.
func shortlist(text []byte) (licenses []int) {
	var has pairSet
	for _, pair := range appendPairs(nil, string(text)) {
		has[pair/64] |= 1 << (pair % 64)
	}
	for i, license := range builtin() {
		// A scanner needs one pattern at least. The licences that are known by URL demand nothing.
		if license.ID == "MIT" || license.cost(&has) <= slack {
			licenses = append(licenses, i)
		}
	}
	return licenses
}

// untangle drops the BSD licences that do not match even by themselves.
func untangle(licenses []int, text []byte) []int {
	return slices.DeleteFunc(licenses, func(i int) bool {
		if builtin()[i].alone == nil {
			return false
		}
		scanner, err := builtin()[i].alone()
		return err == nil && len(scanner.Scan(text).Match) == 0
	})
}

// parse reads licensecheck's pattern language up to the end of a group: "(( a || b ))" is a choice,
// "??" makes one optional, "__5__" stands for any words, and "//** **//" is a comment.
func parse(pattern string) (choice []demand, rest string) {
	var current demand
	for start, i := 0, 0; ; i++ {
		if i < len(pattern) && (i+1 == len(pattern) || pattern[i] != pattern[i+1] || strings.IndexByte("()|_/", pattern[i]) < 0) {
			continue
		}
		current.pairs = appendPairs(current.pairs, pattern[start:i])
		if i == len(pattern) {
			return append(choice, current), ""
		}
		switch rest = pattern[i+2:]; pattern[i] {
		case ')':
			return append(choice, current), rest
		case '|':
			choice, current = append(choice, current), demand{}
		case '(':
			var inner []demand
			if inner, rest = parse(rest); !strings.HasPrefix(strings.TrimLeft(rest, " \t"), "??") {
				current.choices = append(current.choices, inner)
			}
		case '/':
			if strings.HasPrefix(rest, "**") {
				_, rest, _ = strings.Cut(rest, "**//")
			}
		}
		start = len(pattern) - len(rest)
		i = start - 1
	}
}

// alike are the long words that licensecheck takes for others, or drops.
var alike = []uint32{hash("copies"), hash("copyright")}

func hash(word string) (sum uint32) {
	for i := range len(word) {
		sum = (sum ^ uint32(word[i]|0x20)) * 16777619
	}
	return sum
}

// appendPairs adds a hash of each two long words that follow each other, whatever their case.
func appendPairs(pairs []uint32, text string) []uint32 {
	var previous uint32
	for start, i := 0, 0; i <= len(text); i++ {
		if i < len(text) && (text[i]|0x20)-'a' < 26 {
			continue
		}
		if i-start >= longWord {
			if word := hash(text[start:i]); !slices.Contains(alike, word) {
				if previous != 0 {
					pairs = append(pairs, (previous*31+word)*2654435761>>(32-pairBits))
				}
				previous = word
			}
		}
		start = i + 1
	}
	return pairs
}
