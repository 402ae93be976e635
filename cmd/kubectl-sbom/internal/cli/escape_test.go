package cli

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestJSONAndYAMLHideNothingAndLoseNothing(t *testing.T) {
	want := []string{"yes", "1", "a\u202eb", "\x1b[2J\u009b", "two\nlines\u202e", "\U000e0001", "é😀"}
	plain := testenv.Must(json.Marshal(want))(t)
	for text, decode := range map[string]func([]byte, any) error{
		string(printableJSON(plain)):                  json.Unmarshal,
		string(testenv.Must(printableYAML(plain))(t)): func(data []byte, to any) error { return yaml.Unmarshal(data, to) },
	} {
		var got []string
		if err := decode([]byte(text), &got); err != nil || !slices.Equal(got, want) || bytes.ContainsFunc([]byte(text), hidden) {
			t.Errorf("%q reads as %q: %v", text, got, err)
		}
	}
}
