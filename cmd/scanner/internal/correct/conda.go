package correct

import (
	"context"
	"net/url"
	"strings"

	"github.com/anchore/packageurl-go"
	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/pkg/cataloger/conda"
)

// Conda returns Syft's cataloger of conda environments, which it does not run on images, with a URL for each package.
func Conda() pkg.Cataloger { return condaCataloger{conda.NewCondaMetaCataloger()} }

type condaCataloger struct{ pkg.Cataloger }

func (c condaCataloger) Catalog(ctx context.Context, files file.Resolver) ([]pkg.Package, []artifact.Relationship, error) {
	packages, relationships, err := c.Cataloger.Catalog(ctx, files)
	for i, p := range packages {
		if meta, ok := p.Metadata.(pkg.CondaMetaPackage); ok {
			qualifiers := qualifiersOf(map[string]string{"build": meta.Build, "subdir": meta.Subdir})
			packages[i].PURL = packageurl.NewPackageURL(packageurl.TypeConda, "", p.Name, p.Version, qualifiers, "").ToString()
			meta.URL, meta.Channel = withoutCredentials(meta.URL), withoutCredentials(meta.Channel)
			packages[i].Metadata = meta
		}
	}
	return packages, relationships, err
}

// withoutCredentials removes the password, or the /t/TOKEN, by which a private channel was reached.
func withoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	parsed.User, parsed.RawQuery = nil, ""
	if rest, ok := strings.CutPrefix(parsed.Path, "/t/"); ok {
		_, parsed.Path, _ = strings.Cut(rest, "/")
	}
	return parsed.String()
}
