// Package license matches licence texts as Syft does, without the second that it takes to compile
// every known licence. For each text it compiles only the few that could be in it.
package license

import (
	"crypto/sha256"
	"sync"
	"sync/atomic"

	"github.com/google/licensecheck"
)

// compileBudget is half of all licences. Past it, compiling them all once costs less.
const compileBudget = 1_700_000

// Matcher remembers its answers. It is safe for concurrent use.
type Matcher struct {
	// byText and byShortlist hold functions from sync.OnceValue.
	byText, byShortlist sync.Map
	compiled            atomic.Int64
}

func once[K comparable, V any](memory *sync.Map, key K, compute func() V) V {
	get, _ := memory.LoadOrStore(key, sync.OnceValue(compute))
	return get.(func() V)()
}

// Scan is licensecheck.Scan.
func (m *Matcher) Scan(text []byte) licensecheck.Coverage {
	return once(&m.byText, sha256.Sum256(text), func() licensecheck.Coverage {
		licenses, key := shortlist(text)
		return once(&m.byShortlist, key, func() scan { return m.compile(licenses) })(text)
	})
}

type scan func([]byte) licensecheck.Coverage

func (m *Matcher) compile(licenses []licensecheck.License) scan {
	for _, license := range licenses {
		m.compiled.Add(int64(len(license.LRE)))
	}
	if m.compiled.Load() <= compileBudget {
		if scanner, err := licensecheck.NewScanner(licenses); err == nil {
			return scanner.Scan
		}
	}
	return licensecheck.Scan
}
