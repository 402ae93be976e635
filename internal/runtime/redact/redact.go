// Package redact makes other programs' error texts fit to show.
package redact

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	userinfo = regexp.MustCompile(`(://)[^/\s"]*@`)
	query    = regexp.MustCompile(`(://[^\s"?]*)\?[^\s"]*`)
)

// Text removes the passwords and queries of URLs, where signatures travel. It returns one line of
// valid UTF-8 and at most limit bytes.
func Text(text string, limit int) string {
	text = query.ReplaceAllString(userinfo.ReplaceAllString(text, "$1"), "$1")
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:max(limit-3, 0)], "") + "..."
	}
	return text
}

// minSecret keeps a password such as "a" from blanking half of a message.
const minSecret = 4

// Secrets hides values that a server may have repeated in its answer.
func Secrets(text string, secrets ...string) string {
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return text
}
