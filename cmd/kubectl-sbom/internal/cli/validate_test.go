package cli

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const valid = `apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata: {name: prod}
spec:
  target:
    namespaces: [prod]
  schedule: {cron: "0 2 * * *", timeZone: Europe/Berlin}
  scanFormat: cyclonedx-json
  output: {type: pvc, pvc: {claimName: sboms}}
`

func execute(t *testing.T, input string, args ...string) (code int, said string) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	var out bytes.Buffer
	code = Execute(t.Context(), append([]string{"kubectl-sbom"}, args...), strings.NewReader(input), &out, &out)
	return code, out.String()
}

func TestValidateReadsFilesAsPeopleSaveThem(t *testing.T) {
	asJSON := string(testenv.Must(yaml.YAMLToJSON([]byte(valid)))(t))
	for name, text := range map[string]string{
		"clean": valid, "CRLF": strings.ReplaceAll(valid, "\n", "\r\n"), "CR": strings.ReplaceAll(valid, "\n", "\r"), "a byte order mark": "\uFEFF" + valid,
		"UTF-16":            testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(valid))(t),
		"several documents": "---\n# nothing\n---\napiVersion: v1\nkind: Secret\n--- # next\n" + valid + "---\n", "a blank field": valid + "  job:\n",
		"a merge": strings.Replace(valid, "    namespaces:", "    <<: {namespaces: [a]}\n    namespaces:", 1), "JSON and a comment": "---\n" + asJSON + "\n# end\n",
		"JSON": "\uFEFF" + asJSON, "a JSON array": "[" + asJSON + "]", "a List": `{"kind":"List","items":[` + asJSON + "]}", "JSON lines": `{"kind":"Secret"}` + "\n" + asJSON,
	} {
		code, said := execute(t, text, "validate", "-f", "-", "--from", "2026-03-26")
		if want := "prod is valid. Next runs: 2026-03-26T01:00:00Z, 2026-03-27T01:00:00Z, 2026-03-28T01:00:00Z\n"; code != 0 || said != want {
			t.Errorf("%s: %d, %s", name, code, said)
		}
	}
}

func TestValidateNamesEachMistake(t *testing.T) {
	for change, want := range map[[2]string]string{
		{"namespaces:", "namespace:"}:                  `unknown field "spec.target.namespace"`,
		{"[prod]", "prod"}:                             "spec.target.namespaces must be of type array",
		{"cyclonedx-json", "xml"}:                      "spec.scanFormat should be one of",
		{"0 2 * * *", "0 0 30 2 *"}:                    "spec.schedule.cron is",
		{"[prod]", "[prod]\n    kinds: [A]"}:           "that kind is not known",
		{"v1alpha1", "v1"}:                             "use kusari.dev/v1alpha1",
		{"name: prod", "name: \"\\e[2J\""}:             `\x1b[2J`,
		{"spec:", "spec: {}\nspec:"}:                   `"spec" already set`,
		{"  target", "\ttarget"}:                       "line 5",
		{"name: prod", "name: prod, labels: {a b: c}"}: "metadata.labels",
		{valid, `{"kind":"Secret"} {"bad"`}:            "document 2: unexpected EOF",
		{valid, "# nothing"}:                           "holds no NamespaceScan",
	} {
		if code, said := execute(t, strings.Replace(valid, change[0], change[1], 1), "validate", "-f", "-"); code != 1 || !strings.Contains(said, want) || strings.Contains(said, "\x1b") {
			t.Errorf("%q: %d, %s", change, code, said)
		}
	}
}

func TestCommandsThatNeedNoCluster(t *testing.T) {
	for args, want := range map[string]struct {
		code int
		part string
	}{
		"crd": {0, "name: scangrants.stocktake.dev"}, "completion bash": {0, "__start_kubectl-sbom"}, "__complete status -o y": {0, "yaml"}, "find --help": {0, "kubectl sbom find"},
		"validate -f absent": {2, "no such file"}, "find": {2, "give a package"}, "find a --version ^1": {2, "cannot be read"}, "status -o xml": {2, "json, yaml, wide"},
		"status": {2, "no cluster is configured"}, "fnid": {2, "unknown command"},
	} {
		if code, said := execute(t, "", strings.Fields(args)...); code != want.code || !strings.Contains(said, want.part) {
			t.Errorf("%s: %d, %.300s", args, code, said)
		}
	}
}
