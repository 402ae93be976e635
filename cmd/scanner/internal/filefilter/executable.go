package filefilter

import (
	"context"
	"debug/buildinfo"
	"io"
	"slices"

	stereoscope "github.com/anchore/stereoscope/pkg/file"
	"github.com/anchore/syft/syft/cataloging/pkgcataloging"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/pkg/cataloger/binary"
	"github.com/anchore/syft/syft/pkg/cataloger/dotnet"
	"github.com/anchore/syft/syft/pkg/cataloger/golang"
	"github.com/anchore/syft/syft/pkg/cataloger/java"
	"github.com/anchore/syft/syft/pkg/cataloger/rust"
)

// minGoBinarySize is less than the size of any Go program.
const minGoBinarySize = 1 << 20

func knownExecutableCatalogers(config pkgcataloging.Config) []pkg.Cataloger {
	return []pkg.Cataloger{
		binary.NewELFPackageCataloger(),
		rust.NewAuditBinaryCataloger(),
		golang.NewGoModuleBinaryCataloger(config.Golang),
		java.NewNativeImageCataloger(),
		dotnet.NewDotnetDepsBinaryCataloger(config.Dotnet),
	}
}

// InspectExecutable implements layer.Filter. Executables make up most of an image, but few describe packages.
// The catalogers therefore run on each one while its layer is read, and it is kept only if they find a package.
func (f *Filter) InspectExecutable(ctx context.Context, content *io.SectionReader) string {
	mimeType := stereoscope.MIMEType(io.NewSectionReader(content, 0, content.Size()))
	if !slices.Contains(f.mimeTypes, mimeType) {
		return ""
	}

	// A Go program always describes packages, so there is no need to catalog it twice.
	if f.executableCatalogers == nil || isGoBinary(content) {
		return mimeType
	}
	if f.mayHavePackages(ctx, executableResolver{mimeType: mimeType, content: content}) {
		return mimeType
	}
	return ""
}

func (f *Filter) mayHavePackages(ctx context.Context, executable executableResolver) (found bool) {
	// If a cataloger panics, keep the file. Syft handles the same panic during the real scan.
	defer func() {
		if recovered := recover(); recovered != nil {
			found = true
		}
	}()

	for _, cataloger := range f.executableCatalogers {
		if packages, _, _ := cataloger.Catalog(ctx, executable); len(packages) > 0 {
			return true
		}
	}
	return false
}

func isGoBinary(content *io.SectionReader) bool {
	if content.Size() < minGoBinarySize {
		return false
	}
	_, err := buildinfo.Read(content)
	return err == nil
}
