package match

import (
	"fmt"
	"path"
	"strings"

	"github.com/anchore/packageurl-go"

	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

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
