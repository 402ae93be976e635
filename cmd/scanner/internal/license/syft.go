package license

import (
	"context"
	_ "unsafe" // for go:linkname

	"github.com/google/licensecheck"
)

// Syft reads its licence scanner from the context, and can build a scanner around any scan function, but both
// functions are in an internal package. The declarations below link to them. If Syft renames them, linking fails.
// If Syft changes their types, or stops using the scanner, the tests fail. Its only public way to set a scanner
// compiles the automaton, which takes longer than most scans.

// syftScanner stands for Syft's licenses.Scanner interface. Its methods are never called here.
type syftScanner interface{ opaque() }

// syftConfig must have the same memory layout as Syft's licenses.ScannerConfig.
type syftConfig struct {
	coverageThreshold float64
	scanner           func([]byte) licensecheck.Coverage
}

//go:linkname newSyftScanner github.com/anchore/syft/internal/licenses.NewScanner
func newSyftScanner(*syftConfig) (syftScanner, error)

//go:linkname withSyftScanner github.com/anchore/syft/internal/licenses.SetContextLicenseScanner
func withSyftScanner(context.Context, syftScanner) context.Context

// IntoContext returns a context that makes Syft use this Matcher. coverage is the percentage of a text that must
// consist of known licences.
func (m *Matcher) IntoContext(ctx context.Context, coverage float64) (context.Context, error) {
	scanner, err := newSyftScanner(&syftConfig{coverageThreshold: coverage, scanner: m.Scan})
	if err != nil {
		return nil, err
	}
	return withSyftScanner(ctx, scanner), nil
}
