package correct

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

var (
	secondAddress = regexp.MustCompile(`[\s,;|]+[a-z][a-z0-9+.-]*://.*$`)
	authority     = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://[^/?#]*`)
	escape        = regexp.MustCompile(`^%[0-9A-Fa-f]{2}`)
)

// IRI returns a package's own text for an address as a valid IRI reference, or "" if it cannot be one.
// Consumers that check the schema refuse a whole SBOM for a single bad address.
func IRI(text string) string {
	text = secondAddress.ReplaceAllString(strings.TrimSpace(text), "")
	var out strings.Builder
	start, fragment := len(authority.FindString(text)), false
	for i, r := range text {
		switch bracket := r == '[' || r == ']'; {
		case !unicode.IsPrint(r), r == unicode.ReplacementChar, strings.ContainsRune(" \"<>\\^`{|}", r),
			bracket && i >= start, r == '#' && fragment, r == '%' && !escape.MatchString(text[i:]):
			for _, b := range []byte(string(r)) {
				fmt.Fprintf(&out, "%%%02X", b)
			}
		default:
			fragment = fragment || r == '#'
			out.WriteRune(r)
		}
	}
	parsed, err := url.Parse(out.String())
	if err != nil || strings.Count(text[:start], "@") > 1 || strings.ContainsAny(parsed.Hostname(), "[]") ||
		strings.Contains(parsed.Hostname(), ":") && !strings.HasPrefix(parsed.Host, "[") {
		return ""
	}
	return out.String()
}
