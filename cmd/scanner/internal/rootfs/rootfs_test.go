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
	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/glob"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const elfMIMEType = "elf"

var indexedGlobs = glob.NewSet("**/lib/db/{status,other}", "**/*.zip")

// testFilter wants few files, so that the tests read most files by fetching their layer again.
type testFilter struct{}

func (testFilter) Wants(filePath string) bool { return indexedGlobs.Match(filePath) }

func (testFilter) InspectExecutable(context.Context, *io.SectionReader) string { return elfMIMEType }

// fromTars merges layers, given from the lowest to the highest.
func fromTars(t *testing.T, tars ...[]byte) (*FS, error) {
	reader := &layer.Reader{
		Filter: testFilter{},
		Limits: layer.Limits{Bytes: 1 << 24, Files: 10_000, Nesting: 3},
		Log:    log.New(io.Discard, "", 0),
	}

	var layers []*layer.Layer
	for _, data := range tars {
		diffID, _, _ := v1.SHA256(bytes.NewReader(data))
		l, err := reader.Read(t.Context(), layer.Source{
			DiffID: diffID,
			Open:   func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
		})
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() { testenv.Check(t, l.Close()) })
		layers = append(layers, l)
	}
	return New(t.Context(), layers, indexedGlobs), nil
}

// fromEntries is like fromTars for layers in the notation of layertest.Tar.
func fromEntries(t *testing.T, layers ...[]string) *FS {
	var tars [][]byte
	for _, entries := range layers {
		tars = append(tars, layertest.Tar(t, entries...))
	}
	return testenv.Must(fromTars(t, tars...))(t)
}

type foundFile struct{ Path, Content string }

func readAll(t *testing.T, root *FS, locations []file.Location) []foundFile {
	var found []foundFile
	for _, location := range locations {
		reader := testenv.Must(root.FileContentsByLocation(location))(t)
		content := testenv.Must(io.ReadAll(reader))(t)
		found = append(found, foundFile{Path: location.AccessPath, Content: string(content)})
	}
	return found
}

func TestLayersMergeAsInAContainer(t *testing.T) {
	var manyLinks []string
	for i := range 2 * maxAccessPaths {
		manyLinks = append(manyLinks, fmt.Sprintf("l%d -> data", i))
	}
	tests := []struct {
		name    string
		layers  [][]string
		pattern string
		want    []foundFile
	}{
		{
			name:    "a higher file wins",
			layers:  [][]string{{"d/a=1", "d/b=2"}, {"d/a=3"}},
			pattern: "/**",
			want:    []foundFile{{Path: "/d/a", Content: "3"}, {Path: "/d/b", Content: "2"}},
		},
		{
			name:    "a later entry of one layer wins",
			layers:  [][]string{{"a=1", "a=2", "b=1", "b -> a", "c -> a", "c=3"}},
			pattern: "/**",
			want:    []foundFile{{Path: "/a", Content: "2"}, {Path: "/c", Content: "3"}},
		},
		{
			name:    "a whiteout removes a file or a tree",
			layers:  [][]string{{"a=1", "d/b=2", "e=3"}, {".wh.a=", ".wh.d="}},
			pattern: "/**",
			want:    []foundFile{{Path: "/e", Content: "3"}},
		},
		{
			name:    "a whiteout leaves its own layer alone",
			layers:  [][]string{{"a=1", "d/b=2"}, {"a=4", ".wh.a=", ".wh.d=", "d/c=5"}},
			pattern: "/**",
			want:    []foundFile{{Path: "/a", Content: "4"}, {Path: "/d/c", Content: "5"}},
		},
		{
			name:    "a recreated directory starts empty",
			layers:  [][]string{{"d/a=1"}, {".wh.d="}, {"d/b=2"}},
			pattern: "/**",
			want:    []foundFile{{Path: "/d/b", Content: "2"}},
		},
		{
			name:    "an opaque directory hides lower layers",
			layers:  [][]string{{"d/a=1", "d/e/b=2", "f=3"}, {"d/e/c=4", "d/.wh..wh..opq="}},
			pattern: "/**",
			want:    []foundFile{{Path: "/d/e/c", Content: "4"}, {Path: "/f", Content: "3"}},
		},
		{
			name:    "an opaque root hides lower layers",
			layers:  [][]string{{"a=1"}, {".wh..wh..opq=", "b=2"}},
			pattern: "/**",
			want:    []foundFile{{Path: "/b", Content: "2"}},
		},
		{
			name:    "a file replaces a directory",
			layers:  [][]string{{"d/a=1", "e=2"}, {"d=3", "e/b=4"}},
			pattern: "/**",
			want:    []foundFile{{Path: "/d", Content: "3"}, {Path: "/e/b", Content: "4"}},
		},
		{
			name:    "a link leads into a higher layer",
			layers:  [][]string{{"l -> d/a", "d/a=1"}, {"d/a=2"}},
			pattern: "/l",
			want:    []foundFile{{Path: "/l", Content: "2"}},
		},
		{
			name:    "an entry's path follows a link in its layer",
			layers:  [][]string{{"usr/lib/", "lib -> usr/lib", "lib/a=1"}},
			pattern: "/**",
			want:    []foundFile{{Path: "/usr/lib/a", Content: "1"}},
		},
		{
			name:    "a relative link starts from its real directory",
			layers:  [][]string{{"usr/lib/l -> ../a", "usr/a=1", "a=2", "lib -> usr/lib"}},
			pattern: "/lib/l",
			want:    []foundFile{{Path: "/lib/l", Content: "1"}},
		},
		{
			name:    "a hard link outlives its target",
			layers:  [][]string{{"a=1", "b => a"}, {".wh.a="}},
			pattern: "/**",
			want:    []foundFile{{Path: "/b", Content: "1"}},
		},
		{
			name:    "a hard link can point into a lower layer",
			layers:  [][]string{{"a=1"}, {"b => a"}, {"a=2"}},
			pattern: "/**",
			want:    []foundFile{{Path: "/a", Content: "2"}, {Path: "/b", Content: "1"}},
		},
		{
			name:    "a hard link keeps its content when its target is replaced",
			layers:  [][]string{{"a=1", "b => a", "a=2", "c=3", "d => c", "c -> b"}},
			pattern: "/[abd]",
			want:    []foundFile{{Path: "/a", Content: "2"}, {Path: "/b", Content: "1"}, {Path: "/d", Content: "3"}},
		},
		{
			name:    "a directory may have many links",
			layers:  [][]string{append([]string{"data/status=1", "z/lib/db -> /data"}, manyLinks...)},
			pattern: "**/lib/db/{status,other}",
			want:    []foundFile{{Path: "/z/lib/db/status", Content: "1"}},
		},
		{
			name:    "an entry cannot escape the root",
			layers:  [][]string{{"../../a=1", "/b=2", "l -> ../../..", "l/c=3"}},
			pattern: "/*",
			want:    []foundFile{{Path: "/a", Content: "1"}, {Path: "/b", Content: "2"}, {Path: "/c", Content: "3"}},
		},
		{
			name:    "a link cannot escape the root",
			layers:  [][]string{{"l -> /etc/passwd", "m -> ../../../etc/passwd"}},
			pattern: "/**",
			want:    nil,
		},
		{
			name:    "a loop of links leads nowhere",
			layers:  [][]string{{"a -> b", "b -> a", "d/up -> ..", "d/f=1"}},
			pattern: "/**",
			want:    []foundFile{{Path: "/d/f", Content: "1"}},
		},
		{
			name:    "an indexed pattern matches",
			layers:  [][]string{{"x/lib/db/status=1", "status=2", "x/lib/db/other=3"}},
			pattern: "**/lib/db/{status,other}",
			want:    []foundFile{{Path: "/x/lib/db/other", Content: "3"}, {Path: "/x/lib/db/status", Content: "1"}},
		},
		{
			name:    "an indexed pattern matches through a link",
			layers:  [][]string{{"data/status=1", "lib/db -> ../data"}},
			pattern: "**/lib/db/{status,other}",
			want:    []foundFile{{Path: "/lib/db/status", Content: "1"}},
		},
		{
			name:    "a pattern that is not indexed matches through a link",
			layers:  [][]string{{"data/status=1", "lib/db -> ../data"}},
			pattern: "**/db/stat*",
			want:    []foundFile{{Path: "/lib/db/status", Content: "1"}},
		},
		{
			name:    "a file is found once, by its real path",
			layers:  [][]string{{"b.zip=1", "a.zip -> b.zip", "c=2", "d.zip -> c", "e.zip/"}},
			pattern: "**/*.zip",
			want:    []foundFile{{Path: "/b.zip", Content: "1"}, {Path: "/d.zip", Content: "2"}},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			root := fromEntries(t, tt.layers...)
			locations := testenv.Must(root.FilesByGlob(tt.pattern))(t)
			if diff := cmp.Diff(tt.want, readAll(t, root, locations)); diff != "" {
				t.Errorf("FilesByGlob(%q) (-want +got):\n%s", tt.pattern, diff)
			}
		})
	}
}

func TestOnlyVisibleExecutablesAreListedWithTheirLayers(t *testing.T) {
	root := fromEntries(t,
		[]string{"a=\x7fELF1", "b=\x7fELF2", "c=\x7fELF3", "d => a"},
		[]string{".wh.b=", "c=text", "e => a"},
	)
	locations := testenv.Must(root.FilesByMIMEType(elfMIMEType))(t)

	want := []foundFile{
		{Path: "/a", Content: "\x7fELF1"},
		{Path: "/d", Content: "\x7fELF1"},
		{Path: "/e", Content: "\x7fELF1"},
	}
	if diff := cmp.Diff(want, readAll(t, root, locations)); diff != "" {
		t.Fatalf("files (-want +got):\n%s", diff)
	}
	for i, layerIndex := range []int{0, 0, 1} {
		if got := locations[i].FileSystemID; got != root.layerIDs[layerIndex] {
			t.Errorf("%s is in the layer %s, want layer %d", locations[i].AccessPath, got, layerIndex)
		}
	}
}

func TestFailedRefetchFailsTheScan(t *testing.T) {
	root := fromEntries(t, []string{"a=1"})
	root.layers[0].Open = func() (io.ReadCloser, error) { return nil, os.ErrPermission }

	// A cataloger may ignore this error.
	_, _ = root.FileContentsByLocation(file.NewLocation("/a"))

	if err := root.Err(); !errors.Is(err, os.ErrPermission) {
		t.Errorf("Err() = %v, want %v", err, os.ErrPermission)
	}
}

// FuzzLayers checks that reading a layer leaves nothing on disk, and that an accepted layer lists only clean paths
// that can be read.
func FuzzLayers(f *testing.F) {
	emptyZip := "PK\x05\x06" + strings.Repeat("\x00", 18)
	f.Add(
		layertest.Tar(f, "usr/lib/", "lib -> usr/lib", "lib/db/status=1", "a=\x7fELF", "b => a"),
		layertest.Tar(f, "usr/.wh..wh..opq=", ".wh.a=", "c => b"),
	)
	f.Add(
		layertest.Tar(f, "../a=1", "l -> ../..", "l/x.zip="+emptyZip),
		layertest.Tar(f, "l/", "a -> a", "a/b=2", "h => h"),
	)
	f.Add([]byte("\x1f\x8b\x08"), []byte("\x28\xb5\x2f\xfd")) // The magic numbers of gzip and zstd.

	tempDir := f.TempDir()
	f.Setenv("TMPDIR", tempDir)
	f.Fuzz(func(t *testing.T, lower, upper []byte) {
		root, err := fromTars(t, lower, upper)
		if leftovers := testenv.Must(os.ReadDir(tempDir))(t); len(leftovers) > 0 {
			t.Fatalf("reading the layers left %v", leftovers)
		}
		if err == nil {
			expectCleanPaths(t, root)
			expectReadableFiles(t, root)
		}
	})
}

func expectCleanPaths(t *testing.T, root *FS) {
	for location := range root.AllLocations(t.Context()) {
		if location.RealPath != path.Clean("/"+location.RealPath) {
			t.Errorf("the path %q is not clean", location.RealPath)
		}
		testenv.Must(root.FileMetadataByLocation(location))(t)
	}
}

func expectReadableFiles(t *testing.T, root *FS) {
	byGlob := testenv.Must(root.FilesByGlob("/**", "**/*.zip"))(t)
	executables := testenv.Must(root.FilesByMIMEType(elfMIMEType))(t)
	for _, location := range append(byGlob, executables...) {
		content, err := root.FileContentsByLocation(location)
		if errors.Is(err, fs.ErrNotExist) {
			continue // A hard link's target may be missing.
		}
		if err != nil {
			t.Fatalf("%s: %v", location, err)
		}
		testenv.Must(io.Copy(io.Discard, content))(t)
	}
}
