// Package repo checks the checkout itself: generated files, imports, the docs and the chart.
package repo

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func inRoot(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir = testenv.Root()
	command.Env = append(os.Environ(), env...)
	command.Stderr = &stderr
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
