package mapping

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

// Values maps each placeholder to the value that replaces it.
type Values map[string]string

// Add takes the values of an entry's placeholders from a secret, which is a JSON object. It fails if the secret lacks
// a field that the entry needs.
func (v Values) Add(entry Entry, secret json.RawMessage) error {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(secret, &fields) // An invalid secret is reported below, as a missing field.

	for placeholder, field := range entry.Placeholders {
		if field == FieldAll {
			v[placeholder] = string(secret)
			continue
		}
		value, ok := decodeString(fields[field])
		if !ok {
			return fmt.Errorf("%s has no field %s", entry.ReadPath(), field)
		}
		v[placeholder] = value
	}
	return nil
}

// decodeString accepts only a JSON string. json.Unmarshal alone would also accept null.
func decodeString(raw json.RawMessage) (value string, ok bool) {
	if !bytes.HasPrefix(raw, []byte(`"`)) {
		return "", false
	}
	err := json.Unmarshal(raw, &value)
	return value, err == nil
}

// Substitute replaces each placeholder in text that has a value. A value in the userinfo or the query of a URL is
// percent-encoded. Any other value is passed through escape, which may be nil.
func (v Values) Substitute(text string, escape *strings.Replacer) string {
	var result strings.Builder
	copied := 0
	for _, match := range vaultref.Placeholder.FindAllStringIndex(text, -1) {
		start := match[0]
		end := match[1]
		value, known := v[text[start:end]]
		if !known {
			continue
		}

		if needsPercentEncoding(text[:start], text[end:]) {
			value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		} else if escape != nil {
			value = escape.Replace(value)
		}
		result.WriteString(text[copied:start] + value)
		copied = end
	}
	return result.String() + text[copied:]
}

var (
	userinfoPrefix = regexp.MustCompile(`://[^\s/?#@;]*$`)
	userinfoSuffix = regexp.MustCompile(`^[^\s/?#@;]*@`)
	queryPrefix    = regexp.MustCompile(`://[^\s?;]*\?\S*$`)
)

// needsPercentEncoding reports whether the position between before and after is in a URL's userinfo or query.
func needsPercentEncoding(before, after string) bool {
	inUserinfo := userinfoPrefix.MatchString(before) && userinfoSuffix.MatchString(after)
	return inUserinfo || queryPrefix.MatchString(before)
}
