// Package redact removes secrets from other programs' error messages, so that they are safe to show to users.
package redact

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	// urlUserinfo matches the credentials in a URL. Example: the "://user:password@" of "http://user:password@host".
	urlUserinfo = regexp.MustCompile(`(://)[^/\s"]*@`)
	// urlWithQuery matches a URL that has a query, and captures the part before it. Example: "://host/a?token=b".
	urlWithQuery = regexp.MustCompile(`(://[^\s"?]*)\?[^\s"]*`)
)

const (
	ellipsis = "..."
	// minSecretLength stops a password such as "a" from hiding half of a message.
	minSecretLength = 4
)

// Text removes credentials and queries from URLs, because the query of a presigned URL holds its signature.
// It returns one line of valid UTF-8, of at most limit bytes.
func Text(text string, limit int) string {
	text = urlUserinfo.ReplaceAllString(text, "$1")
	text = urlWithQuery.ReplaceAllString(text, "$1")

	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	})
	line := strings.Join(words, " ")
	if len(line) <= limit {
		return line
	}

	// The cut may fall inside a character.
	return strings.ToValidUTF8(line[:max(limit-len(ellipsis), 0)], "") + ellipsis
}

// Secrets hides values that a server may have echoed in its response.
func Secrets(text string, secrets ...string) string {
	for _, secret := range secrets {
		if len(secret) >= minSecretLength {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return text
}
