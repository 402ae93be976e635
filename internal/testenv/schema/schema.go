// Package schema checks documents against JSON schemas on disk. It fetches nothing.
package schema

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

var sbomSchemaFiles = map[kusari.ScanFormat]string{
	kusari.FormatCycloneDX: "bom-1.6.schema.json",
	kusari.FormatSPDX23:    "spdx-2.3.schema.json",
	kusari.FormatSPDX3:     "spdx-3.0.1.schema.json",
}

// ExpectSBOM checks an SBOM against its format's published schema, in $SBOM_SCHEMA_DIR.
func ExpectSBOM(t *testing.T, format kusari.ScanFormat, data []byte) {
	t.Helper()
	t.Run("schema of "+string(format), func(t *testing.T) {
		dir := os.Getenv("SBOM_SCHEMA_DIR")
		if dir == "" {
			testenv.SkipOrFail(t, "set SBOM_SCHEMA_DIR to a directory with the published schemas")
		}
		Expect(t, filepath.Join(dir, sbomSchemaFiles[format]), data)
	})
}

// Expect checks a document against a schema. Referenced schemas are read from the same directory.
func Expect(t *testing.T, file string, data []byte) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(dirLoader(filepath.Dir(file)))
	compiler.AssertFormat()
	// SPDX 3 has patterns with look-ahead, which Go's own engine lacks.
	compiler.UseRegexpEngine(func(text string) (jsonschema.Regexp, error) {
		compiled, err := regexp2.Compile(text, regexp2.ECMAScript)
		return ecmaPattern{compiled}, err
	})

	document := testenv.Must(jsonschema.UnmarshalJSON(bytes.NewReader(data)))(t)
	if err := testenv.Must(compiler.Compile(file))(t).Validate(document); err != nil {
		t.Errorf("%.3000s\nin %.500s", err.Error(), data)
	}
}

// dirLoader resolves a schema's URL to the file of the same base name in a directory.
type dirLoader string

func (dir dirLoader) Load(url string) (any, error) {
	data, err := os.ReadFile(filepath.Join(string(dir), path.Base(url)))
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(data))
}

type ecmaPattern struct{ *regexp2.Regexp }

func (p ecmaPattern) MatchString(text string) bool {
	matched, _ := p.Regexp.MatchString(text) // Matching fails only on a timeout, and none is set.
	return matched
}
