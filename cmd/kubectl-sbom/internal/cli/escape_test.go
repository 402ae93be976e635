package cli

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestStructuredOutputEscapesControlCharactersWithoutLoss(t *testing.T) {
	want := []string{"yes", "1", "a\u202eb", "\x1b[2J\u009b", "two\nlines\u202e", "\U000e0001", "é😀"}
	input := testenv.Must(json.Marshal(want))(t)

	tests := []struct {
		name   string
		output []byte
		decode func([]byte, any) error
	}{
		{name: "JSON", output: printableJSON(input), decode: json.Unmarshal},
		{
			name:   "YAML",
			output: testenv.Must(printableYAML(input))(t),
			decode: func(data []byte, into any) error { return yaml.Unmarshal(data, into) },
		},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			if bytes.ContainsFunc(tc.output, needsEscape) {
				t.Errorf("the output has an unescaped character: %q", tc.output)
			}

			var got []string
			testenv.Check(t, tc.decode(tc.output, &got))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("decoded output (-want +got):\n%s", diff)
			}
		})
	}
}
