package license

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// The linker checks only the names of linked functions. If this fails after an upgrade, change syft.go to match.
func TestSyftDeclaresWhatIsLinked(t *testing.T) {
	want := map[string]string{
		"NewScanner":               "func(c *ScannerConfig) (Scanner, error)",
		"SetContextLicenseScanner": "func(ctx context.Context, s Scanner) context.Context",
		"ScannerConfig":            "struct{CoverageThreshold float64; Scanner func([]byte) licensecheck.Coverage}",
		"Scanner":                  "interface{FindEvidence(context.Context, io.Reader) ([]Evidence, []byte, error)}",
	}

	got := map[string]string{}
	note := func(name *ast.Ident, declared ast.Expr) {
		if want[name.Name] != "" {
			got[name.Name] = types.ExprString(declared)
		}
	}
	pattern := layertest.ModuleDir(t, "github.com/anchore/syft") + "/internal/licenses/*.go"
	for _, path := range testenv.Must(filepath.Glob(pattern))(t) {
		for node := range ast.Preorder(testenv.Must(parser.ParseFile(token.NewFileSet(), path, nil, 0))(t)) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				note(node.Name, node.Type)
			case *ast.TypeSpec:
				note(node.Name, node.Type)
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Syft's internal/licenses (-want +got):\n%s", diff)
	}
}

func TestSyftUsesTheMatcherAndItsCoverage(t *testing.T) {
	// The URL is less than half of the words.
	const text = "http://www.apache.org/licenses/LICENSE-2.0 is where this text sends those who want to read all the terms"
	for coverage, want := range map[float64]string{10: "Apache-2.0", 90: ""} {
		var matcher Matcher
		ctx := testenv.Must(matcher.IntoContext(t.Context(), coverage))(t)
		content := file.NewLocationReadCloser(file.NewLocation("LICENSE"), io.NopCloser(strings.NewReader(text)))

		licenses := pkg.NewLicensesFromReadCloserWithContext(ctx, content)
		if len(licenses) != 1 || licenses[0].SPDXExpression != want || len(matcher.results) != 1 {
			t.Errorf("with a coverage of %v, got %+v from %d matched texts", coverage, licenses, len(matcher.results))
		}
	}
}
