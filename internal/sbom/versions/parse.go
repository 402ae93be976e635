package versions

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// versionPattern matches one version. Examples: "v1.2.3", "1:9.2p1-2".
const versionPattern = `(?:[vV]|go)?[0-9](?:[0-9A-Za-z.+~^_:!-]*[0-9A-Za-z~])?`

var (
	// alternativeSeparator matches the text between alternatives. Examples: "||", " or ".
	alternativeSeparator = regexp.MustCompile(`\|\||\s(?i:or)\s`)
	// intervalSeparator matches the comma between two intervals, and captures the brackets around it.
	// Example: the "],[" of "[1.0,1.2],[2.0,)".
	intervalSeparator = regexp.MustCompile(`([\])])\s*,\s*([\[(])`)
	// leadingBound matches the first bound of a list and its separator. It captures the operator and the version.
	// Example: the ">=2.0, " of ">=2.0, <2.17.1".
	leadingBound = regexp.MustCompile(
		`^(<=|>=|===?|!=|<|>|=)?\s*(` + versionPattern + `)(?:\s*&&\s*|\s+(?i:and)\s+|[\s,]+|$)`)
	// wildcardInVersion matches notations that are not allowed inside a bound. Examples: "1.x", "2.0..2.5".
	wildcardInVersion = regexp.MustCompile(`(?i)\.x(\.|$)|\.\.`)
	// seriesNotation captures the leading numbers and the last number of a series.
	// Example: "2." and "14" in "2.14.x".
	seriesNotation = regexp.MustCompile(`^(?:==?)?\s*v?((?:[0-9]+\.)*)([0-9]{1,9})(?:\.[xX*])+$`)
	// spanNotation captures both ends of an inclusive span. Examples: "2.0 - 2.14", "2.0 through 2.14".
	spanNotation = regexp.MustCompile(
		`^(` + versionPattern + `)(?:\s+(?:-|to|through)\s+|\s*[–—]\s*)(` + versionPattern + `)$`)
	// intervalNotation captures the brackets and the versions of a Maven interval. Example: "[2.0,2.15)".
	intervalNotation = regexp.MustCompile(
		`^([\[(])\s*(` + versionPattern + `)?\s*,\s*(` + versionPattern + `)?\s*([\])])$`)
)

var bracketOperators = map[string]string{"[": ">=", "(": ">", "]": "<=", ")": "<"}

// Parse reads a range such as "<2.17.1", ">=2.0, <2.3.2 || =2.15.0", "[2.0,2.15)", "2.0 - 2.14", "2.x" or "1.2.3".
// It returns an error if an alternative cannot contain any version.
func Parse(text string) (Range, error) {
	text = strings.TrimSpace(text)
	if text == "" || text == "*" {
		return nil, nil
	}

	var parsed Range
	for _, alternative := range alternativeSeparator.Split(intervalSeparator.ReplaceAllString(text, "$1||$2"), -1) {
		alternative = strings.TrimSpace(alternative)
		if groups := seriesNotation.FindStringSubmatch(alternative); groups != nil {
			parsed = append(parsed, []bound{{operator: inSeries, version: groups[1] + groups[2]}})
		}

		bounds, err := parseBounds(rewriteAsBounds(alternative), text)
		if err != nil {
			return nil, err
		}
		if err := validateBounds(bounds, text); err != nil {
			return nil, err
		}
		parsed = append(parsed, bounds)
	}
	return parsed, nil
}

// parseBounds reads a list of at least one bound. Errors quote fullRange, the text that the user wrote.
func parseBounds(list, fullRange string) ([]bound, error) {
	var bounds []bound
	for {
		groups := leadingBound.FindStringSubmatch(list)
		if groups == nil || wildcardInVersion.MatchString(groups[2]) {
			return nil, fmt.Errorf("the version range %.100q cannot be read at %.40q: "+
				"write bounds with <, <=, >, >=, = or !=, as in '>=2.0, <2.17.1'", fullRange, list)
		}
		bounds = append(bounds, bound{operator: groups[1], version: groups[2]})

		list = list[len(groups[0]):]
		if list == "" {
			return bounds, nil
		}
	}
}

// validateBounds rejects bounds that the user probably meant as alternatives.
func validateBounds(bounds []bound, fullRange string) error {
	if len(bounds) > 1 && slices.ContainsFunc(bounds, bound.isEquality) {
		return fmt.Errorf("the version range %.100q asks for one version and more at once: "+
			"put || between alternatives, as in '1.2 || 1.3'", fullRange)
	}
	if low, high, found := findConflict(bounds); found {
		return fmt.Errorf("no version is both %s and %s: put || between alternatives, as in '%[2]s || %[1]s'",
			low, high)
	}
	return nil
}

// rewriteAsBounds turns a series, a span or an interval into a list of bounds. It returns other text unchanged.
func rewriteAsBounds(text string) string {
	if groups := seriesNotation.FindStringSubmatch(text); groups != nil {
		prefix := groups[1]
		last, _ := strconv.Atoi(groups[2]) // The pattern allows nine digits, which always fit.
		return fmt.Sprintf(">=%s%d, <%s%d", prefix, last, prefix, last+1)
	}
	if groups := spanNotation.FindStringSubmatch(text); groups != nil {
		return ">=" + groups[1] + ", <=" + groups[2]
	}
	if groups := intervalNotation.FindStringSubmatch(text); groups != nil {
		return intervalAsBounds(groups[1], groups[2], groups[3], groups[4])
	}
	return text
}

func intervalAsBounds(opening, low, high, closing string) string {
	var bounds []string
	if low != "" {
		bounds = append(bounds, bracketOperators[opening]+low)
	}
	if high != "" {
		bounds = append(bounds, bracketOperators[closing]+high)
	}
	return strings.Join(bounds, ", ")
}
