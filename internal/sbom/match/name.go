package match

import (
	"strings"

	"github.com/anchore/packageurl-go"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

// Name is a package as an advisory's record names it. Unlike a Query, it has one interpretation and no versions.
type Name struct{ target target }

// NameOf returns the name in a package URL, which must have no wildcard. A Maven name may be group:artifact.
func NameOf(purl packageurl.PackageURL) Name { return Name{target: targetOfPURL(purl)} }

// Keys returns the index keys under which the packages that match the name are stored.
func (n Name) Keys() []string { return n.target.keys(nil) }

// Match returns how a package has the name, and the version that a record's ranges apply to. For the kind Source, that
// is the source package's.
func (n Name) Match(p sbom.Package) (kind Kind, version string) {
	id := identify(p)
	if kind := n.target.matchSource(id); kind != None {
		return kind, id.sourceVersion
	}

	kind = n.target.matchName(id)
	// A record names each major version of a Go module that it affects, but may have been written before the next.
	if id.purlType == "golang" && id.primaryName() != n.target.name {
		kind = weakest(kind, Possible)
	}
	return kind, strings.TrimSpace(id.version)
}

// MatchesInAnyDistro reports whether a package of any distribution has the name, or is built from a source that has.
func (n Name) MatchesInAnyDistro(p sbom.Package) bool {
	id := identify(p)
	kind, isKnown := ecosystems[id.purlType]
	t := target{name: n.target.name}
	return isKnown && !kind.isLanguage && !kind.isGeneric && (t.matchName(id) != None || t.matchSource(id) != None)
}

// Query returns a search for the name, in any version.
func (n Name) Query() *Query { return &Query{targets: []target{n.target}} }

// VersionScheme returns the rules by which a package's versions are ordered.
func VersionScheme(p sbom.Package) versions.Scheme {
	id := identify(p)
	return id.versionScheme()
}
