package mapping

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
)

// Values gives what each placeholder is replaced by.
type Values map[string]string

// Add takes an entry's values from a secret, which is a JSON object.
func (v Values) Add(entry Entry, secret json.RawMessage) error {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(secret, &fields) // it then has no field
	for placeholder, field := range entry.Placeholders {
		value := string(secret)
		if field != Whole && (!strings.HasPrefix(string(fields[field]), `"`) || json.Unmarshal(fields[field], &value) != nil) {
			return fmt.Errorf("%s has no field %s", entry.ReadPath(), field)
		}
		v[placeholder] = value
	}
	return nil
}

// These match the text before, and after, a place in a URL where a value has to be escaped.
var (
	beforeLogin = regexp.MustCompile(`://[^\s/?#@;]*$`)
	afterLogin  = regexp.MustCompile(`^[^\s/?#@;]*@`)
	beforeQuery = regexp.MustCompile(`://[^\s?;]*\?\S*$`)
)

// Substitute replaces the placeholders that it has values for. In a URL's login or query a value is
// percent-encoded, and elsewhere it goes through quote.
func (v Values) Substitute(text string, quote *strings.Replacer) string {
	var result strings.Builder
	done := 0
	for _, at := range vaultref.Placeholder.FindAllStringIndex(text, -1) {
		before, after := text[:at[0]], text[at[1]:]
		value, known := v[text[at[0]:at[1]]]
		if !known {
			continue
		} else if beforeLogin.MatchString(before) && afterLogin.MatchString(after) || beforeQuery.MatchString(before) {
			value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		} else if quote != nil {
			value = quote.Replace(value)
		}
		result.WriteString(text[done:at[0]] + value)
		done = at[1]
	}
	return result.String() + text[done:]
}
