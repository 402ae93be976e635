// Package versions tests a package's version against a range, by its own ecosystem's rules.
package versions

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Range is alternatives, each of which is bounds that must all hold. The zero Range holds every version.
type Range [][]bound

// bound has no operator if none was written, and then means =.
type bound struct{ operator, version string }

// inSeries is the operator for the 2 of 2.x. It adds the pre-releases, which come before >=2.
const inSeries = "*"

// Exactly returns the range of one version, however odd its text.
func Exactly(version string) Range { return Range{{{"=", version}}} }

const versionText = `(?:[vV]|go)?[0-9](?:[0-9A-Za-z.+~^_:!-]*[0-9A-Za-z~])?`

var (
	boundText = regexp.MustCompile(`^(<=|>=|===?|!=|<|>|=)?\s*(` + versionText + `)(?:\s*&&\s*|\s+(?i:and)\s+|[\s,]+|$)`)
	wildcard  = regexp.MustCompile(`(?i)\.x(\.|$)|\.\.`)
	series    = regexp.MustCompile(`^(?:==?)?\s*v?((?:[0-9]+\.)*)([0-9]{1,9})(?:\.[xX*])+$`)
	span      = regexp.MustCompile(`^(` + versionText + `)(?:\s+(?:-|to|through)\s+|\s*[–—]\s*)(` + versionText + `)$`)
	interval  = regexp.MustCompile(`^([\[(])\s*(` + versionText + `)?\s*,\s*(` + versionText + `)?\s*([\])])$`)
	separator = regexp.MustCompile(`\|\||\s(?i:or)\s`)
	intervals = regexp.MustCompile(`([\])])\s*,\s*([\[(])`)
)

// Parse reads a range such as "<2.17.1", ">=2.0, <2.3.2 || =2.15.0", "[2.0,2.15)", "2.0 - 2.14", "2.x" or "1.2.3".
// It refuses one that no version can be in.
func Parse(text string) (r Range, err error) {
	if text = strings.TrimSpace(text); text == "" || text == "*" {
		return nil, nil
	}
	for _, alternative := range separator.Split(intervals.ReplaceAllString(text, "$1||$2"), -1) {
		if found := series.FindStringSubmatch(strings.TrimSpace(alternative)); found != nil {
			r = append(r, []bound{{inSeries, found[1] + found[2]}})
		}
		var bounds []bound
		for rest := spellOut(strings.TrimSpace(alternative)); rest != "" || bounds == nil; {
			found := boundText.FindStringSubmatch(rest)
			if found == nil || wildcard.MatchString(found[2]) {
				return nil, fmt.Errorf("the version range %.100q cannot be read at %.40q: write bounds with <, <=, >, >=, = or !=, as in '>=2.0, <2.17.1'", text, rest)
			}
			bounds, rest = append(bounds, bound{found[1], found[2]}), rest[len(found[0]):]
		}
		if len(bounds) > 1 && slices.ContainsFunc(bounds, bound.isEqual) {
			return nil, fmt.Errorf("the version range %.100q asks for one version and more at once: put || between alternatives, as in '1.2 || 1.3'", text)
		} else if low, high, empty := contradiction(bounds); empty {
			return nil, fmt.Errorf("no version is both %s and %s: put || between alternatives, as in '%[2]s || %[1]s'", low, high)
		}
		r = append(r, bounds)
	}
	return r, nil
}

// spellOut rewrites the other notations of advisories as bounds.
func spellOut(text string) string {
	if found := series.FindStringSubmatch(text); found != nil {
		last, _ := strconv.Atoi(found[2]) // nine digits fit
		return fmt.Sprintf(">=%s%d, <%[1]s%[3]d", found[1], last, last+1)
	} else if found := span.FindStringSubmatch(text); found != nil {
		return ">=" + found[1] + ", <=" + found[2]
	}
	found := interval.FindStringSubmatch(text)
	if found == nil {
		return text
	}
	operators := map[string]string{"[": ">=", "(": ">", "]": "<=", ")": "<"}
	var bounds []string
	for _, side := range [][2]string{{found[1], found[2]}, {found[4], found[3]}} {
		if side[1] != "" {
			bounds = append(bounds, operators[side[0]]+side[1])
		}
	}
	return strings.Join(bounds, ", ")
}

func (b bound) String() string { return b.operator + b.version }

func (b bound) isEqual() bool { return strings.Trim(b.operator, "=") == "" }

func (b bound) accepts(order int) bool {
	switch b.operator {
	case "!=":
		return order != 0
	case inSeries:
		return order == 0
	}
	return strings.Contains(cmp.Or(b.operator, "="), [3]string{"<", "=", ">"}[cmp.Compare(order, 0)+1])
}

// contradiction returns two bounds that exclude each other in every order that they could be meant in.
func contradiction(bounds []bound) (low, high bound, found bool) {
	for _, low := range bounds {
		for _, high := range bounds {
			if low.operator == inSeries || high.operator == inSeries || low.accepts(-1) || high.accepts(1) || strings.Contains(low.version+high.version, ":") {
				continue
			}
			orders := []order{compareLoosely, compareMaven}
			if javaUpdate.MatchString(low.version) || javaUpdate.MatchString(high.version) {
				orders = []order{compareJVM}
			}
			if !slices.ContainsFunc(orders, func(compare order) bool {
				order, err := compare(bare(low.version), bare(high.version))
				return err != nil || order < 0 || order == 0 && low.accepts(0) && high.accepts(0)
			}) {
				return low, high, true
			}
		}
	}
	return low, high, false
}

// And returns the versions that are in both ranges. It fails if there can be none.
func (r Range) And(other Range) (both Range, err error) {
	if r == nil || other == nil {
		return slices.Concat(r, other), nil
	}
	for _, ours := range r {
		for _, theirs := range other {
			bounds := slices.Concat(ours, theirs)
			if low, high, empty := contradiction(bounds); empty {
				err = fmt.Errorf("no version is both %s and %s: give the version once", low, high)
			} else {
				both = append(both, bounds)
			}
		}
	}
	if both == nil {
		return nil, err
	}
	return both, nil
}

var hyphenated = regexp.MustCompile(`^(v?[0-9].*)-(v?[0-9]+(?:\.[0-9]+)+[a-z]?[0-9]*)$`)

// Ambiguous returns an error for a text such as 2.0-2.19.0, which is more likely a range than a version with a revision.
func (r Range) Ambiguous() error {
	for _, b := range slices.Concat(r...) {
		if found := hyphenated.FindStringSubmatch(b.version); found != nil && b.operator == "" {
			if order, _ := compareLoosely(bare(found[1]), bare(found[2])); order < 0 {
				return fmt.Errorf("%.100q looks like a range: write '>=%s, <=%s', or '=%s' for that one version", b.version, found[1], found[2], b.version)
			}
		}
	}
	return nil
}
