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

// ExpectSBOM checks an SBOM against its format's published schema, in $SBOM_SCHEMA_DIR.
func ExpectSBOM(t *testing.T, format kusari.ScanFormat, data []byte) {
	t.Helper()
	t.Run("schema of "+string(format), func(t *testing.T) {
		dir := os.Getenv("SBOM_SCHEMA_DIR")
		if dir == "" {
			testenv.SkipOrFail(t, "set SBOM_SCHEMA_DIR to a directory with the published schemas")
		}
		Expect(t, filepath.Join(dir, map[kusari.ScanFormat]string{
			kusari.FormatCycloneDX: "bom-1.6.schema.json", kusari.FormatSPDX23: "spdx-2.3.schema.json", kusari.FormatSPDX3: "spdx-3.0.1.schema.json",
		}[format]), data)
	})
}

// Expect checks a document against a schema. Schemas that it refers to are read from beside it.
func Expect(t *testing.T, file string, data []byte) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(beside(filepath.Dir(file)))
	compiler.AssertFormat()
	// SPDX 3 has patterns with look-ahead, which Go's own engine lacks.
	compiler.UseRegexpEngine(func(text string) (jsonschema.Regexp, error) {
		compiled, err := regexp2.Compile(text, regexp2.ECMAScript)
		return pattern{compiled}, err
	})
	document := testenv.Must(jsonschema.UnmarshalJSON(bytes.NewReader(data)))(t)
	if err := testenv.Must(compiler.Compile(file))(t).Validate(document); err != nil {
		t.Errorf("%.3000s\nin %.500s", err.Error(), data)
	}
}

type beside string

func (dir beside) Load(url string) (any, error) {
	data, err := os.ReadFile(filepath.Join(string(dir), path.Base(url)))
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(data))
}

type pattern struct{ *regexp2.Regexp }

func (p pattern) MatchString(text string) bool {
	matched, _ := p.Regexp.MatchString(text) // it fails only on a timeout, and none is set
	return matched
}
