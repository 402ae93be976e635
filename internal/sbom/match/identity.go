package match

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

// identity holds everything that a search can find a package by. All names are in lower case.
type identity struct {
	// purlType and namespace come from the package URL. An npm scope counts as part of the name, not as a namespace.
	purlType, namespace string
	// names lists the package's name with and without its namespace. It is never empty.
	names   []string
	version string
	// groupIsFromPOM is true if a Maven group was read from a POM. Otherwise the scanner guessed the group.
	groupIsFromPOM bool
	// sourceName and sourceVersion describe the source package that a distribution built this package from.
	sourceName, sourceVersion string
	// isJVM is true for a Java runtime.
	isJVM bool
}

var (
	// javaRuntimeName matches the names that vendors and distributions give to Java runtimes.
	// Examples: "jre", "java-17-openjdk", "openjdk-17-jre", "temurin-21-jdk".
	javaRuntimeName = regexp.MustCompile(`^(?:java|jdk|jre|java_sdk|zulu|graalvm)$` +
		`|^(?:java-[0-9.]+-|(?:jdk|jre)[0-9]*-|zulu[0-9]|(?:ms)?openjdk|temurin)`)
	// goMajorVersion matches the major version at the end of a Go module path.
	// Examples: the "/v5" of "github.com/team/jwt/v5", the ".v3" of "gopkg.in/yaml.v3".
	goMajorVersion = regexp.MustCompile(`[/.]v[0-9]+$`)
	// numberedName captures the part of a name before its last number.
	// Examples: "openjdk" in "openjdk-17", "libssl" in "libssl3t64".
	numberedName = regexp.MustCompile(`^(.{3,}?)[-.]?[0-9]+(?:t64)?$`)
)

// synonyms lists groups of names that mean the same program.
var synonyms = [][]string{
	{"node", "nodejs", "node.js"},
	{"httpd", "apache2", "apache"},
	{"python", "cpython"},
	{"go", "golang", goStandardLibrary},
	{"postgres", "postgresql"},
	{"mongo", "mongod", "mongodb"},
}

func identify(p sbom.Package) identity {
	purl := sbom.ParsePURL(p)
	id := identity{
		purlType:       canonicalType(purl.Type),
		namespace:      strings.ToLower(purl.Namespace),
		version:        cmp.Or(p.Version, purl.Version),
		groupIsFromPOM: p.Group != "",
	}
	id.setNames(strings.ToLower(p.Name), strings.ToLower(purl.Name))
	id.sourceName, id.sourceVersion = sbom.ParseUpstream(purl.Qualifiers.Map()["upstream"], id.version)
	id.sourceName = strings.ToLower(id.sourceName)
	id.isJVM = !ecosystems[id.purlType].isLanguage && javaRuntimeName.MatchString(id.primaryName())
	return id
}

// setNames combines the name that the SBOM lists with the name in the package URL.
func (id *identity) setNames(listedName, purlName string) {
	qualifiedName := path.Join(id.namespace, purlName)
	switch {
	case purlName == "":
		id.names = []string{listedName}
	case id.purlType == "npm":
		id.names = []string{qualifiedName}
		id.namespace = ""
	case id.purlType == "golang":
		// Advisories often leave out a module's major version.
		id.names = []string{listedName, qualifiedName, goMajorVersion.ReplaceAllString(listedName, "")}
	default:
		id.names = []string{listedName, purlName, qualifiedName}
	}
	id.names = slices.Compact(id.names)
}

func (id *identity) primaryName() string { return id.names[0] }

func (id *identity) versionScheme() versions.Scheme { return versions.SchemeOf(id.purlType, id.isJVM) }

// aliases returns other names that may mean the package. Examples are "openjdk" for openjdk-17, "go" for Go's
// standard library, and the last element of a Go module path.
func (id *identity) aliases() []string {
	name := id.primaryName()
	isGo := id.purlType == "golang"
	if isGo && name != goStandardLibrary {
		return []string{path.Base(goMajorVersion.ReplaceAllString(name, "")), path.Base(name)}
	}
	if !isGo && ecosystems[id.purlType].isLanguage {
		return nil
	}

	aliases := append(withoutTrailingNumbers(name), withoutTrailingNumbers(id.sourceName)...)
	isKnownName := func(synonym string) bool {
		return synonym == name || synonym == id.sourceName || slices.Contains(aliases, synonym)
	}
	for _, group := range synonyms {
		if slices.ContainsFunc(group, isKnownName) {
			aliases = append(aliases, group...)
		}
	}

	if id.isJVM {
		aliases = append(aliases, "java", "jdk", "jre", "openjdk")
	}
	return aliases
}

// withoutTrailingNumbers removes one number at a time: "python3.11" gives "python3" and "python".
func withoutTrailingNumbers(name string) []string {
	var shorter []string
	for {
		groups := numberedName.FindStringSubmatch(name)
		if groups == nil {
			return shorter
		}
		name = groups[1]
		shorter = append(shorter, name)
	}
}
