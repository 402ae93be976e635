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

// identity is all that a package can be asked for by. Its names are in lower case.
type identity struct {
	// kind and namespace are those of its URL. An npm scope is a part of the name, and no namespace.
	kind, namespace string
	// names are its spellings, with and without the namespace.
	names []string
	// knownGroup is set when a Maven group was read from a POM.
	knownGroup            bool
	version               string
	source, sourceVersion string
	jvm                   bool
}

var (
	sourceRPM = regexp.MustCompile(`^(.+)-([^-]+-[^-]+)\.(?:no)?src\.rpm$`)
	// javaRuntime matches the names of Java runtimes, as their makers and the distributions give them.
	javaRuntime = regexp.MustCompile(`^(?:java|jdk|jre|java_sdk|zulu|graalvm)$|^(?:java-[0-9.]+-|(?:jdk|jre)[0-9]*-|zulu[0-9]|(?:ms)?openjdk|temurin)`)
)

func identify(p sbom.Package) identity {
	url := sbom.ParsePURL(p)
	id := identity{kind: kindNamed(url.Type), namespace: strings.ToLower(url.Namespace), knownGroup: p.Group != "", version: cmp.Or(p.Version, url.Version)}
	name := strings.ToLower(url.Name)
	switch id.names = []string{strings.ToLower(p.Name)}; {
	case name == "":
	case id.kind == "npm":
		id.names, id.namespace = []string{path.Join(id.namespace, name)}, ""
	case id.kind == "golang": // advisories often leave out a module's major version
		id.names = append(id.names, path.Join(id.namespace, name), majorVersion.ReplaceAllString(id.names[0], ""))
	default:
		id.names = append(id.names, name, path.Join(id.namespace, name))
	}
	id.names = slices.Compact(id.names)

	upstream := url.Qualifiers.Map()["upstream"]
	source, version, _ := strings.Cut(upstream, "@")
	if found := sourceRPM.FindStringSubmatch(upstream); found != nil {
		source, version = found[1], found[2]
		if epoch, _, has := strings.Cut(id.version, ":"); has {
			version = epoch + ":" + version
		}
	}
	id.source, id.sourceVersion = strings.ToLower(source), cmp.Or(version, id.version)
	id.jvm = !ecosystems[id.kind].language && javaRuntime.MatchString(id.names[0])
	return id
}

func (id identity) scheme() versions.Scheme { return versions.SchemeOf(id.kind, id.jvm) }

var (
	majorVersion = regexp.MustCompile(`[/.]v[0-9]+$`)
	lastNumber   = regexp.MustCompile(`^(.{3,}?)[-.]?[0-9]+(?:t64)?$`)
)

// synonyms are the names that one program goes by.
var synonyms = [][]string{
	{"node", "nodejs", "node.js"}, {"httpd", "apache2", "apache"}, {"python", "cpython"}, {"go", "golang", "stdlib"},
	{"postgres", "postgresql"}, {"mongo", "mongod", "mongodb"},
}

// aliases are names that may mean the package: openjdk for openjdk-17, go for its standard library, and the end of a module's path.
func (id identity) aliases() (aliases []string) {
	switch {
	case id.kind == "golang" && id.names[0] != "stdlib":
		return []string{path.Base(majorVersion.ReplaceAllString(id.names[0], "")), path.Base(id.names[0])}
	case id.kind != "golang" && ecosystems[id.kind].language:
		return nil
	}
	for _, name := range []string{id.names[0], id.source} {
		for found := lastNumber.FindStringSubmatch(name); found != nil; found = lastNumber.FindStringSubmatch(found[1]) {
			aliases = append(aliases, found[1])
		}
	}
	for _, names := range synonyms {
		if slices.ContainsFunc(append([]string{id.names[0], id.source}, aliases...), func(name string) bool { return slices.Contains(names, name) }) {
			aliases = append(aliases, names...)
		}
	}
	if id.jvm {
		aliases = append(aliases, "java", "jdk", "jre", "openjdk")
	}
	return aliases
}
