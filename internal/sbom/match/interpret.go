package match

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

var (
	// architectureSuffix matches a CPU architecture at the end of a name or a version.
	// Examples: the ":amd64" of "libssl3:amd64", the ".x86_64" of "bash-5.1.8-6.el9.x86_64".
	architectureSuffix = regexp.MustCompile(
		`[:._](?:amd64|arm64|i386|i686|armhf|x86_64|aarch64|noarch|s390x|ppc64le|ppc64el|src)$|[:_]all$`)
	// packageFileExtension matches the extension of an archive or a shared library. Examples: ".jar", ".so.3".
	packageFileExtension = regexp.MustCompile(
		`(?i)\.(?:[jwe]ar|[hj]pi|whl|egg|tgz|tar\.[gx]z|zip|deb|rpm|apk|gem|gemspec|nupkg|dll|crate)$` +
			`|\.so(?:\.[0-9]+)*$`)
	// rpmEpoch matches the epoch in a full RPM name, and captures the digit after it.
	// Example: the "-1:3" of "openssl-libs-1:3.0.7-24.el9".
	rpmEpoch = regexp.MustCompile(`-[0-9]+:([0-9])`)
	// typeThenName captures a possible ecosystem and the name after it. Examples: "npm:lodash", "npm/lodash".
	typeThenName = regexp.MustCompile(`^([a-z_]+)[:/](.+)$`)
	// versionSegment matches a part of a path or of Maven coordinates that is a version. Examples: "2.14.1", "8u352".
	versionSegment = regexp.MustCompile(`^v?[0-9]+(?:$|[.u-])`)
	// embeddedVersionStart matches the last character of a name, a separator and the start of a version. It also
	// matches the start of a Go release. Examples: the "e-2" of "log4j-core-2.14.1", the "go1." of "go1.22.1".
	embeddedVersionStart = regexp.MustCompile(`[^0-9.][-_.]v?[0-9]|[0-9][-_]v?[0-9]|^go1\.`)
	// releaseNumber matches the dotted numbers that start a version. Example: the "2.25.1" of "2.25.1-py3-none-any".
	releaseNumber = regexp.MustCompile(`^[0-9]+(?:\.[0-9]+)+`)
)

// maxVersionSplits limits how many places in one name are tried as the start of a version.
const maxVersionSplits = 6

// interpretName returns every interpretation of a name, starting with the literal one. The name may also have an
// ecosystem prefix, or be a file name, Maven coordinates, a name with a version, or a path.
func interpretName(name string) []target {
	targets := append([]target{{name: name}}, interpretTypePrefix(name)...)

	if packageFileExtension.MatchString(name) {
		name = packageFileExtension.ReplaceAllString(path.Base(name), "")
		targets = append(targets, target{name: name})
	}

	trimmed := architectureSuffix.ReplaceAllString(rpmEpoch.ReplaceAllString(name, "-$1"), "")
	if trimmed != name {
		name = trimmed
		targets = append(targets, target{name: name})
	}

	if parts := strings.Split(name, ":"); len(parts) > 1 && !slices.Contains(parts, "") {
		return append(targets, interpretCoordinates(parts)...)
	}
	if strings.Contains(name, "*") {
		return targets
	}
	return slices.Concat(targets, interpretEmbeddedVersion(name), interpretPath(name))
}

// interpretTypePrefix handles a name that starts with its ecosystem, such as "npm:lodash" or "node_modules/lodash".
func interpretTypePrefix(name string) []target {
	groups := typeThenName.FindStringSubmatch(strings.Replace(name, "node_modules/", "npm/", 1))
	if groups == nil {
		return nil
	}
	purlType := canonicalType(groups[1])
	if !ecosystems[purlType].isLanguage {
		return nil
	}

	targets := interpretName(groups[2])
	for i := range targets {
		targets[i].purlType = purlType
	}
	return targets
}

// interpretEmbeddedVersion returns a target for each place where a version could start, as in "log4j-core-2.14.1".
func interpretEmbeddedVersion(text string) []target {
	var targets []target
	for _, offsets := range embeddedVersionStart.FindAllStringIndex(text, maxVersionSplits) {
		name, version := splitEmbeddedVersion(text, offsets[0])

		versionRange := versions.Exactly(version)
		// In a file name, a platform may follow the version.
		if release := releaseNumber.FindString(version); release != "" && release != version {
			versionRange = append(versionRange, versions.Exactly(release)...)
		}
		targets = append(targets, target{name: name, versions: versionRange})
	}
	return targets
}

// splitEmbeddedVersion splits text at a match of embeddedVersionStart.
func splitEmbeddedVersion(text string, matchStart int) (name, version string) {
	if strings.HasPrefix(text[matchStart:], "go1.") {
		return "go", text[len("go"):]
	}
	separator := matchStart + 1
	return text[:separator], strings.TrimPrefix(text[separator+1:], "v")
}

// interpretPath handles Go import paths and other names that may contain slashes.
func interpretPath(name string) []target {
	first, rest, hasSlash := strings.Cut(name, "/")
	isGoStandard := slices.Contains(goStandardRoots, first)
	isDomain := strings.Contains(first, ".")

	switch {
	case isGoStandard && !hasSlash: // "syscall"
		return []target{{purlType: "golang", name: name, similarOnly: true}}
	case isGoStandard, !hasSlash, strings.HasPrefix(name, "@"): // "net/http", "lodash", "@babel/core"
		return nil
	case first == "x": // "x/net"
		return []target{{name: "golang.org/" + name}}
	case isDomain && !strings.Contains(rest, "/"): // "org.yaml/snakeyaml"
		return []target{{purlType: "maven", namespace: first, name: rest}, {name: first, similarOnly: true}}
	case isDomain: // "github.com/team/jwt"
		return nil
	default: // "libssl3/stable", where either end may be the package
		return []target{{name: first, similarOnly: true}, {name: path.Base(name), similarOnly: true}}
	}
}

// interpretWebURL guesses a name from the end of a project's or a registry's web address, given without its scheme.
func interpretWebURL(address string) []target {
	segments := slices.DeleteFunc(strings.Split(address, "/"), func(segment string) bool {
		return segment == "v" || versionSegment.MatchString(segment)
	})
	if len(segments) < 2 {
		return nil
	}

	lastTwo := segments[len(segments)-2:]
	return []target{
		{name: lastTwo[1], isGuess: true},
		{name: path.Join(lastTwo...), isGuess: true},
	}
}

// interpretCoordinates handles name:version, and Maven's group:artifact with an optional packaging, version and scope.
func interpretCoordinates(parts []string) []target {
	var versionRange versions.Range
	if i := slices.IndexFunc(parts[1:], versionSegment.MatchString); i >= 0 {
		versionRange = seriesOrExactly(parts[i+1])
		parts = parts[:i+1]
	}
	if len(parts) == 1 {
		return []target{{name: parts[0], versions: versionRange}}
	}

	targets := []target{{purlType: "maven", namespace: parts[0], name: parts[1], versions: versionRange}}
	// The parts may also be a name and a tag, as in "nginx:latest".
	if len(parts) == 2 && versionRange == nil && !strings.ContainsAny(parts[0], ".*") {
		targets = append(targets, target{name: parts[0], isGuess: true})
	}
	return targets
}

// seriesOrExactly reads a series such as "2.x" as a range, and any other text as one literal version.
func seriesOrExactly(version string) versions.Range {
	if series, err := versions.Parse(version); err == nil && strings.ContainsAny(version, "x*") {
		return series
	}
	return versions.Exactly(version)
}
