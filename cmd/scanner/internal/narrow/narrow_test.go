package narrow

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/anchore/syft/syft/pkg/cataloger/binary"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

var (
	threeParts = regexp.MustCompile(`(\]|\d|\)|\\d)\+?\\\.(\[[0-9-]+\]|\\d|\d)+\+?\\\.(\[0-9\]|\\d|\d)`)
	skipsFar   = regexp.MustCompile(`,([3-9]\d\d|\d{4,})\}`)
	unbounded  = regexp.MustCompile(`(^|[^\\])\.[*+]|\[\^[^]]*\][*+]|,(1\d*[1-9]\d*|[2-9])\d{3,}\}|,1[1-9]\d\d\}`)
)

// matchers returns the expression of each classifier's matcher by its class, and Syft's variables by name.
func matchers(t *testing.T) map[string]ast.Expr {
	source := layertest.Module(t, "github.com/anchore/syft") + "/syft/pkg/cataloger/binary/classifiers.go"
	found := map[string]ast.Expr{}
	var class string
	for node := range ast.Preorder(testenv.Must(parser.ParseFile(token.NewFileSet(), source, nil, 0))(t)) {
		switch node := node.(type) {
		case *ast.ValueSpec:
			found[node.Names[0].Name] = node.Values[0]
		case *ast.KeyValueExpr:
			if text, ok := node.Value.(*ast.BasicLit); ok && node.Key.(*ast.Ident).Name == "Class" {
				class = testenv.Must(strconv.Unquote(text.Value))(t)
			} else if node.Key.(*ast.Ident).Name == "EvidenceMatcher" {
				found[class] = node.Value
			}
		}
	}
	return found
}

func TestEveryPatternOfANarrowedProgramIsNearAVersion(t *testing.T) {
	all := matchers(t)
	for _, program := range programs {
		patterns := 0
		for _, classifier := range binary.DefaultClassifiers() {
			if !doublestar.MatchUnvalidated(classifier.FileGlob, "/bin/"+program) {
				continue
			}
			matcher := all[classifier.Class]
			if variable, ok := matcher.(*ast.Ident); ok {
				matcher = all[variable.Name]
			}
			for node := range ast.Preorder(matcher) {
				if call, ok := node.(*ast.SelectorExpr); ok && call.Sel.Name != "MatchAny" && call.Sel.Name != "FileContentsVersionMatcher" {
					t.Errorf("%s uses %s", classifier.Class, call.Sel.Name)
				} else if text, ok := node.(*ast.BasicLit); ok {
					if patterns++; !threeParts.MatchString(text.Value) || unbounded.MatchString(text.Value) || skipsFar.MatchString(text.Value) && !slices.Contains(farReaching, program) {
						t.Errorf("%s has the pattern %s", classifier.Class, text.Value)
					}
				}
			}
		}
		if patterns == 0 {
			t.Errorf("no classifier reads %s", program)
		}
	}
}

func TestAnExcerptHasWhatSurroundsEachVersion(t *testing.T) {
	const reach = nearReach
	for _, at := range []int{0, reach, chunk - 3, chunk - 2, chunk - 1, chunk, 2*chunk - 6} {
		file := make([]byte, 2*chunk)
		for i := range file {
			file[i] = "ab.c1.2 "[i%8]
		}
		copy(file[at:], "1.22.3")
		got := testenv.Must(excerpt(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))), reach))(t)
		if !bytes.Contains(got, file[max(at-1200, 0):min(at+1200, len(file))]) || len(got) > 3*reach {
			t.Errorf("at %d: got %d bytes", at, len(got))
		}
	}
}
