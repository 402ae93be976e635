package composer

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

var definitionKindLine = regexp.MustCompile(`(?m)^kind: *CompositionDefinition\s*$`)

// example is a CompositionDefinition from another project's checkout.
type example struct {
	file string
	spec map[string]any
}

func readExamples(t *testing.T, checkout fs.FS) (examples []example) {
	testenv.Check(t, fs.WalkDir(checkout, ".", func(file string, _ fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{".yaml", ".yml"}, path.Ext(file)) {
			examples = append(examples, parseExamples(t, file, testenv.Must(fs.ReadFile(checkout, file))(t))...)
		}
		return err
	}))
	return examples
}

func parseExamples(t *testing.T, file string, data []byte) (examples []example) {
	// Other files may be templates, which are not valid YAML.
	if !definitionKindLine.Match(data) {
		return nil
	}
	for _, object := range testenv.Must(harness.Decode(data))(t) {
		if object.GetKind() == "CompositionDefinition" {
			spec, _ := object.Object["spec"].(map[string]any)
			examples = append(examples, example{file: file, spec: spec})
		}
	}
	return examples
}

// applyExample returns the message with which the composer refuses the example, or "" if it goes on to
// download the chart. The chart's URL is replaced, so that the download stays on loopback.
func (f *fixture) applyExample(name string, e example) (refusal string) {
	testenv.Check(f.T, unstructured.SetNestedField(e.spec, server.URL+"/absent", "chart", "url"))
	definition := harness.Named("core.krateo.io/v1alpha1", "CompositionDefinition", f.namespace, name)
	testenv.Check(f.T, unstructured.SetNestedMap(definition.Object, e.spec, "spec"))
	f.Add(f.T, definition)
	f.expectEqual("stored spec of "+e.file, e.spec, definition.Object["spec"])

	testenv.Eventually(f.T, func() error {
		if f.Has(f.T, definition, "Ready", "InvalidSpec", "Not supported: spec.") != nil {
			return f.Has(f.T, definition, "Ready", "ChartUnavailable", "")
		}
		conditions, _, _ := unstructured.NestedSlice(definition.Object, "status", "conditions")
		refusal = fmt.Sprint(conditions[0].(map[string]any)["message"])
		return nil
	})
	return refusal
}

func TestKrateosExamplesAreAcceptedWholeOrRefusedByName(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("KRATEO_CORE_PROVIDER_DIR")
	if dir == "" {
		t.Skip("KRATEO_CORE_PROVIDER_DIR does not name a checkout of Krateo's core-provider")
	}
	examples := readExamples(t, os.DirFS(dir))
	if len(examples) == 0 {
		t.Fatalf("%s has no CompositionDefinition", dir)
	}

	f := newFixture(t)
	refused := 0
	for i, e := range examples {
		refusal := f.applyExample(fmt.Sprint("example-", i), e)
		if refusal != "" {
			refused++
			t.Logf("%s: %s", e.file, refusal)
		}
	}
	t.Logf("%d definitions: %d accepted, %d refused by name", len(examples), len(examples)-refused, refused)
}
