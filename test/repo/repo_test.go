// Package repo checks the checkout itself: generated files, imports and the chart.
package repo

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const module = "github.com/stocktake-k8s/stocktake"

func inRoot(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir, command.Env, command.Stderr = testenv.Root(), append(os.Environ(), env...), &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v: %s", program, args, err, stderr.Bytes())
	}
	return string(out)
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	testenv.NeedTool(t, "controller-gen")
	dir := t.TempDir()
	inRoot(t, nil, "hack/generate.sh", dir)
	compared := 0
	testenv.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		compared++
		committed, _ := os.ReadFile(filepath.Join(testenv.Root(), name))
		if !bytes.Equal(committed, testenv.Must(os.ReadFile(filepath.Join(dir, name)))(t)) {
			t.Errorf("%s is out of date. Run: make generate", name)
		}
		return nil
	}))
	if compared == 0 {
		t.Error("nothing was generated")
	}
}

// With GOWORK=off this also shows that the root module stands alone.
func TestImportBoundaries(t *testing.T) {
	for _, c := range []struct{ packages, field, allowed, forbidden string }{
		{packages: "./pkg/api/...", field: "Imports", allowed: `^(k8s\.io/apimachinery/|` + module + `/pkg/api/|[^.]*$)`},
		{packages: "./pkg/messages", field: "Imports", allowed: `^[^.]*$`},
		{packages: "./services/...", field: "Deps", forbidden: `anchore/(syft|stereoscope)|nats-server|testenv`},
		{packages: "./cmd/kubectl-sbom", field: "Deps", forbidden: `anchore/(syft|stereoscope)|nats-server|sqlite`},
		{packages: "./cmd/scanner", field: "Deps", forbidden: `nats-io|controller-runtime`},
		{packages: "./cmd/natsinit", field: "Deps", forbidden: `nats-io/nats|controller-runtime|anchore`},
		{packages: "./cmd/transfer", field: "Deps", forbidden: `nats-io|controller-runtime|anchore/(syft|stereoscope)`},
	} {
		listed := inRoot(t, []string{"GOWORK=off"}, "go", "list", "-f", `{{join .`+c.field+` "\n"}}`, c.packages)
		for imported := range strings.FieldsSeq(listed) {
			if !regexp.MustCompile(c.allowed).MatchString(imported) || c.forbidden != "" && regexp.MustCompile(c.forbidden).MatchString(imported) {
				t.Errorf("%s imports %s", c.packages, imported)
			}
		}
	}
}
