package sbom

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// maxExpressionBytes limits the work that one licence expression in an untrusted SBOM can cause.
	maxExpressionBytes = 8 << 10
	sha256HexLength    = 64
)

// licenseTextHash matches the name that Syft gives to a licence text that it does not recognize.
// Example: "LicenseRef-" followed by 64 hexadecimal digits.
var licenseTextHash = regexp.MustCompile(`(?:LicenseRef-)?(?:sha256[:-])?[0-9a-f]{64}`)

// licensePlaceholders are the upper-case values that name no licence.
var licensePlaceholders = []string{"", "NOASSERTION", "NONE", "UNKNOWN"}

// normalizeLicenses returns the same sorted list whichever SBOM format the expressions came from. It splits them at
// each AND that is not inside an OR, and drops placeholders.
func normalizeLicenses(expressions ...string) []string {
	var licenses []string
	for len(expressions) > 0 {
		expression := strings.TrimSpace(expressions[0])
		expression = expression[:min(len(expression), maxExpressionBytes)]
		expressions = expressions[1:]

		if operands := splitAtAND(expression); operands != nil {
			expressions = append(expressions, operands...)
			continue
		}

		license := displayLicense(expression)
		if !slices.Contains(licensePlaceholders, strings.ToUpper(license)) {
			licenses = append(licenses, license)
		}
	}
	slices.Sort(licenses)
	return slices.Clone(slices.Compact(licenses)) // The copy frees the room of the duplicates.
}

// joinLicenses combines normalized licences into one expression.
func joinLicenses(licenses []string) string {
	operands := slices.Clone(licenses)
	for i, operand := range operands {
		if len(operands) > 1 && strings.Contains(operand, " OR ") {
			operands[i] = "(" + operand + ")"
		}
	}
	return strings.Join(operands, " AND ")
}

// displayLicense replaces hashes with UNKNOWN, and removes the prefix that SPDX requires for an unlisted licence.
func displayLicense(expression string) string {
	if len(expression) >= sha256HexLength {
		expression = licenseTextHash.ReplaceAllString(expression, "UNKNOWN")
	}
	return strings.ReplaceAll(expression, "LicenseRef-", "")
}

// splitAtAND returns the operands of a top-level AND. For an expression in parentheses it returns the text inside
// them. It returns nil if the expression cannot be split.
func splitAtAND(expression string) []string {
	var operands []string
	var depth, operandStart int
	parenthesized := strings.HasPrefix(expression, "(") && strings.HasSuffix(expression, ")")

	for i := range len(expression) {
		rest := expression[i:]
		switch {
		case rest[0] == '(':
			depth++
		case rest[0] == ')':
			depth--
			// In "(A) OR (B)", the first parenthesis closes before the end.
			if depth <= 0 && len(rest) > 1 {
				parenthesized = false
			}
		case depth == 0 && strings.HasPrefix(rest, " OR "):
			return nil
		case depth == 0 && i >= operandStart && strings.HasPrefix(rest, " AND "):
			operands = append(operands, expression[operandStart:i])
			operandStart = i + len(" AND ")
		}
	}

	if parenthesized {
		return []string{expression[1 : len(expression)-1]}
	}
	if operands == nil {
		return nil
	}
	return append(operands, expression[operandStart:])
}
