package syftfix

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

// CondaCataloger returns Syft's conda cataloger, which Syft does not run on images. The returned cataloger also gives
// each package a package URL, and removes credentials from channel URLs.
func CondaCataloger() pkg.Cataloger { return condaCataloger{conda.NewCondaMetaCataloger()} }

type condaCataloger struct{ pkg.Cataloger }

func (c condaCataloger) Catalog(
	ctx context.Context, files file.Resolver,
) ([]pkg.Package, []artifact.Relationship, error) {
	packages, relationships, err := c.Cataloger.Catalog(ctx, files)
	for i := range packages {
		p := &packages[i]
		metadata, ok := p.Metadata.(pkg.CondaMetaPackage)
		if !ok {
			continue
		}

		qualifiers := nonEmptyQualifiers(map[string]string{"build": metadata.Build, "subdir": metadata.Subdir})
		p.PURL = packageurl.NewPackageURL(packageurl.TypeConda, "", p.Name, p.Version, qualifiers, "").ToString()

		metadata.URL = withoutCredentials(metadata.URL)
		metadata.Channel = withoutCredentials(metadata.Channel)
		p.Metadata = metadata
	}
	return packages, relationships, err
}

// withoutCredentials removes the user, the password, the query and any /t/TOKEN prefix from a channel's URL.
func withoutCredentials(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}

	parsed.User = nil
	parsed.RawQuery = ""
	if tokenAndPath, ok := strings.CutPrefix(parsed.Path, "/t/"); ok {
		_, parsed.Path, _ = strings.Cut(tokenAndPath, "/")
	}
	return parsed.String()
}
