package wanted

import (
	"context"
	"debug/buildinfo"
	"io"
	"slices"

	stereoscope "github.com/anchore/stereoscope/pkg/file"
	"github.com/anchore/syft/syft/cataloging/pkgcataloging"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/pkg/cataloger/binary"
	"github.com/anchore/syft/syft/pkg/cataloger/dotnet"
	"github.com/anchore/syft/syft/pkg/cataloger/golang"
	"github.com/anchore/syft/syft/pkg/cataloger/java"
	"github.com/anchore/syft/syft/pkg/cataloger/rust"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/rootfs"
)

func examiners(config pkgcataloging.Config) []pkg.Cataloger {
	return []pkg.Cataloger{
		binary.NewELFPackageCataloger(), rust.NewAuditBinaryCataloger(), golang.NewGoModuleBinaryCataloger(config.Golang),
		java.NewNativeImageCataloger(), dotnet.NewDotnetDepsBinaryCataloger(config.Dotnet),
	}
}

// Examine implements layer.Filter. Executables are most of an image and few name a package, so the
// catalogers see each as it streams by, and it is kept only if one of them finds something.
func (f *Files) Examine(ctx context.Context, content *io.SectionReader) (kind string) {
	if kind = stereoscope.MIMEType(io.NewSectionReader(content, 0, content.Size())); !slices.Contains(f.types, kind) {
		return ""
	}
	if f.examiners == nil || isGo(content) {
		return kind
	}
	defer func() { _ = recover() }() // it is kept, and Syft deals with the panic in its own way
	for _, cataloger := range f.examiners {
		if packages, _, _ := cataloger.Catalog(ctx, single{kind: kind, content: content}); len(packages) > 0 {
			return kind
		}
	}
	return ""
}

// isGo spares cataloging a Go program twice. None is under a megabyte.
func isGo(content *io.SectionReader) bool {
	if content.Size() < 1<<20 {
		return false
	}
	_, err := buildinfo.Read(content)
	return err == nil
}

// single is a file system of one executable.
type single struct {
	empty
	kind    string
	content *io.SectionReader
}

func (s single) FilesByMIMEType(types ...string) ([]file.Location, error) {
	if !slices.Contains(types, s.kind) {
		return nil, nil
	}
	return []file.Location{file.NewLocation("/executable")}, nil
}

func (s single) FileContentsByLocation(file.Location) (io.ReadCloser, error) {
	return rootfs.File{SectionReader: io.NewSectionReader(s.content, 0, s.content.Size())}, nil
}
