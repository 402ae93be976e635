package license

import (
	"context"
	_ "unsafe" // for go:linkname

	"github.com/google/licensecheck"
)

// Syft takes its matcher from the context, and has a constructor for one with another scan function,
// but exports neither. If it renames them the link fails; if it changes them the tests do.

type syftScanner interface{ opaque() }

type syftConfig struct {
	coverageThreshold float64
	scanner           func([]byte) licensecheck.Coverage
}

//go:linkname newSyftScanner github.com/anchore/syft/internal/licenses.NewScanner
func newSyftScanner(*syftConfig) (syftScanner, error)

//go:linkname withSyftScanner github.com/anchore/syft/internal/licenses.SetContextLicenseScanner
func withSyftScanner(context.Context, syftScanner) context.Context

// Install returns a context in which Syft uses the matcher. coverage is the percentage of a text
// that must be known licences.
func (m *Matcher) Install(ctx context.Context, coverage float64) (context.Context, error) {
	scanner, err := newSyftScanner(&syftConfig{coverageThreshold: coverage, scanner: m.Scan})
	if err != nil {
		return nil, err
	}
	return withSyftScanner(ctx, scanner), nil
}
