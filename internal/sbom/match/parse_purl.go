package match

import (
	"fmt"
	"path"
	"strings"

	"github.com/anchore/packageurl-go"

	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

const purlScheme = "pkg:"

// parsePURL reads a package URL, which a version range may follow. It ignores qualifiers, because they describe one
// build and an advisory applies to every build. Like parseItem, it can return both targets and an error.
func parsePURL(item string) ([]target, error) {
	purlText, rangeText := splitPURLAndRange(item)
	purl, err := parsePURLLeniently(purlText)
	if err != nil {
		return nil, fmt.Errorf("%.200q is not a package URL, such as pkg:npm/lodash@4.17.21: %w", purlText, err)
	}

	t := targetOfPURL(purl)
	t.versions, err = rangeOfPURL(purl, rangeText)
	if err != nil {
		return nil, err
	}

	if _, known := ecosystems[t.purlType]; !known {
		return []target{t}, fmt.Errorf("no package has the type %.50q: "+
			"use one such as deb, rpm, apk, maven, npm, pypi or golang, or give the name alone", purl.Type)
	}
	return []target{t}, nil
}

func splitPURLAndRange(item string) (purlText, rangeText string) {
	end := strings.IndexAny(item, " <>")
	if end < 0 {
		return item, ""
	}
	return strings.TrimRight(item[:end], "@,"), item[end:]
}

// parsePURLLeniently accepts an upper-case scheme, an unescaped npm scope, and a URL that lacks a part which its
// type requires, such as a namespace.
func parsePURLLeniently(text string) (packageurl.PackageURL, error) {
	afterScheme := text[len(purlScheme):]
	purl, strictErr := packageurl.FromString(purlScheme + strings.Replace(afterScheme, "/@", "/%40", 1))
	if strictErr == nil {
		return purl, nil
	}

	// The generic type requires only a name.
	purlType, afterType, _ := strings.Cut(strings.TrimLeft(afterScheme, "/"), "/")
	purl, err := packageurl.FromString("pkg:generic/" + afterType)
	if err != nil || purlType == "" {
		return purl, strictErr
	}
	purl.Type = strings.ToLower(purlType)
	return purl, nil
}

// targetOfPURL divides the namespace and the name in the same way as identify.
func targetOfPURL(purl packageurl.PackageURL) target {
	purlType := canonicalType(purl.Type)
	namespace := strings.ToLower(purl.Namespace)
	name := strings.ToLower(purl.Name)
	group, artifact, isCoordinates := strings.Cut(name, ":")

	switch {
	case purlType == "npm" && namespace != "":
		return target{purlType: purlType, name: "@" + strings.TrimPrefix(namespace, "@") + "/" + name}
	case purlType == "golang":
		return target{purlType: purlType, name: path.Join(namespace, name)}
	case purlType == "maven" && isCoordinates:
		return target{purlType: purlType, namespace: group, name: artifact}
	default:
		return target{purlType: purlType, namespace: namespace, name: name}
	}
}

// rangeOfPURL intersects the version in a package URL with the range that follows the URL.
func rangeOfPURL(purl packageurl.PackageURL, rangeText string) (versions.Range, error) {
	following, err := versions.Parse(rangeText)
	if err != nil {
		return nil, err
	}
	if purl.Version == "" || purl.Version == "*" {
		return following, nil
	}

	// The version may be a series or an interval. Anything that is not clearly a range is one literal version.
	inURL, err := versions.Parse(purl.Version)
	if err != nil || inURL.Ambiguous() != nil {
		inURL = versions.Exactly(purl.Version)
	}
	return following.And(inURL)
}
