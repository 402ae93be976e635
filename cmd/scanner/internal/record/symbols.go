package record

import (
	"context"
	"fmt"
	"slices"

	"github.com/anchore/syft/syft/cataloging"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/pkg/cataloger/golang"
)

// maxSymbolBytes limits the names of the symbols in one record. A program without symbols is matched by its modules,
// which can only add findings.
const maxSymbolBytes = 16 << 20

// goModule identifies a module in one Go program. It has no version, because Syft rewrites a missing one.
type goModule struct {
	program                    file.Coordinates
	name, digest, architecture string
}

func goModuleOf(p pkg.Package) goModule {
	metadata, _ := p.Metadata.(pkg.GolangBinaryBuildinfoEntry)
	module := goModule{name: p.Name, digest: metadata.H1Digest, architecture: metadata.Architecture}
	if locations := p.Locations.ToSlice(); len(locations) > 0 {
		module.program = locations[0].Coordinates
	}
	return module
}

// ReadGoSymbols reads which functions are linked into the Go programs among the packages. The scan itself cannot
// capture them, because they would change the packages' IDs in the published SBOM. After an error, the record is still
// valid, and some programs have no symbols.
func (r *Recorder) ReadGoSymbols(
	ctx context.Context, config golang.CatalogerConfig, packages *pkg.Collection, files file.Resolver,
) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = fmt.Errorf("reading a Go program: %v", recovered)
		}
	}()

	config = config.WithCaptureSymbols(cataloging.SymbolScopeAll)
	r.symbols = map[goModule]map[string][]string{}
	remaining := maxSymbolBytes
	for _, program := range goPrograms(packages) {
		// A program that cannot be read gives no symbols, and the scan has already reported it.
		modules, _, _ := golang.NewGoModuleBinaryCataloger(config).Catalog(ctx, oneProgram{files, program})
		remaining -= symbolBytes(modules)
		if remaining < 0 {
			return fmt.Errorf("%.200q and later programs are over the limit of %d bytes", program.RealPath, maxSymbolBytes)
		}
		for _, module := range modules {
			r.symbols[goModuleOf(module)] = symbolsOf(module)
		}
	}
	return nil
}

// goPrograms returns the files in which Go modules were found, sorted by path.
func goPrograms(packages *pkg.Collection) []file.Location {
	programs := file.NewLocationSet()
	for p := range packages.Enumerate(pkg.GoModulePkg) {
		if _, isLinked := p.Metadata.(pkg.GolangBinaryBuildinfoEntry); isLinked {
			programs.Add(p.Locations.ToSlice()...)
		}
	}
	return slices.CompactFunc(programs.ToSlice(), func(a, b file.Location) bool { return a.Coordinates == b.Coordinates })
}

func symbolsOf(module pkg.Package) map[string][]string {
	metadata, _ := module.Metadata.(pkg.GolangBinaryBuildinfoEntry)
	return metadata.Symbols
}

func symbolBytes(modules []pkg.Package) (total int) {
	for _, module := range modules {
		for importPath, names := range symbolsOf(module) {
			total += len(importPath)
			for _, name := range names {
				total += len(name) + len(`"",`)
			}
		}
	}
	return total
}

// oneProgram is a file system in which a cataloger finds a single executable.
type oneProgram struct {
	file.Resolver
	program file.Location
}

func (o oneProgram) FilesByMIMEType(...string) ([]file.Location, error) {
	return []file.Location{o.program}, nil
}
