package match

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// license is one that was asked for: its text in lower case, which may hold *, and its tokens.
type license struct {
	pattern string
	tokens  []string
}

var (
	licenseList = regexp.MustCompile(`(?i)[,;|\n]|\s+or\s+`)
	// notAName matches the parts of "Apache License, Version 2.0" and "GPL 3 or later" that a list would split off.
	notAName  = regexp.MustCompile(`(?i),(\s*(?:version|v?[0-9.]+\b))|\s+or\s+(later)`)
	operators = regexp.MustCompile(` (?:and|or|with) |[()]`)
)

func parseLicenses(texts []string) (licenses []license, err error) {
	for _, text := range texts {
		if strings.Contains(text, " AND ") {
			return nil, fmt.Errorf("%.200q is an expression: list licences with commas, and a package that has any of them matches", text)
		}
		before := len(licenses)
		for _, name := range licenseList.Split(notAName.ReplaceAllString(clean(text), " $1$2"), -1) {
			if name = strings.ToLower(strings.Trim(name, " ()")); name != "" {
				licenses = append(licenses, license{pattern: name, tokens: tokensOf(name)})
			}
		}
		if len(licenses) == before && text != "" {
			return nil, fmt.Errorf("%.200q names no licence: write one such as MIT or AGPL", text)
		}
	}
	return licenses, nil
}

var (
	longNames = strings.NewReplacer(
		"affero general public", "agpl", "affero gpl", "agpl", "affero", "agpl", "lesser general public", "lgpl", "library general public", "lgpl", "lesser gpl", "lgpl",
		"general public", "gpl", "mozilla public", "mpl", "eclipse public", "epl", "server side public", "sspl", "business source", "busl",
		"common development and distribution", "cddl", "expat", "mit", "apache software", "apache",
	)
	spaces = strings.NewReplacer("-", " ", "_", " ")
	token  = regexp.MustCompile(`[a-z]+|[0-9]+(?:\.[0-9]+)*`)
	glued  = regexp.MustCompile(`v([0-9])`)
	filler = []string{"the", "gnu", "license", "licence", "version", "only", "or", "later"}
)

// tokensOf makes alike GPL-3.0-only, GPLv3, GPL-3+ and GNU General Public License, version 3.
func tokensOf(name string) (tokens []string) {
	name = longNames.Replace(spaces.Replace(name))
	for _, word := range token.FindAllString(glued.ReplaceAllString(name, " $1"), -1) {
		if !slices.Contains(filler, word) {
			tokens = append(tokens, strings.TrimSuffix(word, ".0"))
		}
	}
	return tokens
}

// test takes one of a package's licences. A name with no version means all of its versions.
func (l license) test(expression string) Kind {
	expression = strings.ToLower(expression)
	for _, name := range append(operators.Split(expression, -1), expression) {
		if name = strings.TrimSpace(name); glob(l.pattern, name) || strings.HasPrefix(name, l.pattern+"-") {
			return Exact
		}
	}
	if indexOf(l.tokens, tokensOf(expression), func(asked, has string) bool { return asked == has || strings.HasPrefix(has, asked+".") }) >= 0 {
		return Possible
	}
	return None
}

func (q *Query) testLicense(expression string) Kind {
	best, known := q.tested[expression]
	if !known {
		for _, l := range q.licenses {
			best = surest(best, l.test(expression))
		}
		q.tested[expression] = best
	}
	return best
}

func (q *Query) testLicenses(p sbom.Package) Kind {
	if !q.HasLicenses() {
		return Exact
	}
	best := None
	for _, expression := range p.Licenses {
		best = surest(best, q.testLicense(expression))
	}
	return best
}

// HasLicenses reports whether any was asked for.
func (q *Query) HasLicenses() bool { return len(q.licenses) > 0 }

// Licenses returns those of an index's licences that match.
func (q *Query) Licenses(all []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(expression string) bool { return q.testLicense(expression) == None })
}
