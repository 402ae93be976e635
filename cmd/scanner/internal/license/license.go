// Package license matches licence texts as Syft does, without the second that it takes to compile
// every known licence. For each text it compiles only the few that could be in it.
package license

import (
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/google/licensecheck"
)

// maxCompiled is where compiling every licence once starts to cost less, in bytes of patterns.
const maxCompiled = 2_000_000

type (
	textHash = [sha256.Size]byte
	scan     = func([]byte) licensecheck.Coverage
)

// Matcher remembers its answers. It is safe for concurrent use.
type Matcher struct {
	mu sync.Mutex
	// recalled came from Load, and asked are the texts that were scanned since.
	recalled map[textHash]licensecheck.Coverage
	asked    map[textHash]func() licensecheck.Coverage
	scanners []scanner
	compiled int
}

// scanner knows some of the built-in licences, by their index.
type scanner struct {
	licenses []int
	get      func() scan
}

// Scan is licensecheck.Scan.
func (m *Matcher) Scan(text []byte) licensecheck.Coverage {
	hash := sha256.Sum256(text)
	m.mu.Lock()
	if m.asked == nil {
		m.asked = map[textHash]func() licensecheck.Coverage{}
	}
	if m.asked[hash] == nil {
		answer, known := m.recalled[hash]
		m.asked[hash] = sync.OnceValue(func() licensecheck.Coverage {
			if known {
				return answer
			}
			return m.scannerFor(untangle(shortlist(text), text))()(text)
		})
	}
	answer := m.asked[hash]
	m.mu.Unlock()
	return answer()
}

// scannerFor takes one that knows all of the licences, if there is one.
func (m *Matcher) scannerFor(wanted []int) func() scan {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.scanners {
		if !slices.ContainsFunc(wanted, func(i int) bool { _, has := slices.BinarySearch(s.licenses, i); return !has }) {
			return s.get
		}
	}
	var licenses []licensecheck.License
	for _, i := range wanted {
		licenses, m.compiled = append(licenses, builtin()[i].License), m.compiled+len(builtin()[i].LRE)
	}
	affordable := m.compiled <= maxCompiled
	get := sync.OnceValue(func() scan {
		if affordable {
			if few, err := licensecheck.NewScanner(licenses); err == nil {
				return few.Scan
			}
		}
		return licensecheck.Scan
	})
	m.scanners = append(m.scanners, scanner{wanted, get})
	return get
}
