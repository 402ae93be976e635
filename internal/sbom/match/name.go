package match

import (
	"path"
	"slices"
	"strings"
)

// testKind says whether a package of this type can be the target.
func (t target) testKind(id identity) Kind {
	switch {
	case t.kind == "" || t.kind == id.kind:
		return Exact
	case t.name != "*" && (ecosystems[t.kind].untyped || ecosystems[id.kind].untyped):
		return Possible
	}
	return None
}

// testNamespace rules a package out only by a namespace that both sides state, and that tells packages apart.
func (t target) testNamespace(id identity) Kind {
	switch {
	case t.namespace == "" || id.namespace == "" || glob(t.namespace, id.namespace):
		return Exact
	case t.kind == id.kind && ecosystems[id.kind].owned && (id.kind != "maven" || id.knownGroup):
		return None
	}
	return Possible
}

func (t target) testName(id identity) Kind {
	spells := func(name string) bool { return ecosystems[id.kind].same(t.name, name) }
	named := None
	switch {
	case slices.ContainsFunc(id.names, spells):
		named = Exact
	case id.kind == "golang" && slices.Contains(t.modules(), id.names[0]), slices.Contains(id.aliases(), t.name):
		named = Possible
	}
	return weakest(named, t.testKind(id), t.testNamespace(id))
}

func (t target) testSource(id identity) Kind {
	if id.source == "" || !ecosystems[id.kind].same(t.name, id.source) {
		return None
	}
	return weakest(Source, t.testKind(id), t.testNamespace(id))
}

// modules returns the Go modules that could hold the target, if that is an import path.
func (t target) modules() (modules []string) {
	root, _, nested := strings.Cut(t.name, "/")
	// One word, such as path or time, is more often another ecosystem's package.
	if slices.Contains(standardLibrary, root) && (nested || t.within != nil || t.hint) {
		return []string{"stdlib"}
	}
	for module := path.Dir(t.name); strings.Contains(module, ".") && len(module) > 1; module = path.Dir(module) {
		modules = append(modules, module)
	}
	return modules
}

// standardLibrary lists the top directories of Go's.
var standardLibrary = strings.Fields(`archive bufio bytes cmd compress container context crypto database debug embed encoding errors expvar
	flag fmt go hash html image index internal io log maps math mime net os path plugin reflect regexp runtime slices sort strconv strings
	sync syscall testing text time toolchain unicode unsafe`)
