package binaryscan

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"regexp"
	"strconv"
	"testing"

	"github.com/anchore/syft/syft/pkg/cataloger/binary"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// These match the source text of Syft's regular expressions.
var (
	// requiresThreeNumbers matches a pattern for a number such as 1.2.3. Example: `[0-9]+\.[0-9]+\.[0-9]+`.
	requiresThreeNumbers = regexp.MustCompile(`(\]|\d|\)|\\d)\+?\\\.(\[[0-9-]+\]|\\d|\d)+\+?\\\.(\[0-9\]|\\d|\d)`)
	// needsWideMargin matches a repetition of 300 or more. Example: `.{0,500}`.
	needsWideMargin = regexp.MustCompile(`,([3-9]\d\d|\d{4,})\}`)
	// exceedsWideMargin matches an unbounded repetition, or one well over 1,000. Examples: `.*`, `.{0,2000}`.
	exceedsWideMargin = regexp.MustCompile(`(^|[^\\])\.[*+]|\[\^[^]]*\][*+]|,(1\d*[1-9]\d*|[2-9])\d{3,}\}|,1[1-9]\d\d\}`)
)

// syftMatchers holds expressions from Syft's source: each classifier's matcher by its class, and each variable's
// value by its name.
type syftMatchers map[string]ast.Expr

func parseSyftMatchers(t *testing.T) syftMatchers {
	source := layertest.ModuleDir(t, "github.com/anchore/syft") + "/syft/pkg/cataloger/binary/classifiers.go"
	parsed := testenv.Must(parser.ParseFile(token.NewFileSet(), source, nil, 0))(t)

	matchers := syftMatchers{}
	var class string
	for node := range ast.Preorder(parsed) {
		switch node := node.(type) {
		case *ast.ValueSpec:
			matchers[node.Names[0].Name] = node.Values[0]
		case *ast.KeyValueExpr:
			switch node.Key.(*ast.Ident).Name {
			case "Class":
				if literal, ok := node.Value.(*ast.BasicLit); ok {
					class = testenv.Must(strconv.Unquote(literal.Value))(t)
				}
			case "EvidenceMatcher":
				matchers[class] = node.Value
			}
		}
	}
	return matchers
}

// patterns returns a classifier's regular expressions. It fails the test if the classifier uses any other evidence.
func (m syftMatchers) patterns(t *testing.T, class string) []string {
	matcher := m[class]
	if variable, ok := matcher.(*ast.Ident); ok {
		matcher = m[variable.Name]
	}

	var patterns []string
	for node := range ast.Preorder(matcher) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			if name := node.Sel.Name; name != "MatchAny" && name != "FileContentsVersionMatcher" {
				t.Errorf("the classifier %s uses %s", class, name)
			}
		case *ast.BasicLit:
			patterns = append(patterns, node.Value)
		}
	}
	return patterns
}

func fitsInExcerpt(pattern string, margin int) bool {
	if !requiresThreeNumbers.MatchString(pattern) || exceedsWideMargin.MatchString(pattern) {
		return false
	}
	return margin == wideMargin || !needsWideMargin.MatchString(pattern)
}

func TestEverySyftPatternOfAnExcerptedProgramFitsInTheExcerpt(t *testing.T) {
	matchers := parseSyftMatchers(t)
	classifiers := binary.DefaultClassifiers()
	for _, program := range excerptedPrograms {
		var patterns []string
		for _, classifier := range classifiers {
			if doublestar.MatchUnvalidated(classifier.FileGlob, "/bin/"+program) {
				patterns = append(patterns, matchers.patterns(t, classifier.Class)...)
			}
		}

		if len(patterns) == 0 {
			t.Errorf("no classifier reads %s", program)
		}
		for _, pattern := range patterns {
			if !fitsInExcerpt(pattern, marginFor(program)) {
				t.Errorf("%s has the pattern %s, which an excerpt could miss", program, pattern)
			}
		}
	}
}

func TestExcerptKeepsOnlyTheBytesAroundAVersion(t *testing.T) {
	// filler has dots and digits, but no version. wantAround is 300 characters of four bytes.
	const filler, wantAround = "ab.c1.2 ", 1200
	offsets := []int{0, defaultMargin, chunkSize - 3, chunkSize - 2, chunkSize - 1, chunkSize, 2*chunkSize - 6}
	for _, offset := range offsets {
		file := bytes.Repeat([]byte(filler), 2*chunkSize/len(filler))
		copy(file[offset:], "1.22.3")

		content := io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))
		got := testenv.Must(excerpt(content, defaultMargin))(t)

		want := file[max(offset-wantAround, 0):min(offset+wantAround, len(file))]
		if !bytes.Contains(got, want) {
			t.Errorf("version at %d: the excerpt lacks the bytes around it", offset)
		}
		if len(got) > 3*defaultMargin {
			t.Errorf("version at %d: the excerpt has %d bytes", offset, len(got))
		}
	}
}
