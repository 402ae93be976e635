package match

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// licensePattern is one licence in a search.
type licensePattern struct {
	// text is in lower case, and may contain the wildcard *.
	text string
	// tokens is the result of licenseTokens for the text.
	tokens []string
}

var (
	// licenseSeparator matches the text between the licences of a list. Examples: ",", " OR ".
	licenseSeparator = regexp.MustCompile(`(?i)[,;|\n]|\s+or\s+`)
	// separatorInLicenseName matches a comma or an "or" that is part of one name, and captures the word after it.
	// Examples: "Apache License, Version 2.0", "GPL 3 or later".
	separatorInLicenseName = regexp.MustCompile(`(?i),(\s*(?:version|v?[0-9.]+\b))|\s+or\s+(later)`)
	// spdxOperator matches an operator or a parenthesis in a lower-case SPDX expression. Example: " with ".
	spdxOperator = regexp.MustCompile(` (?:and|or|with) |[()]`)
	// wordOrVersion matches one token of a licence name. Examples: "gpl", "2.1".
	wordOrVersion = regexp.MustCompile(`[a-z]+|[0-9]+(?:\.[0-9]+)*`)
	// vBeforeDigit matches the "v" that starts a version, and captures the digit. Example: the "v3" of "gplv3".
	vBeforeDigit = regexp.MustCompile(`v([0-9])`)
)

var (
	// licenseAbbreviations replaces full licence names. A longer phrase must come before any phrase that starts it.
	licenseAbbreviations = strings.NewReplacer(
		"affero general public", "agpl",
		"affero gpl", "agpl",
		"affero", "agpl",
		"lesser general public", "lgpl",
		"library general public", "lgpl",
		"lesser gpl", "lgpl",
		"general public", "gpl",
		"mozilla public", "mpl",
		"eclipse public", "epl",
		"server side public", "sspl",
		"business source", "busl",
		"common development and distribution", "cddl",
		"expat", "mit",
		"apache software", "apache",
	)
	dashesToSpaces      = strings.NewReplacer("-", " ", "_", " ")
	ignoredLicenseWords = []string{"the", "gnu", "license", "licence", "version", "only", "or", "later"}
)

// parseLicenses reads lists of licence names.
func parseLicenses(lists []string) ([]licensePattern, error) {
	var patterns []licensePattern
	for _, list := range lists {
		if strings.Contains(list, " AND ") {
			return nil, fmt.Errorf("%.200q is an expression: "+
				"list licences with commas, and a package that has any of them matches", list)
		}

		listed := splitLicenses(list)
		if len(listed) == 0 && list != "" {
			return nil, fmt.Errorf("%.200q names no licence: write one such as MIT or AGPL", list)
		}
		patterns = append(patterns, listed...)
	}
	return patterns, nil
}

func splitLicenses(list string) []licensePattern {
	list = separatorInLicenseName.ReplaceAllString(cleanPastedText(list), " $1$2")

	var patterns []licensePattern
	for _, name := range licenseSeparator.Split(list, -1) {
		name = strings.ToLower(strings.Trim(name, " ()"))
		if name != "" {
			patterns = append(patterns, licensePattern{text: name, tokens: licenseTokens(name)})
		}
	}
	return patterns
}

// licenseTokens normalizes a lower-case licence name. "gpl-3.0-only", "gplv3", "gpl-3+" and
// "gnu general public license, version 3" all give "gpl" and "3".
func licenseTokens(name string) []string {
	name = dashesToSpaces.Replace(name)
	name = licenseAbbreviations.Replace(name)
	name = vBeforeDigit.ReplaceAllString(name, " $1")

	var tokens []string
	for _, token := range wordOrVersion.FindAllString(name, -1) {
		if !slices.Contains(ignoredLicenseWords, token) {
			tokens = append(tokens, strings.TrimSuffix(token, ".0"))
		}
	}
	return tokens
}

// match compares the pattern with one of a package's licence expressions. A pattern with no version matches every
// version of the licence.
func (l licensePattern) match(expression string) Kind {
	expression = strings.ToLower(expression)
	for _, name := range append(spdxOperator.Split(expression, -1), expression) {
		name = strings.TrimSpace(name)
		if matchWildcard(l.text, name) || strings.HasPrefix(name, l.text+"-") {
			return Exact
		}
	}

	if indexOfSequence(l.tokens, licenseTokens(expression), licenseTokenMatches) >= 0 {
		return Possible
	}
	return None
}

// licenseTokenMatches lets a major version match its minor versions, so that "LGPL-2" finds LGPL-2.1.
func licenseTokenMatches(searched, token string) bool {
	return searched == token || strings.HasPrefix(token, searched+".")
}

// matchLicenses returns Exact if the search names no licence.
func (q *Query) matchLicenses(p sbom.Package) Kind {
	if !q.HasLicenses() {
		return Exact
	}

	best := None
	for _, expression := range p.Licenses {
		best = strongest(best, q.matchLicense(expression))
	}
	return best
}

func (q *Query) matchLicense(expression string) Kind {
	if cached, ok := q.licenseCache[expression]; ok {
		return cached
	}

	best := None
	for _, pattern := range q.licenses {
		best = strongest(best, pattern.match(expression))
	}
	q.licenseCache[expression] = best
	return best
}

// HasLicenses reports whether the search names any licence.
func (q *Query) HasLicenses() bool { return len(q.licenses) > 0 }

// Licenses returns the licence expressions that match the search, out of all expressions in an index.
func (q *Query) Licenses(expressions []string) []string {
	return slices.DeleteFunc(slices.Clone(expressions), func(expression string) bool {
		return q.matchLicense(expression) == None
	})
}
