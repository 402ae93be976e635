package syftfix

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

var (
	// extraURLs matches everything from the second URL of a list on.
	// Example: the " https://b.test" of "https://a.test https://b.test".
	extraURLs = regexp.MustCompile(`[\s,;|]+[a-z][a-z0-9+.-]*://.*$`)
	// schemeAndAuthority matches the part of a URL before its path. Example: "https://user@a.test:443".
	schemeAndAuthority = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://[^/?#]*`)
	// percentEscape matches an escape at the start of a text. Example: "%20".
	percentEscape = regexp.MustCompile(`^%[0-9A-Fa-f]{2}`)
)

// IRI turns a URL from a package's metadata into a valid IRI reference (RFC 3987), or returns "" if it cannot.
// Tools that validate an SBOM against its schema reject the whole document for one invalid URL.
func IRI(text string) string {
	text = extraURLs.ReplaceAllString(strings.TrimSpace(text), "")
	authority := schemeAndAuthority.FindString(text)
	if strings.Count(authority, "@") > 1 {
		return ""
	}

	escaped := escapeInvalid(text, len(authority))
	parsed, err := url.Parse(escaped)
	if err != nil || !hasValidHost(parsed) {
		return ""
	}
	return escaped
}

// escapeInvalid percent-encodes each character that an IRI does not allow at its position.
func escapeInvalid(text string, pathStart int) string {
	var out strings.Builder
	inFragment := false
	for i, r := range text {
		var allowed bool
		switch r {
		case '[', ']': // Brackets may only enclose an IPv6 host.
			allowed = i < pathStart
		case '#':
			allowed = !inFragment
			inFragment = true
		case '%':
			allowed = percentEscape.MatchString(text[i:])
		case ' ', '"', '<', '>', '\\', '^', '`', '{', '|', '}', unicode.ReplacementChar:
			allowed = false
		default:
			allowed = unicode.IsPrint(r)
		}

		if allowed {
			out.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}

// hasValidHost rejects stray brackets and colons, which url.Parse accepts.
func hasValidHost(parsed *url.URL) bool {
	if strings.ContainsAny(parsed.Hostname(), "[]") {
		return false
	}
	isIPv6 := strings.HasPrefix(parsed.Host, "[")
	return isIPv6 || !strings.Contains(parsed.Hostname(), ":")
}
