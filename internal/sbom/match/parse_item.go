package match

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
)

// pythonExtrasPattern matches the extras of a Python requirement. Example: the "[socks]" of "requests[socks]".
const pythonExtrasPattern = `\[[a-z][^\]]*\]`

var (
	// nameThenVersion finds where a name ends and its version range starts.
	// Examples: "lodash@4", "openssl: 3.0", "requests[socks]==2", "lodash <4", "rails (7.0.1)".
	nameThenVersion = regexp.MustCompile(`^(?P<name>.+?)(?:` + pythonExtrasPattern + `)?[\s,:]*(?:` +
		`@` +
		`|[\s,](?P<version>(?:v|go)?[0-9]|~|\*$)` +
		`|(?P<operator>[<>=!^]|~[=>]|[\[(][\s,<>=~]*v?[0-9])` +
		`)`)
	// pythonExtras matches extras at the end of a name. Example: "requests[socks]".
	pythonExtras = regexp.MustCompile(pythonExtrasPattern + `$`)
	// parenthesized captures a version or a single bound in parentheses. Example: "(< 4.17.21)".
	parenthesized = regexp.MustCompile(`^\(([^,]*)\)$`)
	// validName matches a lower-case name with only the characters that package names use. Example: "@babel/core".
	validName = regexp.MustCompile(`^@?[a-z0-9*_.][a-z0-9*_.+/~:@-]*$`)
	// rangeInWords matches the words of a version range that is written in English.
	// Example: the "before" of "lodash before 4.17.21".
	rangeInWords = regexp.MustCompile(
		`\b(?:before|prior|through|to|below|above|after|since|earlier|later|older|than|from|between|versions?)\b`)
	// webURLPrefix matches the start of a web address. Examples: "git+https://", "https://pkg.go.dev/".
	webURLPrefix = regexp.MustCompile(`^(?:git\+)?https?://(?:pkg\.go\.dev/)?`)
	// startsWithVersion matches a version where a name should be. Example: "4.17.20".
	startsWithVersion = regexp.MustCompile(`^v?[0-9]+(?:\.[0-9]+)+`)
)

// maskNPMScope hides the @ of an npm scope, which does not start a version. It keeps the length of the text.
var maskNPMScope = strings.NewReplacer("/@", "/_", ":@", ":_")

// parseItem returns every interpretation of one package and its version range. The error says why the item looks
// like a mistake. It can come with targets, which are still searched for.
func parseItem(item string) ([]target, error) {
	if strings.HasPrefix(strings.ToLower(item), purlScheme) {
		return parsePURL(item)
	}

	name, rangeText := splitNameAndRange(item)
	versionRange, err := versions.Parse(architectureSuffix.ReplaceAllString(rangeText, ""))
	if err != nil {
		return nil, err
	}

	name = strings.ToLower(pythonExtras.ReplaceAllString(name, ""))
	if len(strings.Fields(name)) > 1 {
		return parsePhrase(name, versionRange)
	}

	targets, mistake := parseSingleWord(name)
	targets, err = restrictVersions(targets, versionRange)
	return targets, cmp.Or(err, mistake)
}

func splitNameAndRange(item string) (name, rangeText string) {
	offsets := nameThenVersion.FindStringSubmatchIndex(maskNPMScope.Replace(item))
	if offsets == nil {
		return item, ""
	}
	startOf := func(group string) int { return offsets[2*nameThenVersion.SubexpIndex(group)] }
	endOf := func(group string) int { return offsets[2*nameThenVersion.SubexpIndex(group)+1] }

	rangeStart := max(startOf("version"), startOf("operator"))
	if rangeStart < 0 {
		// The match ended with an @, and the range follows it.
		rangeStart = offsets[1]
	}
	rangeText = strings.TrimSpace(item[rangeStart:])
	return item[:endOf("name")], parenthesized.ReplaceAllString(rangeText, "$1")
}

// parsePhrase handles a name with spaces, which is usually a mistake. It may also be a list with no commas, so each
// word becomes a guess, unless the words describe a version range.
func parsePhrase(phrase string, versionRange versions.Range) ([]target, error) {
	targets := []target{{name: phrase, versions: versionRange}}
	if !rangeInWords.MatchString(phrase) {
		for word := range strings.FieldsSeq(phrase) {
			targets = append(targets, target{name: word, versions: versionRange, isGuess: true})
		}
	}
	return targets, fmt.Errorf("no package is named %.100q: "+
		"give one name and its versions, as in 'log4j-core <2.17.1', and put commas between packages", phrase)
}

// parseSingleWord handles a name or a web address. Like parseItem, it can return both targets and an error.
func parseSingleWord(word string) ([]target, error) {
	name := webURLPrefix.ReplaceAllString(word, "")
	name = strings.TrimSuffix(strings.Trim(name, "/:"), ".git")
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("%.100q cannot name a package: "+
			"give a name, in which * is any text, or a package URL", name)
	}

	targets := interpretName(name)
	if webURLPrefix.MatchString(word) {
		targets = append(targets, interpretWebURL(name)...)
		return targets, fmt.Errorf("%.100q is a web address: "+
			"give the package's name, or a package URL such as pkg:npm/lodash", name)
	}
	if startsWithVersion.MatchString(name) {
		return targets, fmt.Errorf("%.100q is only a version: put the package's name before it", name)
	}
	return targets, nil
}
