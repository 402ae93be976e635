// Package layertest builds layers for tests, and locates the test data of dependencies.
package layertest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// Tar returns an uncompressed layer. An entry is "dir/", "file=content", "symlink -> target" or "hardlink => target".
func Tar(t testing.TB, entries ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, entry := range entries {
		header, content := parseEntry(entry)
		testenv.Check(t, archive.WriteHeader(header))
		testenv.Must(archive.Write([]byte(content)))(t)
	}
	testenv.Check(t, archive.Close())
	return out.Bytes()
}

func parseEntry(entry string) (header *tar.Header, content string) {
	name, content, _ := strings.Cut(entry, "=")
	if link, target, ok := strings.Cut(name, " -> "); ok {
		return &tar.Header{Name: link, Typeflag: tar.TypeSymlink, Linkname: target}, ""
	}
	// The "=" of a hard link's "=>" has already been cut.
	if target, ok := strings.CutPrefix(content, "> "); ok {
		return &tar.Header{Name: strings.TrimSpace(name), Typeflag: tar.TypeLink, Linkname: target}, ""
	}
	if strings.HasSuffix(name, "/") {
		return &tar.Header{Name: name, Mode: 0o644, Typeflag: tar.TypeDir}, ""
	}
	return &tar.Header{Name: name, Mode: 0o644, Typeflag: tar.TypeReg, Size: int64(len(content))}, content
}

// Zip returns an archive whose entries use one compression method. An entry is "dir/" or "file=content".
func Zip(t testing.TB, method uint16, entries ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		file := testenv.Must(archive.CreateHeader(&zip.FileHeader{Name: name, Method: method}))(t)
		testenv.Must(file.Write([]byte(content)))(t)
	}
	testenv.Check(t, archive.Close())
	return out.Bytes()
}

// ModuleDir returns the source directory of a Go module that this module requires.
func ModuleDir(t testing.TB, module string) string {
	t.Helper()
	output := testenv.Must(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output())(t)
	return strings.TrimSpace(string(output))
}
