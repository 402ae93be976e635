package cli

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const npmPackage = `app/package.json={"name":"left","version":"1.0.0"}`

// declared is a layer that is said to unpack to plain, whether or not it does.
type declared struct {
	v1.Layer
	plain []byte
}

func (d declared) DiffID() (v1.Hash, error) {
	id, _, err := v1.SHA256(bytes.NewReader(d.plain))
	return id, err
}

func push(t *testing.T, reg *registry.Registry, stored, plain []byte, kind types.MediaType) string {
	image := testenv.Must(mutate.AppendLayers(empty.Image, declared{static.NewLayer(stored, kind), plain}))(t)
	return reg.Host + "/app@" + reg.Push(t, "app:1", image)
}

func gzipped(t *testing.T, plain []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write(plain)
	testenv.Check(t, errors.Join(err, writer.Close()))
	return out.Bytes()
}

func expectPackages(t *testing.T, ref string, count int32, flags ...string) {
	t.Helper()
	file := t.TempDir() + "/sbom.json"
	if code, stderr := execute(t, append(flags, "--image", ref, "--output", file)...); code != 0 {
		t.Fatal(stderr)
	}
	expectSBOM(t, file, kusari.FormatCycloneDX, count)
}

func TestEachCompressionUnderEachMediaType(t *testing.T) {
	reg, plain := registry.Start(t), layertest.Tar(t, npmPackage)
	small := testenv.Must(zstd.NewWriter(nil))(t).EncodeAll(plain, nil)
	for kind, stored := range map[types.MediaType][]byte{
		types.OCILayer: gzipped(t, plain), types.DockerLayer: append(gzipped(t, plain[:700]), gzipped(t, plain[700:])...),
		types.OCILayerZStd: small, "application/vnd.docker.image.rootfs.diff.tar.zstd": small,
		types.OCIUncompressedLayer: plain, types.DockerUncompressedLayer: plain,
	} {
		t.Run(string(kind), func(t *testing.T) { expectPackages(t, push(t, reg, stored, plain, kind), 1) })
	}
}

func TestAnImageWithNothingInItHasAnEmptySBOM(t *testing.T) {
	reg, dir := registry.Start(t), t.TempDir()
	expectPackages(t, push(t, reg, gzipped(t, nil), nil, types.OCILayer), 0)
	reg.Push(t, "none:1", empty.Image)
	for _, format := range []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23, kusari.FormatSPDX3} {
		if code, stderr := execute(t, "--image", reg.Host+"/none:1", "--format", string(format), "--output", dir+"/sbom.json"); code != 0 {
			t.Fatal(stderr)
		}
		expectSBOM(t, dir+"/sbom.json", format, 0)
	}
}

func nested(t *testing.T, depth int) string {
	const bzip2 = 12 // which Syft's archive library adds
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	if depth > 1 {
		testenv.Must(testenv.Must(archive.CreateHeader(&zip.FileHeader{Name: "lib/inner.jar", Method: []uint16{zip.Deflate, bzip2}[depth%2]}))(t).Write([]byte(nested(t, depth-1))))(t)
	}
	testenv.Check(t, archive.Close())
	return out.String()
}

func TestABadLayerGivesItsCauseAndNoFile(t *testing.T) {
	plain := layertest.Tar(t, npmPackage, "a=1", "b=2")
	whole := gzipped(t, plain)
	var huge bytes.Buffer
	testenv.Check(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "zeros", Size: 1 << 40}))
	deep := layertest.Tar(t, "app.jar="+nested(t, 9))
	linked, hardLinked := layertest.Tar(t, "blob="+nested(t, 9), "app.jar -> blob"), layertest.Tar(t, "bin/blob="+nested(t, 9), "app.jar => bin/blob")
	for name, c := range map[string]struct {
		stored, plain, served []byte
		flag, want            string
	}{
		"pushed truncated":        {whole[:len(whole)/2], plain, nil, "", "NotPullable: damaged"},
		"cut between two files":   {plain[:1024], plain, nil, "", "NotPullable: has the digest"},
		"not a tar":               {[]byte(strings.Repeat("x", 600)), []byte(strings.Repeat("x", 600)), nil, "", "NotPullable: damaged"},
		"served truncated":        {whole, plain, whole[:len(whole)/2], "", "RegistryUnavailable"},
		"served with other bytes": {plain, plain, bytes.ReplaceAll(plain, []byte("left"), []byte("evil")), "", "RegistryUnavailable: checksum"},
		"a terabyte":              {huge.Bytes(), huge.Bytes(), nil, "", "ImageTooLarge: 128 GiB"},
		"too many files":          {whole, plain, nil, "--max-files=3", "ImageTooLarge: 3 files"},
		"archives nested":         {deep, deep, nil, "", "ImageTooLarge: 8 deep"},
		"behind a link":           {linked, linked, nil, "", "ImageTooLarge: 8 deep"},
		"behind a hard link":      {hardLinked, hardLinked, nil, "", "ImageTooLarge: 8 deep"},
	} {
		digest, _, _ := v1.SHA256(bytes.NewReader(c.stored))
		reg := registry.Start(t, func(w http.ResponseWriter, r *http.Request) bool {
			return c.served != nil && strings.HasSuffix(r.URL.Path, digest.Hex) && testenv.Must(w.Write(c.served))(t) > 0
		})
		dir, said := t.TempDir(), t.TempDir()+"/report"
		execute(t, append(strings.Fields(c.flag), "--image", push(t, reg, c.stored, c.plain, types.OCILayer), "--output", dir+"/sbom.json", "--cache-dir", dir, "--report", said)...)
		failure := testenv.Must(report.Decode(testenv.Must(os.ReadFile(said))(t)))(t).Failure
		reason, cause, _ := strings.Cut(c.want, ": ")
		if left := testenv.Must(os.ReadDir(dir))(t); failure == nil || string(failure.Reason) != reason || !strings.Contains(failure.Message, cause) || len(left) > 0 {
			t.Errorf("%s: got %+v, and the files %v", name, failure, left)
		}
	}
}

// counting returns a registry that counts the downloads of one layer.
func counting(t *testing.T, plain []byte) (*registry.Registry, *atomic.Int32) {
	digest, _, _ := v1.SHA256(bytes.NewReader(plain))
	var downloads atomic.Int32
	return registry.Start(t, func(_ http.ResponseWriter, r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, digest.Hex) && downloads.Add(1) < 0
	}), &downloads
}

func TestTheCache(t *testing.T) {
	// The link's target is nothing that a cataloger is known to read.
	plain := layertest.Tar(t, `data={"name":"left","version":"1.0.0"}`, "app/package.json -> ../data")
	reg, downloads := counting(t, plain)
	ref, dir := push(t, reg, plain, plain, types.OCIUncompressedLayer), t.TempDir()
	expectDownloads := func(when string, want int32) {
		t.Helper()
		if expectPackages(t, ref, 1, "--cache-dir", dir); downloads.Swap(0) != want {
			t.Errorf("%s: want %d downloads", when, want)
		}
	}
	expectDownloads("at first", 2)
	expectDownloads("once it is cached", 0)

	entry := testenv.Must(filepath.Glob(dir + "/*"))(t)[0]
	good := testenv.Must(os.ReadFile(entry))(t)
	for _, bad := range [][]byte{nil, good[:len(good)-1], bytes.Replace(good, []byte("left"), []byte("evil"), 1)} {
		testenv.Check(t, os.WriteFile(entry, bad, 0o644))
		expectDownloads("when it is damaged", 2)
		expectDownloads("once it is mended", 0)
	}
	expectPackages(t, ref, 1, "--cache-dir", entry+"/not-a-directory")

	const size = 50_000
	testenv.Check(t, os.WriteFile(dir+"/theirs", nil, 0o644))
	var scans sync.WaitGroup
	for i := range 12 {
		plain := layertest.Tar(t, npmPackage, fmt.Sprint("LICENSE=", i%6, strings.Repeat(" ", size/4)))
		ref, file := push(t, reg, plain, plain, types.OCIUncompressedLayer), t.TempDir()+"/sbom.json"
		scans.Go(func() {
			args := []string{"sbom", "scan", "--image", ref, "--output", file, "--cache-dir", dir, fmt.Sprint("--cache-size=", size)}
			if Command().Execute(t.Context(), args, t.Output()) != 0 {
				t.Error("a scan that shares the cache failed")
			}
		})
	}
	scans.Wait()
	var held int64
	for _, entry := range testenv.Must(os.ReadDir(dir))(t) {
		held += testenv.Must(entry.Info())(t).Size()
	}
	if testenv.Must(os.Stat(dir + "/theirs"))(t); held > size || held < size/4 {
		t.Errorf("it holds %d bytes, with a limit of %d", held, size)
	}
}

func TestTheCacheKeepsToLowerLimits(t *testing.T) {
	plain, dir := layertest.Tar(t, npmPackage, "app.jar="+nested(t, 3)), t.TempDir()
	ref := push(t, registry.Start(t), plain, plain, types.OCIUncompressedLayer)
	scan := func(flag string) (int, string) {
		return execute(t, "--image", ref, "--output", t.TempDir()+"/sbom.json", "--cache-dir", dir, flag)
	}
	scan("--max-nesting=3")
	if _, said := scan("--max-nesting=2"); !strings.Contains(said, "more than 2 deep") {
		t.Errorf("got %s", said)
	}
	if code, said := scan("--cache-size=10"); code != 0 || len(testenv.Must(os.ReadDir(dir))(t)) > 0 {
		t.Errorf("the cache is not empty: %s", said)
	}
}

func TestManyLinksToLargeFilesCostTwoMoreReadingsAtMost(t *testing.T) {
	var entries []string
	for i := range 5 {
		entries = append(entries, fmt.Sprintf(`store/%d={"name":"p%[1]d","version":"1.0.0"}%s`, i, strings.Repeat(" ", 1<<20)), fmt.Sprintf("p%d/package.json -> /store/%[1]d", i))
	}
	plain := layertest.Tar(t, entries...)
	reg, downloads := counting(t, plain)
	if expectPackages(t, push(t, reg, plain, plain, types.OCIUncompressedLayer), 5); downloads.Load() != 3 {
		t.Errorf("it was downloaded %d times", downloads.Load())
	}
}
