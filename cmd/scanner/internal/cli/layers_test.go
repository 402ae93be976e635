package cli

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	npmPackageFile = `app/package.json={"name":"left","version":"1.0.0"}`
	npmPackageURL  = "pkg:npm/left@1.0.0"
)

func gzipped(t *testing.T, data []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write(data)
	testenv.Check(t, errors.Join(err, writer.Close()))
	return out.Bytes()
}

// nestedJAR returns archives within archives. They alternate between two compression methods.
func nestedJAR(t *testing.T, depth int) string {
	const bzip2 = 12 // Syft's archive library registers this method.
	methods := []uint16{zip.Deflate, bzip2}

	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	if depth > 1 {
		header := &zip.FileHeader{Name: "lib/inner.jar", Method: methods[depth%2]}
		inner := testenv.Must(archive.CreateHeader(header))(t)
		testenv.Must(inner.Write([]byte(nestedJAR(t, depth-1))))(t)
	}
	testenv.Check(t, archive.Close())
	return out.String()
}

// startCountingRegistry returns a registry that counts the downloads of one blob.
func startCountingRegistry(t *testing.T, blob []byte) (*registry.Registry, *atomic.Int32) {
	digest := digestOf(blob)
	var downloads atomic.Int32
	reg := registry.Start(t, func(_ http.ResponseWriter, r *http.Request) (answered bool) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, digest.Hex) {
			downloads.Add(1)
		}
		return false
	})
	return reg, &downloads
}

// replaceBlob makes a registry serve other bytes for a blob. It does nothing if served is nil.
func replaceBlob(blob, served []byte) registry.Interceptor {
	digest := digestOf(blob)
	return func(w http.ResponseWriter, r *http.Request) (answered bool) {
		if served == nil || !strings.HasSuffix(r.URL.Path, digest.Hex) {
			return false
		}
		_, _ = w.Write(served)
		return true
	}
}

func TestEveryLayerCompressionIsRead(t *testing.T) {
	layer := layertest.Tar(t, npmPackageFile)
	twoGzipMembers := append(gzipped(t, layer[:700]), gzipped(t, layer[700:])...)
	zstdCompressed := testenv.Must(zstd.NewWriter(nil))(t).EncodeAll(layer, nil)
	tests := []struct {
		mediaType types.MediaType
		blob      []byte
	}{
		{mediaType: types.OCILayer, blob: gzipped(t, layer)},
		{mediaType: types.DockerLayer, blob: twoGzipMembers},
		{mediaType: types.OCILayerZStd, blob: zstdCompressed},
		{mediaType: "application/vnd.docker.image.rootfs.diff.tar.zstd", blob: zstdCompressed},
		{mediaType: types.OCIUncompressedLayer, blob: layer},
		{mediaType: types.DockerUncompressedLayer, blob: layer},
	}

	reg := registry.Start(t)
	for _, tt := range tests {
		t.Run(string(tt.mediaType), func(t *testing.T) {
			ref := pushLayer(t, reg, tt.blob, layer, tt.mediaType)
			scanToSBOM(t, kusari.FormatCycloneDX, "--image", ref).expectPackages(t, npmPackageURL)
		})
	}
}

func TestEmptyImageHasAnEmptySBOM(t *testing.T) {
	reg := registry.Start(t)
	withEmptyLayer := pushLayer(t, reg, gzipped(t, nil), nil, types.OCILayer)
	scanToSBOM(t, kusari.FormatCycloneDX, "--image", withEmptyLayer).expectPackages(t)

	reg.Push(t, "no-layers:1", empty.Image)
	for _, format := range allFormats {
		scanToSBOM(t, format, "--image", reg.Host+"/no-layers:1").expectPackages(t)
	}
}

func TestBadLayerReportsItsCauseAndWritesNoFile(t *testing.T) {
	layer := layertest.Tar(t, npmPackageFile, "a=1", "b=2")
	compressed := gzipped(t, layer)
	truncated := compressed[:len(compressed)/2]
	tooDeep := nestedJAR(t, 9)
	var terabyteHeader bytes.Buffer
	testenv.Check(t, tar.NewWriter(&terabyteHeader).WriteHeader(&tar.Header{Name: "zeros", Size: 1 << 40}))

	tests := []struct {
		name string
		// tar is what the image's config says that the layer unpacks to.
		tar []byte
		// pushed is the blob in the manifest, if it is not tar. served is what the registry sends, if it is not that.
		pushed, served []byte
		flags          []string
		wantReason     stocktake.Reason
		wantCause      string
	}{
		{
			name:       "truncated before the push",
			tar:        layer,
			pushed:     truncated,
			wantReason: stocktake.ReasonNotPullable,
			wantCause:  "damaged",
		},
		{
			name:       "truncated between two files",
			tar:        layer,
			pushed:     layer[:1024],
			wantReason: stocktake.ReasonNotPullable,
			wantCause:  "has the digest",
		},
		{
			name:       "not a tar",
			tar:        []byte(strings.Repeat("x", 600)),
			wantReason: stocktake.ReasonNotPullable,
			wantCause:  "damaged",
		},
		{
			name:       "truncated in the download",
			tar:        layer,
			pushed:     compressed,
			served:     truncated,
			wantReason: stocktake.ReasonRegistryUnavailable,
		},
		{
			name:       "altered in the download",
			tar:        layer,
			served:     bytes.ReplaceAll(layer, []byte("left"), []byte("evil")),
			wantReason: stocktake.ReasonRegistryUnavailable,
			wantCause:  "checksum",
		},
		{
			name:       "too large",
			tar:        terabyteHeader.Bytes(),
			wantReason: stocktake.ReasonImageTooLarge,
			wantCause:  "128 GiB",
		},
		{
			name:       "too many files",
			tar:        layer,
			pushed:     compressed,
			flags:      []string{"--max-files=3"},
			wantReason: stocktake.ReasonImageTooLarge,
			wantCause:  "3 files",
		},
		{
			name:       "archives nested too deeply",
			tar:        layertest.Tar(t, "app.jar="+tooDeep),
			wantReason: stocktake.ReasonImageTooLarge,
			wantCause:  "8 deep",
		},
		{
			name:       "nested archives behind a symbolic link",
			tar:        layertest.Tar(t, "bin/blob="+tooDeep, "app.jar -> bin/blob"),
			wantReason: stocktake.ReasonImageTooLarge,
			wantCause:  "8 deep",
		},
		{
			name:       "nested archives behind a hard link",
			tar:        layertest.Tar(t, "bin/blob="+tooDeep, "app.jar => bin/blob"),
			wantReason: stocktake.ReasonImageTooLarge,
			wantCause:  "8 deep",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			blob := tt.pushed
			if blob == nil {
				blob = tt.tar
			}
			ref := pushLayer(t, registry.Start(t, replaceBlob(blob, tt.served)), blob, tt.tar, types.OCILayer)
			dir := t.TempDir()
			reportPath := t.TempDir() + "/report"

			args := []string{"--image", ref, "--output", dir + "/sbom.json", "--cache-dir", dir, "--report", reportPath}
			runScan(t, append(args, tt.flags...)...)

			failure := readReport(t, reportPath).Failure
			if failure == nil || failure.Reason != tt.wantReason || !strings.Contains(failure.Message, tt.wantCause) {
				t.Errorf("got the failure %#v, want %s with %q", failure, tt.wantReason, tt.wantCause)
			}
			expectEmptyDir(t, dir)
		})
	}
}

func TestNestingIsLimitedInAFileThatIsFetchedLater(t *testing.T) {
	ref := pushTar(t, registry.Start(t), layertest.Tar(t, "blob="+nestedJAR(t, 9), "app.jar -> blob"))
	cacheDir := t.TempDir()
	for range 2 {
		if _, stderr := runScan(t, "--image", ref, "--cache-dir", cacheDir); !strings.Contains(stderr, "8 deep") {
			t.Errorf("got %q, want an error about nesting", stderr)
		}
	}
}

func TestALayerIsFetchedOnceIfALinksTargetCanBeForeseen(t *testing.T) {
	const content = `={"name":"left","version":"1.0.0"}`
	for name, entries := range map[string][]string{
		"after the link":   {"app/package.json -> ../b", "b -> c/d", "c/d" + content},
		"a program":        {"usr/bin/a" + content, "app/package.json -> /usr/bin/a"},
		"a program's page": {"usr/share/man/man1/a" + content, "app/package.json -> /usr/share/man/man1/a"},
	} {
		layer := layertest.Tar(t, entries...)
		reg, downloads := startCountingRegistry(t, layer)
		scanToSBOM(t, kusari.FormatCycloneDX, "--image", pushTar(t, reg, layer)).expectPackages(t, npmPackageURL)
		if got := downloads.Load(); got != 1 {
			t.Errorf("%s: the layer was downloaded %d times", name, got)
		}
	}
}

func TestManyLinksToLargeFilesCauseAtMostTwoRefetches(t *testing.T) {
	padding := strings.Repeat(" ", 1<<20)
	var entries, wantPackages []string
	for i := range 5 {
		entries = append(entries,
			fmt.Sprintf(`store/%d={"name":"p%d","version":"1.0.0"}%s`, i, i, padding),
			fmt.Sprintf("p%d/package.json -> /store/%d", i, i),
		)
		wantPackages = append(wantPackages, fmt.Sprintf("pkg:npm/p%d@1.0.0", i))
	}
	layer := layertest.Tar(t, entries...)
	reg, downloads := startCountingRegistry(t, layer)

	scanToSBOM(t, kusari.FormatCycloneDX, "--image", pushTar(t, reg, layer)).expectPackages(t, wantPackages...)

	if got := downloads.Load(); got != 3 {
		t.Errorf("the layer was downloaded %d times, want 3", got)
	}
}
