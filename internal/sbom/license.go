package sbom

import (
	"regexp"
	"slices"
	"strings"
)

// unrecognized is how Syft names a licence text that it does not know.
var unrecognized = regexp.MustCompile(`(?:LicenseRef-)?(?:sha256[:-])?[0-9a-f]{64}`)

// maxExpression bounds the work for one of a foreign SBOM's expressions.
const maxExpression = 8 << 10

// licensesOf splits expressions at each AND that is outside an OR, so that all formats give one list.
func licensesOf(expressions ...string) (licenses []string) {
	for len(expressions) > 0 {
		text := strings.TrimSpace(expressions[0])
		text, expressions = text[:min(len(text), maxExpression)], expressions[1:]
		if parts := conjuncts(text); parts != nil {
			expressions = append(expressions, parts...)
			continue
		}
		if len(text) >= 64 {
			text = unrecognized.ReplaceAllString(text, "UNKNOWN")
		}
		if text = strings.ReplaceAll(text, "LicenseRef-", ""); !slices.Contains([]string{"", "NOASSERTION", "NONE", "UNKNOWN"}, strings.ToUpper(text)) {
			licenses = append(licenses, text)
		}
	}
	slices.Sort(licenses)
	return slices.Compact(licenses)
}

// conjuncts returns the operands of an AND, or what is inside enclosing brackets, or nil.
func conjuncts(text string) (parts []string) {
	depth, start, enclosed := 0, 0, strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")")
	for i := range len(text) {
		switch rest := text[i:]; {
		case rest[0] == '(':
			depth++
		case rest[0] == ')':
			depth--
			enclosed = enclosed && (depth > 0 || len(rest) == 1)
		case depth == 0 && strings.HasPrefix(rest, " OR "):
			return nil
		case depth == 0 && i >= start && strings.HasPrefix(rest, " AND "):
			parts, start = append(parts, text[start:i]), i+len(" AND ")
		}
	}
	if enclosed {
		return []string{text[1 : len(text)-1]}
	} else if parts == nil {
		return nil
	}
	return append(parts, text[start:])
}
