package match

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

var (
	architecture = regexp.MustCompile(`[:._](?:amd64|arm64|i386|i686|armhf|x86_64|aarch64|noarch|s390x|ppc64le|ppc64el|src)$|[:_]all$`)
	archiveName  = regexp.MustCompile(`(?i)\.(?:[jwe]ar|[hj]pi|whl|egg|tgz|tar\.[gx]z|zip|deb|rpm|apk|gem|gemspec|nupkg|dll|crate)$|\.so(?:\.[0-9]+)*$`)
	rpmEpoch     = regexp.MustCompile(`-[0-9]+:([0-9])`)
	kindPrefix   = regexp.MustCompile(`^([a-z_]+)[:/](.+)$`)
	numbered     = regexp.MustCompile(`^v?[0-9]+(?:$|[.u-])`)
)

// readName returns every reading of a name that may be Maven coordinates, a path, or that of a file with a version in it.
func readName(name string) []target {
	targets := []target{{name: name}}
	if found := kindPrefix.FindStringSubmatch(strings.Replace(name, "node_modules/", "npm/", 1)); found != nil && ecosystems[kindNamed(found[1])].language {
		for _, t := range readName(found[2]) {
			t.kind = kindNamed(found[1])
			targets = append(targets, t)
		}
	}
	if archiveName.MatchString(name) {
		name = archiveName.ReplaceAllString(path.Base(name), "")
		targets = append(targets, target{name: name})
	}
	if bare := architecture.ReplaceAllString(rpmEpoch.ReplaceAllString(name, "-$1"), ""); bare != name {
		name, targets = bare, append(targets, target{name: bare})
	}
	if parts := strings.Split(name, ":"); len(parts) > 1 && !slices.Contains(parts, "") {
		return append(targets, readCoordinates(parts)...)
	} else if strings.Contains(name, "*") {
		return targets
	}
	return slices.Concat(targets, readVersioned(name), readPath(name))
}

var (
	versionInName = regexp.MustCompile(`[^0-9.][-_.]v?[0-9]|[0-9][-_]v?[0-9]|^go1\.`)
	release       = regexp.MustCompile(`^[0-9]+(?:\.[0-9]+)+`)
)

// maxSplits bounds the readings of one name.
const maxSplits = 6

// readVersioned tries each place where a version could start, as in log4j-core-2.14.1 or go1.22.1.
func readVersioned(name string) (targets []target) {
	for _, at := range versionInName.FindAllStringIndex(name, maxSplits) {
		start, version := name[:at[0]+1], strings.TrimPrefix(name[at[0]+2:], "v")
		if strings.HasPrefix(name[at[0]:], "go1.") {
			start, version = "go", name[len("go"):]
		}
		within := versions.Exactly(version)
		if numbers := release.FindString(version); numbers != "" && numbers != version { // a file's name may go on with a platform
			within = append(within, versions.Exactly(numbers)...)
		}
		targets = append(targets, target{name: start, within: within})
	}
	return targets
}

// readPath reads group/artifact and Go's x/net, and takes either half of libssl3/stable as a hint.
func readPath(name string) []target {
	first, rest, nested := strings.Cut(name, "/")
	switch {
	case !nested && slices.Contains(standardLibrary, name):
		return []target{{kind: "golang", name: name, hint: true}}
	case !nested || strings.HasPrefix(name, "@") || slices.Contains(standardLibrary, first):
		return nil
	case first == "x":
		return []target{{name: "golang.org/" + name}}
	case strings.Contains(first, ".") && !strings.Contains(rest, "/"):
		return []target{{kind: "maven", namespace: first, name: rest}, {name: first, hint: true}}
	case strings.Contains(first, "."):
		return nil
	}
	return []target{{name: first, hint: true}, {name: path.Base(name), hint: true}}
}

// readAddress guesses the name from the page of a project, or of a package in its registry.
func readAddress(address string) []target {
	parts := slices.DeleteFunc(strings.Split(address, "/"), func(part string) bool { return part == "v" || numbered.MatchString(part) })
	if len(parts) < 2 {
		return nil
	}
	return []target{{name: parts[len(parts)-1], guess: true}, {name: path.Join(parts[len(parts)-2:]...), guess: true}}
}

// readCoordinates takes group:artifact, with any packaging, version and scope after it, or name:version.
func readCoordinates(parts []string) []target {
	var within versions.Range
	if at := 1 + slices.IndexFunc(parts[1:], numbered.MatchString); at > 0 {
		version := parts[at]
		if parsed, err := versions.Parse(version); err == nil && strings.ContainsAny(version, "x*") {
			within = parsed
		} else {
			within = versions.Exactly(version)
		}
		parts = parts[:at]
	}
	if len(parts) == 1 {
		return []target{{name: parts[0], within: within}}
	}
	targets := []target{{kind: "maven", namespace: parts[0], name: parts[1], within: within}}
	if len(parts) == 2 && within == nil && !strings.ContainsAny(parts[0], ".*") { // or a name and a tag, as in nginx:latest
		targets = append(targets, target{name: parts[0], guess: true})
	}
	return targets
}
