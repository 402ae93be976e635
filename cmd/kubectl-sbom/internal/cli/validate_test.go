package cli

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const validScan = `apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata: {name: prod}
spec:
  target:
    namespaces: [prod]
  schedule: {cron: "0 2 * * *", timeZone: Europe/Berlin}
  scanFormat: cyclonedx-json
  output: {type: pvc, pvc: {claimName: sboms}}
`

func scanWith(old, replacement string) string { return strings.Replace(validScan, old, replacement, 1) }

func TestValidateAcceptsAScanWithOnlyATarget(t *testing.T) {
	minimal, _, _ := strings.Cut(validScan, "  schedule:")
	const want = "prod is valid. Next runs: 2026-03-27T00:00:00Z, 2026-03-28T00:00:00Z, 2026-03-29T00:00:00Z\n"
	for _, input := range []string{minimal, minimal + "  schedule: {}\n"} {
		code, output := execute(t, input, "validate", "-f", "-", "--from", "2026-03-26")
		if code != exitYes || output != want {
			t.Errorf("got %v and %q, want %q", code, output, want)
		}
	}
}

func TestValidateAcceptsCommonEncodingsAndLayouts(t *testing.T) {
	asJSON := string(testenv.Must(yaml.YAMLToJSON([]byte(validScan)))(t))
	utf16Encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()

	tests := []struct{ name, input string }{
		{name: "plain YAML", input: validScan},
		{name: "CRLF", input: strings.ReplaceAll(validScan, "\n", "\r\n")},
		{name: "CR", input: strings.ReplaceAll(validScan, "\n", "\r")},
		{name: "a byte order mark", input: "\uFEFF" + validScan},
		{name: "UTF-16", input: testenv.Must(utf16Encoder.String(validScan))(t)},
		{
			name:  "several documents",
			input: "---\n# nothing\n---\napiVersion: v1\nkind: Secret\n--- # next\n" + validScan + "---\n",
		},
		{name: "a blank field", input: validScan + "  job:\n"},
		{name: "a merge key", input: scanWith("    namespaces:", "    <<: {namespaces: [a]}\n    namespaces:")},
		{name: "JSON and a comment", input: "---\n" + asJSON + "\n# end\n"},
		{name: "JSON with a byte order mark", input: "\uFEFF" + asJSON},
		{name: "a JSON array", input: "[" + asJSON + "]"},
		{name: "a List", input: `{"kind":"List","items":[` + asJSON + "]}"},
		{name: "JSON lines", input: `{"kind":"Secret"}` + "\n" + asJSON},
	}
	const want = "prod is valid. Next runs: 2026-03-26T01:00:00Z, 2026-03-27T01:00:00Z, 2026-03-28T01:00:00Z\n"
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			code, output := execute(t, tc.input, "validate", "-f", "-", "--from", "2026-03-26")
			if code != exitYes || output != want {
				t.Errorf("got %v and %q, want %v and %q", code, output, exitYes, want)
			}
		})
	}
}

func TestValidateNamesEachMistake(t *testing.T) {
	tests := []struct{ name, input, want string }{
		{name: "unknown field", input: scanWith("namespaces:", "namespace:"), want: `unknown field "spec.target.namespace"`},
		{name: "wrong type", input: scanWith("[prod]", "prod"), want: "spec.target.namespaces must be of type array"},
		{name: "unknown format", input: scanWith("cyclonedx-json", "xml"), want: "spec.scanFormat should be one of"},
		{name: "impossible date", input: scanWith("0 2 * * *", "0 0 30 2 *"), want: "spec.schedule.cron is"},
		{name: "unknown kind", input: scanWith("[prod]", "[prod]\n    kinds: [A]"), want: "that kind is not known"},
		{name: "wrong version", input: scanWith("v1alpha1", "v1"), want: "use kusari.dev/v1alpha1"},
		{name: "control character", input: scanWith("name: prod", `name: "\e[2J"`), want: `\x1b[2J`},
		{name: "duplicate key", input: scanWith("spec:", "spec: {}\nspec:"), want: `"spec" already set`},
		{name: "tab indentation", input: scanWith("  target", "\ttarget"), want: "line 5"},
		{name: "invalid label", input: scanWith("name: prod", "name: prod, labels: {a b: c}"), want: "metadata.labels"},
		{name: "truncated JSON", input: `{"kind":"Secret"} {"bad"`, want: "document 2: unexpected EOF"},
		{name: "no scan", input: "# nothing", want: "holds no NamespaceScan"},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			code, output := execute(t, tc.input, "validate", "-f", "-")
			if code != exitNo || !strings.Contains(output, tc.want) {
				t.Errorf("got %v and %q, want %v and %q", code, output, exitNo, tc.want)
			}
			if strings.Contains(output, "\x1b") {
				t.Errorf("the output has an unescaped control character: %q", output)
			}
		})
	}
}
