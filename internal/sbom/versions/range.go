// Package versions parses version ranges, and checks a package's version against one by the rules of the
// package's ecosystem.
package versions

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Range is a list of alternatives. A version is in the range if it satisfies every bound of any one alternative.
// The nil Range contains every version.
type Range [][]bound

// bound is one comparison, such as ">=2.0". An empty operator means "=", and records that the user wrote none.
type bound struct{ operator, version string }

// inSeries is the operator of the extra bound that "2.x" gets. It matches pre-releases such as 2.0-rc1, which
// belong to the series but sort before ">=2".
const inSeries = "*"

// These are the results of comparing a version with a bound.
const (
	below = -1
	equal = 0
	above = 1
)

// Exactly returns a range that contains one version. The version is not validated.
func Exactly(version string) Range { return Range{{{operator: "=", version: version}}} }

func (b bound) String() string { return b.operator + b.version }

func (b bound) isEquality() bool { return strings.Trim(b.operator, "=") == "" }

// accepts reports whether a version satisfies the bound, given the result of comparing it with the bound's version.
func (b bound) accepts(order int) bool {
	switch b.operator {
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	case "!=":
		return order != 0
	default:
		return order == 0
	}
}

// And returns the intersection of two ranges. It returns an error if no version can be in both.
func (r Range) And(other Range) (Range, error) {
	if r == nil || other == nil {
		return slices.Concat(r, other), nil
	}

	var intersection Range
	var lastConflict error
	for _, left := range r {
		for _, right := range other {
			bounds := slices.Concat(left, right)
			if low, high, found := findConflict(bounds); found {
				lastConflict = fmt.Errorf("no version is both %s and %s: give the version once", low, high)
				continue
			}
			intersection = append(intersection, bounds)
		}
	}
	if intersection == nil {
		return nil, lastConflict
	}
	return intersection, nil
}

// findConflict returns two bounds that no version can satisfy together.
func findConflict(bounds []bound) (low, high bound, found bool) {
	for _, low := range bounds {
		for _, high := range bounds {
			if conflicts(low, high) {
				return low, high, true
			}
		}
	}
	return bound{}, bound{}, false
}

// conflicts reports whether low is a lower bound that lies above the upper bound high. The ecosystem is not known
// yet, so the bounds must conflict in every ordering that they could be meant in.
func conflicts(low, high bound) bool {
	if low.operator == inSeries || high.operator == inSeries {
		return false
	}
	if low.accepts(below) || high.accepts(above) {
		return false
	}
	hasEpoch := strings.Contains(low.version+high.version, ":")
	if hasEpoch {
		return false
	}

	orderings := []compareFunc{compareLoosely, compareMaven}
	if javaUpdateNotation.MatchString(low.version) || javaUpdateNotation.MatchString(high.version) {
		orderings = []compareFunc{compareJVM}
	}

	bothInclusive := low.accepts(equal) && high.accepts(equal)
	maySatisfyBoth := func(compare compareFunc) bool {
		order, err := compare(trimPrefix(low.version), trimPrefix(high.version))
		return err != nil || order < 0 || (order == 0 && bothInclusive)
	}
	return !slices.ContainsFunc(orderings, maySatisfyBoth)
}

// hyphenatedVersions captures two versions that are joined by a hyphen with no spaces. Example: "2.0-2.19.0".
var hyphenatedVersions = regexp.MustCompile(`^(v?[0-9].*)-(v?[0-9]+(?:\.[0-9]+)+[a-z]?[0-9]*)$`)

// Ambiguous returns an error if the range has a version such as 2.0-2.19.0, which is more likely a mistyped range
// than a version with a revision. Writing an operator before the version removes the ambiguity.
func (r Range) Ambiguous() error {
	for _, b := range slices.Concat(r...) {
		groups := hyphenatedVersions.FindStringSubmatch(b.version)
		if groups == nil || b.operator != "" {
			continue
		}

		first, last := groups[1], groups[2]
		if order, _ := compareLoosely(trimPrefix(first), trimPrefix(last)); order < 0 {
			return fmt.Errorf("%.100q looks like a range: write '>=%s, <=%s', or '=%s' for that one version",
				b.version, first, last, b.version)
		}
	}
	return nil
}
