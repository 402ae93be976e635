package rootfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/anchore/syft/syft/file"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/glob"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

var globs = glob.NewSet("**/lib/db/{status,other}", "**/*.zip")

// filter wants few files, so that most are read by fetching their layer again.
type filter struct{}

func (filter) Wants(name string) bool { return globs.Match(name) }

func (filter) Examine(context.Context, *io.SectionReader) string { return "elf" }

func open(t *testing.T, tars ...[]byte) (*FS, error) {
	reader := &layer.Reader{Filter: filter{}, Limits: layer.Limits{Bytes: 1 << 24, Files: 10_000, Nesting: 3}, Log: log.New(io.Discard, "", 0)}
	var layers []*layer.Layer
	for _, data := range tars {
		id, _, _ := v1.SHA256(bytes.NewReader(data))
		l, err := reader.Read(t.Context(), layer.Source{DiffID: id, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }})
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() { testenv.Check(t, l.Close()) })
		layers = append(layers, l)
	}
	return New(t.Context(), layers, globs), nil
}

// stacked takes layers separated by " | ", and their entries by ", ".
func stacked(t *testing.T, layers string) *FS {
	var tars [][]byte
	for entries := range strings.SplitSeq(layers, " | ") {
		tars = append(tars, layertest.Tar(t, strings.Split(entries, ", ")...))
	}
	return testenv.Must(open(t, tars...))(t)
}

func describe(t *testing.T, files *FS, locations []file.Location) string {
	var lines []string
	for _, location := range locations {
		lines = append(lines, location.AccessPath+"="+string(testenv.Must(io.ReadAll(testenv.Must(files.FileContentsByLocation(location))(t)))(t)))
	}
	return strings.Join(lines, " ")
}

func TestLayersStackAsInAContainer(t *testing.T) {
	var manyLinks string
	for i := range 2 * maxAliases {
		manyLinks += fmt.Sprintf(", l%d -> data", i)
	}
	for name, c := range map[string]struct{ layers, pattern, want string }{
		"a higher file wins":                      {"d/a=1, d/b=2 | d/a=3", "/**", "/d/a=3 /d/b=2"},
		"so does a later one":                     {"a=1, a=2, b=1, b -> a, c -> a, c=3", "/**", "/a=2 /c=3"},
		"a whiteout removes a file or a tree":     {"a=1, d/b=2, e=3 | .wh.a=, .wh.d=", "/**", "/e=3"},
		"but not one of its own layer":            {"a=1, d/b=2 | a=4, .wh.a=, .wh.d=, d/c=5", "/**", "/a=4 /d/c=5"},
		"a removed directory comes back empty":    {"d/a=1 | .wh.d= | d/b=2", "/**", "/d/b=2"},
		"an opaque directory hides what is lower": {"d/a=1, d/e/b=2, f=3 | d/e/c=4, d/.wh..wh..opq=", "/**", "/d/e/c=4 /f=3"},
		"so does an opaque root":                  {"a=1 | .wh..wh..opq=, b=2", "/**", "/b=2"},
		"a file replaces a directory":             {"d/a=1, e=2 | d=3, e/b=4", "/**", "/d=3 /e/b=4"},
		"a link leads into a higher layer":        {"l -> d/a, d/a=1 | d/a=2", "/l", "/l=2"},
		"an entry goes through its layer's link":  {"usr/lib/, lib -> usr/lib, lib/a=1", "/**", "/usr/lib/a=1"},
		"dots follow the real directory":          {"usr/lib/l -> ../a, usr/a=1, a=2, lib -> usr/lib", "/lib/l", "/lib/l=1"},
		"a hard link outlives its target":         {"a=1, b => a | .wh.a=", "/**", "/b=1"},
		"and may lead to a lower layer":           {"a=1 | b => a | a=2", "/**", "/a=2 /b=1"},
		"or be replaced in its own":               {"a=1, b => a, a=2, c=3, d => c, c -> b", "/[abd]", "/a=2 /b=1 /d=3"},
		"a directory may have many links":         {"data/status=1, z/lib/db -> /data" + manyLinks, "**/lib/db/{status,other}", "/z/lib/db/status=1"},
		"a name cannot climb out":                 {"../../a=1, /b=2, l -> ../../.., l/c=3", "/*", "/a=1 /b=2 /c=3"},
		"nor can a link":                          {"l -> /etc/passwd, m -> ../../../etc/passwd", "/**", ""},
		"a loop of links leads nowhere":           {"a -> b, b -> a, d/up -> .., d/f=1", "/**", "/d/f=1"},
		"a known pattern":                         {"x/lib/db/status=1, status=2, x/lib/db/other=3", "**/lib/db/{status,other}", "/x/lib/db/other=3 /x/lib/db/status=1"},
		"one that matches only through a link":    {"data/status=1, lib/db -> ../data", "**/lib/db/{status,other}", "/lib/db/status=1"},
		"an unknown one that does":                {"data/status=1, lib/db -> ../data", "**/db/stat*", "/lib/db/status=1"},
		"a file is found once, by its own name":   {"b.zip=1, a.zip -> b.zip, c=2, d.zip -> c, e.zip/", "**/*.zip", "/b.zip=1 /d.zip=2"},
	} {
		files := stacked(t, c.layers)
		if got := describe(t, files, testenv.Must(files.FilesByGlob(c.pattern))(t)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyExecutablesThatShowAreListedWithTheirLayers(t *testing.T) {
	files := stacked(t, "a=\x7fELF1, b=\x7fELF2, c=\x7fELF3, d => a | .wh.b=, c=text, e => a")
	found := testenv.Must(files.FilesByMIMEType("elf"))(t)
	if got := describe(t, files, found); got != "/a=\x7fELF1 /d=\x7fELF1 /e=\x7fELF1" || found[0].FileSystemID != files.ids[0] || found[2].FileSystemID != files.ids[1] {
		t.Errorf("got %q in %v", got, found)
	}
}

func TestAFileThatCannotBeFetchedAgainFailsTheScan(t *testing.T) {
	files := stacked(t, "a=1")
	files.layers[0].Open = func() (io.ReadCloser, error) { return nil, os.ErrPermission }
	if _, _ = files.FileContentsByLocation(file.NewLocation("/a")); !errors.Is(files.Err(), os.ErrPermission) {
		t.Errorf("got %v", files.Err())
	}
}

// FuzzLayers holds that whatever is accepted as a layer lists only clean paths that can be read, and
// leaves nothing on disk.
func FuzzLayers(f *testing.F) {
	f.Add(layertest.Tar(f, "usr/lib/", "lib -> usr/lib", "lib/db/status=1", "a=\x7fELF", "b => a"), layertest.Tar(f, "usr/.wh..wh..opq=", ".wh.a=", "c => b"))
	f.Add(layertest.Tar(f, "../a=1", "l -> ../..", "l/x.zip=PK\x05\x06"+strings.Repeat("\x00", 18)), layertest.Tar(f, "l/", "a -> a", "a/b=2", "h => h"))
	f.Add([]byte("\x1f\x8b\x08"), []byte("\x28\xb5\x2f\xfd"))
	dir := f.TempDir()
	f.Setenv("TMPDIR", dir)
	f.Fuzz(func(t *testing.T, lower, upper []byte) {
		files, err := open(t, lower, upper)
		if left := testenv.Must(os.ReadDir(dir))(t); len(left) > 0 {
			t.Fatalf("it left %v", left)
		} else if err != nil {
			return
		}
		for location := range files.AllLocations(t.Context()) {
			if at := location.RealPath; at != path.Clean("/"+at) {
				t.Errorf("it lists %q", at)
			}
			testenv.Must(files.FileMetadataByLocation(location))(t)
		}
		for _, location := range append(testenv.Must(files.FilesByGlob("/**", "**/*.zip"))(t), testenv.Must(files.FilesByMIMEType("elf"))(t)...) {
			if content, err := files.FileContentsByLocation(location); err == nil {
				testenv.Must(io.Copy(io.Discard, content))(t)
			} else if !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: %v", location, err)
			}
		}
	})
}
