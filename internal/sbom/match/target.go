package match

import (
	"path"
	"slices"
	"strings"
)

// goStandardLibrary is the name under which SBOMs list Go's standard library.
const goStandardLibrary = "stdlib"

// goStandardRoots lists the top-level directories of Go's standard library.
var goStandardRoots = strings.Fields(`
	archive bufio bytes cmd compress container context crypto database debug embed encoding errors expvar
	flag fmt go hash html image index internal io log maps math mime net os path plugin reflect regexp runtime
	slices sort strconv strings sync syscall testing text time toolchain unicode unsafe`)

// match returns how a package matches the target, by its own name or by the name of its source package.
func (t target) match(id identity) Kind {
	if t.similarOnly {
		return None
	}

	best := None
	if byName := t.matchName(id); byName != None {
		best = weakest(byName, t.matchVersion(id, id.version))
	}
	if bySource := t.matchSource(id); bySource != None && best != Exact {
		best = strongest(best, weakest(bySource, t.matchVersion(id, id.sourceVersion)))
	}

	if t.isGuess {
		return weakest(best, Possible)
	}
	return best
}

func (t target) matchVersion(id identity, version string) Kind {
	return kindOfFit[t.versions.Match(id.versionScheme(), version)]
}

// matchName compares the package's type, namespace and name. It ignores the version.
func (t target) matchName(id identity) Kind {
	isTargetName := func(name string) bool { return ecosystems[id.purlType].nameMatches(t.name, name) }

	byName := None
	switch {
	case slices.ContainsFunc(id.names, isTargetName):
		byName = Exact
	case id.purlType == "golang" && slices.Contains(t.enclosingGoModules(), id.primaryName()):
		byName = Possible
	case slices.Contains(id.aliases(), t.name):
		byName = Possible
	}
	return weakest(byName, t.matchType(id), t.matchNamespace(id))
}

// matchSource is like matchName for the source package that a distribution built the package from.
func (t target) matchSource(id identity) Kind {
	if id.sourceName == "" || !ecosystems[id.purlType].nameMatches(t.name, id.sourceName) {
		return None
	}
	return weakest(Source, t.matchType(id), t.matchNamespace(id))
}

func (t target) matchType(id identity) Kind {
	if t.purlType == "" || t.purlType == id.purlType {
		return Exact
	}

	eitherIsGeneric := ecosystems[t.purlType].isGeneric || ecosystems[id.purlType].isGeneric
	if eitherIsGeneric && t.name != "*" {
		return Possible
	}
	return None
}

// matchNamespace rules a package out only if both sides have a namespace, the namespace identifies packages in
// their ecosystem, and the package's namespace is reliable.
func (t target) matchNamespace(id identity) Kind {
	if t.namespace == "" || id.namespace == "" || matchWildcard(t.namespace, id.namespace) {
		return Exact
	}

	isGuessedGroup := id.purlType == "maven" && !id.groupIsFromPOM
	if t.purlType == id.purlType && ecosystems[id.purlType].namespaceIdentifies && !isGuessedGroup {
		return None
	}
	return Possible
}

// enclosingGoModules treats the target's name as a Go import path, and returns the modules that could contain it.
func (t target) enclosingGoModules() []string {
	root, _, hasSlash := strings.Cut(t.name, "/")
	// A single word with no version, such as "path" or "time", more often means another ecosystem's package.
	likelyGo := hasSlash || t.purlType == "golang" || t.versions != nil || t.similarOnly
	if likelyGo && slices.Contains(goStandardRoots, root) {
		return []string{goStandardLibrary}
	}

	var modules []string
	for module := path.Dir(t.name); strings.Contains(module, ".") && len(module) > 1; module = path.Dir(module) {
		modules = append(modules, module)
	}
	return modules
}
