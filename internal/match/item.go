package match

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/anchore/packageurl-go"

	"github.com/stocktake-k8s/stocktake/internal/versions"
)

var (
	// versionStart finds where a name ends: lodash@4, requests==2, lodash <4, rails (7.0.1), openssl: 3.0.
	versionStart = regexp.MustCompile(`^(.+?)(?:\[[a-z][^\]]*\])?[\s,:]*(?:@|[\s,]((?:v|go)?[0-9]|~|\*$)|([<>=!^]|~[=>]|[\[(][\s,<>=~]*v?[0-9]))`)
	bracketed    = regexp.MustCompile(`^\(([^,]*)\)$`)
	plainName    = regexp.MustCompile(`^@?[a-z0-9*_.][a-z0-9*_.+/~:-]*$`)
	prose        = regexp.MustCompile(`\b(?:before|prior|through|to|below|above|after|since|earlier|later|older|than|from|between|versions?)\b`)
)

// readItem returns the ways to read one package and its versions. doubt says why there may be no right one.
func readItem(item string) (targets []target, doubt error) {
	if strings.HasPrefix(strings.ToLower(item), "pkg:") {
		return readURL(item)
	}
	name, text := item, ""
	if at := versionStart.FindStringSubmatchIndex(item); at != nil {
		start := at[1]
		if operator := max(at[4], at[6]); operator >= 0 {
			start = operator
		}
		name, text = item[:at[3]], bracketed.ReplaceAllString(strings.TrimSpace(item[start:]), "$1")
	}
	within, err := versions.Parse(text)
	if err != nil {
		return nil, err
	}
	name = strings.ToLower(extras.ReplaceAllString(name, ""))
	if words := strings.Fields(name); len(words) > 1 {
		targets = []target{{name: name, within: within}}
		for _, word := range words {
			if !prose.MatchString(name) {
				targets = append(targets, target{name: word, within: within, guess: true})
			}
		}
		return targets, fmt.Errorf("no package is named %.100q: give one name and its versions, as in 'log4j-core <2.17.1', and put commas between packages", name)
	}
	name = strings.Trim(strings.TrimPrefix(strings.TrimPrefix(name, "https://"), "http://"), "/:")
	if !plainName.MatchString(name) {
		return nil, fmt.Errorf("%.100q cannot name a package: give a name, in which * is any text, or a package URL", name)
	}
	return restrict(readName(name), within)
}

var (
	extras       = regexp.MustCompile(`\[[a-z][^\]]*\]$`)
	architecture = regexp.MustCompile(`[:._](?:amd64|arm64|i386|i686|armhf|x86_64|aarch64|noarch|s390x|ppc64le|ppc64el)$|[:_]all$`)
	archiveName  = regexp.MustCompile(`(?i)\.(?:[jwe]ar|[hj]pi|whl|egg|tgz|tar\.[gx]z|zip|deb|rpm|apk|gem|gemspec|nupkg|dll|crate)$|\.so(?:\.[0-9]+)*$`)
	versioned    = regexp.MustCompile(`^(.+?)[-_]v?(([0-9]+(?:\.[0-9]+)+).*)$`)
)

// readName reads a name that may be Maven coordinates, or that of a file with a version in it.
func readName(name string) []target {
	targets := []target{{name: name}}
	if archiveName.MatchString(name) {
		name = archiveName.ReplaceAllString(path.Base(name), "")
		targets = append(targets, target{name: name})
	}
	if bare := architecture.ReplaceAllString(name, ""); bare != name {
		name, targets = bare, append(targets, target{name: bare})
	}
	if parts := strings.Split(name, ":"); len(parts) > 1 && !slices.Contains(parts, "") {
		return readCoordinates(parts)
	} else if found := versioned.FindStringSubmatch(name); found != nil && !strings.Contains(name, "*") {
		return append(targets, target{name: found[1], within: slices.Concat(versions.Exactly(found[2]), versions.Exactly(found[3]))})
	} else if group, artifact, ok := strings.Cut(name, "/"); ok && strings.Contains(group, ".") && !strings.Contains(artifact, "/") {
		return append(targets, target{kind: "maven", namespace: group, name: artifact})
	}
	return targets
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

var numbered = regexp.MustCompile(`^v?[0-9]+(?:$|[.u-])`)

// readURL ignores qualifiers. They describe one build, where an advisory is about all.
func readURL(item string) (targets []target, doubt error) {
	text, rest := item, ""
	if at := strings.IndexAny(item, " <>"); at >= 0 {
		text, rest = strings.TrimRight(item[:at], "@,"), item[at:]
	}
	url, err := packageurl.FromString(strings.Replace("pkg:"+text[len("pkg:"):], "/@", "/%40", 1)) // as people write an npm scope
	if err != nil {
		url, err = looseURL(text, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%.200q is not a package URL, such as pkg:npm/lodash@4.17.21: %w", text, err)
	}
	t := target{kind: kindNamed(url.Type), namespace: strings.ToLower(url.Namespace), name: strings.ToLower(url.Name)}
	if t.within, err = versions.Parse(rest); err == nil && url.Version != "" && url.Version != "*" {
		t.within, err = t.within.And(urlVersion(url.Version))
	}
	if err != nil {
		return nil, err
	}
	switch group, artifact, coordinates := strings.Cut(t.name, ":"); {
	case t.kind == "npm" && t.namespace != "":
		t.namespace, t.name = "", "@"+strings.TrimPrefix(t.namespace, "@")+"/"+t.name
	case t.kind == "golang":
		t.namespace, t.name = "", path.Join(t.namespace, t.name)
	case t.kind == "maven" && coordinates:
		t.namespace, t.name = group, artifact
	}
	if _, known := ecosystems[t.kind]; !known {
		doubt = fmt.Errorf("no package has the type %.50q: use one such as deb, rpm, apk, maven, npm, pypi or golang, or give the name alone", url.Type)
	}
	return []target{t}, doubt
}

// urlVersion is one version, unless it has a wildcard or is an interval.
func urlVersion(text string) versions.Range {
	if parsed, err := versions.Parse(text); err == nil && parsed.Ambiguous() == nil {
		return parsed
	}
	return versions.Exactly(text)
}

// looseURL reads a URL that lacks what the specification requires of its type, such as a namespace.
func looseURL(text string, strict error) (packageurl.PackageURL, error) {
	kind, rest, _ := strings.Cut(strings.TrimLeft(text[len("pkg:"):], "/"), "/")
	url, err := packageurl.FromString("pkg:generic/" + rest)
	if err != nil || kind == "" {
		return url, strict
	}
	url.Type = strings.ToLower(kind)
	return url, nil
}
