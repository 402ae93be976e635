package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// GarageSampleFile is a file of garage-operator's config/samples.
type GarageSampleFile struct {
	// Name is the file's name without its directory.
	Name string
	text string
}

// GarageSampleFiles reads the files that have objects of the group garage.rajsingh.info. It skips the test unless
// GARAGE_OPERATOR_DIR names a checkout.
func GarageSampleFiles(t *testing.T) (files []GarageSampleFile) {
	t.Helper()
	checkout := os.Getenv("GARAGE_OPERATOR_DIR")
	if checkout == "" {
		t.Skip("GARAGE_OPERATOR_DIR does not name a checkout of garage-operator")
	}

	dir := filepath.Join(checkout, "config", "samples")
	paths := slices.Concat(
		testenv.Must(filepath.Glob(dir+"/garage*.yaml"))(t),
		testenv.Must(filepath.Glob(dir+"/cosi/garage*.yaml"))(t),
	)
	if len(paths) == 0 {
		t.Fatalf("%s has no samples", dir)
	}
	for _, path := range paths {
		files = append(files, GarageSampleFile{Name: filepath.Base(path), text: string(testenv.Must(os.ReadFile(path))(t))})
	}
	return files
}

// With returns the file with another value for each YAML key that matches a regular expression.
func (f GarageSampleFile) With(key, value string) GarageSampleFile {
	return f.Replace(`(?m)^([ -]*`+key+`): .*$`, "$1: "+value)
}

// Replace returns the file with each match of a regular expression replaced.
func (f GarageSampleFile) Replace(pattern, replacement string) GarageSampleFile {
	f.text = regexp.MustCompile(pattern).ReplaceAllString(f.text, replacement)
	return f
}

// Objects returns the file's objects, all moved to one namespace.
func (f GarageSampleFile) Objects(t *testing.T, namespace string) []*unstructured.Unstructured {
	t.Helper()
	objects := testenv.Must(Decode([]byte(f.With("namespace", namespace).text)))(t)
	for _, object := range objects {
		object.SetNamespace(namespace)
	}
	return objects
}
