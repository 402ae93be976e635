// Package layertest makes layers for tests, and finds the files that come with a dependency.
package layertest

import (
	"archive/tar"
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Tar returns a plain layer. An entry is "dir/", "file=content", "symlink -> target" or "hardlink => target".
func Tar(t testing.TB, entries ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		header := tar.Header{Name: name, Mode: 0o644, Typeflag: tar.TypeReg, Size: int64(len(content))}
		if link, target, ok := strings.Cut(name, " -> "); ok {
			header = tar.Header{Name: link, Typeflag: tar.TypeSymlink, Linkname: target}
		} else if target, ok := strings.CutPrefix(content, "> "); ok {
			header, content = tar.Header{Name: strings.TrimSpace(name), Typeflag: tar.TypeLink, Linkname: target}, ""
		} else if strings.HasSuffix(name, "/") {
			header.Typeflag = tar.TypeDir
		}
		testenv.Check(t, archive.WriteHeader(&header))
		testenv.Must(archive.Write([]byte(content)))(t)
	}
	testenv.Check(t, archive.Close())
	return out.Bytes()
}

// Module returns the directory of a module that this one requires.
func Module(t testing.TB, path string) string {
	t.Helper()
	return strings.TrimSpace(string(testenv.Must(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", path).Output())(t)))
}
