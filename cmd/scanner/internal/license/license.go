// Package license identifies licence texts with the same results as Syft, but faster. Syft spends a second compiling
// the patterns of every known licence. This package compiles only a shortlist of licences for each text.
package license

import (
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/google/licensecheck"
)

// maxCompiledBytes is the total size of patterns beyond which compiling every licence once is cheaper.
const maxCompiledBytes = 2_000_000

type (
	textHash = [sha256.Size]byte
	scanFunc = func([]byte) licensecheck.Coverage
)

// Matcher identifies licence texts, and caches the results. It is safe for concurrent use.
type Matcher struct {
	mu sync.Mutex
	// loaded holds the results that Load read.
	loaded map[textHash]licensecheck.Coverage
	// results has an entry for each text that was passed to Scan. Each function computes its result once.
	results  map[textHash]func() licensecheck.Coverage
	scanners []partialScanner
	// compiledBytes is the total size of the patterns in scanners.
	compiledBytes int
}

// partialScanner recognizes some of the built-in licences.
type partialScanner struct {
	// licenses holds sorted indexes into builtinLicenses.
	licenses []int
	// compile does its work on the first call only.
	compile func() scanFunc
}

func (s partialScanner) recognizesAll(licenses []int) bool {
	for _, license := range licenses {
		if _, found := slices.BinarySearch(s.licenses, license); !found {
			return false
		}
	}
	return true
}

// Scan returns the same result as licensecheck.Scan.
func (m *Matcher) Scan(text []byte) licensecheck.Coverage {
	result := m.lazyResult(sha256.Sum256(text), text)
	return result()
}

// lazyResult returns a function, so that the slow work runs outside the lock.
func (m *Matcher) lazyResult(hash textHash, text []byte) func() licensecheck.Coverage {
	m.mu.Lock()
	defer m.mu.Unlock()

	if result, ok := m.results[hash]; ok {
		return result
	}
	if m.results == nil {
		m.results = map[textHash]func() licensecheck.Coverage{}
	}

	loaded, wasLoaded := m.loaded[hash]
	m.results[hash] = sync.OnceValue(func() licensecheck.Coverage {
		if wasLoaded {
			return loaded
		}
		licenses := dropUnmatchedBSD(shortlist(text), text)
		scan := m.scannerFor(licenses).compile()
		return scan(text)
	})
	return m.results[hash]
}

// scannerFor returns a scanner that recognizes all of the licences. It reuses an existing scanner if it can.
func (m *Matcher) scannerFor(licenses []int) partialScanner {
	m.mu.Lock()
	defer m.mu.Unlock()

	for _, scanner := range m.scanners {
		if scanner.recognizesAll(licenses) {
			return scanner
		}
	}

	var patterns []licensecheck.License
	for _, i := range licenses {
		pattern := builtinLicenses()[i].License
		patterns = append(patterns, pattern)
		m.compiledBytes += len(pattern.LRE)
	}
	withinBudget := m.compiledBytes <= maxCompiledBytes

	scanner := partialScanner{
		licenses: licenses,
		compile: sync.OnceValue(func() scanFunc {
			if !withinBudget {
				return licensecheck.Scan
			}
			return compile(patterns)
		}),
	}
	m.scanners = append(m.scanners, scanner)
	return scanner
}

// compile falls back to the scanner for all licences if the patterns do not compile.
func compile(patterns []licensecheck.License) scanFunc {
	scanner, err := licensecheck.NewScanner(patterns)
	if err != nil {
		return licensecheck.Scan
	}
	return scanner.Scan
}
