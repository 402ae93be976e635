// Package license identifies licence texts with the same results as Syft, but faster. It uses an automaton that the
// build has compiled, and matches each distinct text once.
package license

import (
	"crypto/sha256"
	"sync"

	"github.com/google/licensecheck"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/license/automaton"
)

type (
	textHash = [sha256.Size]byte
	scanFunc = func([]byte) licensecheck.Coverage
)

var builtinScanner = sync.OnceValue(func() scanFunc {
	scanner, err := automaton.Embedded()
	if err != nil {
		// A program from a plain `go build` has no automaton. This function compiles one in its first call.
		return licensecheck.Scan
	}
	return scanner.Scan
})

// Warm loads the automaton ahead of time, which the first Scan would otherwise do.
func Warm() { builtinScanner() }

// Matcher identifies licence texts, and caches the results. It is safe for concurrent use.
type Matcher struct {
	mu sync.Mutex
	// results has an entry for each text that was passed to Scan. Each function computes its result once.
	results map[textHash]func() licensecheck.Coverage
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

	m.results[hash] = sync.OnceValue(func() licensecheck.Coverage { return builtinScanner()(text) })
	return m.results[hash]
}
