package match

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

var (
	// versionStart finds where a name ends: lodash@4, requests==2, lodash <4, rails (7.0.1), openssl: 3.0.
	versionStart = regexp.MustCompile(`^(.+?)(?:\[[a-z][^\]]*\])?[\s,:]*(?:@|[\s,]((?:v|go)?[0-9]|~|\*$)|([<>=!^]|~[=>]|[\[(][\s,<>=~]*v?[0-9]))`)
	bracketed    = regexp.MustCompile(`^\(([^,]*)\)$`)
	plainName    = regexp.MustCompile(`^@?[a-z0-9*_.][a-z0-9*_.+/~:@-]*$`)
	prose        = regexp.MustCompile(`\b(?:before|prior|through|to|below|above|after|since|earlier|later|older|than|from|between|versions?)\b`)
)

// readItem returns the ways to read one package and its versions. doubt says why there may be no right one.
func readItem(item string) (targets []target, doubt error) {
	if strings.HasPrefix(strings.ToLower(item), "pkg:") {
		return readURL(item)
	}
	name, text := item, ""
	// The @ of an npm scope starts no version.
	if at := versionStart.FindStringSubmatchIndex(strings.NewReplacer("/@", "/_", ":@", ":_").Replace(item)); at != nil {
		start := at[1]
		if operator := max(at[4], at[6]); operator >= 0 {
			start = operator
		}
		name, text = item[:at[3]], bracketed.ReplaceAllString(strings.TrimSpace(item[start:]), "$1")
	}
	within, err := versions.Parse(architecture.ReplaceAllString(text, ""))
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
	address := scheme.MatchString(name)
	name = strings.TrimSuffix(strings.Trim(scheme.ReplaceAllString(name, ""), "/:"), ".git")
	if !plainName.MatchString(name) {
		return nil, fmt.Errorf("%.100q cannot name a package: give a name, in which * is any text, or a package URL", name)
	}
	if targets = readName(name); address {
		targets = append(targets, readAddress(name)...)
		doubt = fmt.Errorf("%.100q is a web address: give the package's name, or a package URL such as pkg:npm/lodash", name)
	} else if onlyVersion.MatchString(name) {
		doubt = fmt.Errorf("%.100q is only a version: put the package's name before it", name)
	}
	targets, err = restrict(targets, within)
	return targets, cmp.Or(err, doubt)
}

var (
	extras      = regexp.MustCompile(`\[[a-z][^\]]*\]$`)
	scheme      = regexp.MustCompile(`^(?:git\+)?https?://(?:pkg\.go\.dev/)?`)
	onlyVersion = regexp.MustCompile(`^v?[0-9]+(?:\.[0-9]+)+`)
)
