package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/internal/testenv/schema"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

var allFormats = []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23, kusari.FormatSPDX3}

// runScan runs "scanner sbom scan" with no registry credentials.
func runScan(t *testing.T, args ...string) (exitCode int, stderr string) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	var out bytes.Buffer
	exitCode = Command().Execute(t.Context(), append([]string{"sbom", "scan"}, args...), &out)
	return exitCode, out.String()
}

func mustScan(t *testing.T, args ...string) {
	t.Helper()
	if exitCode, stderr := runScan(t, args...); exitCode != 0 {
		t.Fatalf("the scan exited with %d: %s", exitCode, stderr)
	}
}

// sbomFile is an SBOM that the scanner wrote.
type sbomFile struct {
	*sbom.Document
	format kusari.ScanFormat
	data   []byte
}

// readSBOM also validates the file against its format's schema.
func readSBOM(t *testing.T, path string, format kusari.ScanFormat) sbomFile {
	t.Helper()
	data := testenv.Must(os.ReadFile(path))(t)
	schema.ExpectSBOM(t, format, data)
	document := testenv.Must(sbom.Read(bytes.NewReader(data), format))(t)
	return sbomFile{Document: document, format: format, data: data}
}

func scanToSBOM(t *testing.T, format kusari.ScanFormat, args ...string) sbomFile {
	t.Helper()
	path := t.TempDir() + "/sbom.json"
	mustScan(t, append(args, "--format", string(format), "--output", path)...)
	return readSBOM(t, path, format)
}

// expectPackages compares the package URLs, in any order and without their qualifiers.
func (f sbomFile) expectPackages(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, p := range f.Packages {
		purl, _, _ := strings.Cut(p.PURL, "?")
		got = append(got, purl)
	}
	slices.Sort(got)
	if want := slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("%s lists %q, want %q", f.format, got, want)
	}
}

// stringValues returns every string value in the document, for checks that apply to all formats.
func (f sbomFile) stringValues(t *testing.T) []string {
	var document any
	testenv.Check(t, json.Unmarshal(f.data, &document))
	return appendStringValues(nil, document)
}

func appendStringValues(values []string, node any) []string {
	switch node := node.(type) {
	case string:
		values = append(values, node)
	case []any:
		for _, element := range node {
			values = appendStringValues(values, element)
		}
	case map[string]any:
		for _, field := range node {
			values = appendStringValues(values, field)
		}
	}
	return values
}

func anyContains(values []string, part string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, part) })
}

func readReport(t *testing.T, path string) report.Report {
	t.Helper()
	data := testenv.Must(os.ReadFile(path))(t)
	return testenv.Must(report.Decode(data))(t)
}

func expectEmptyDir(t *testing.T, dir string) {
	t.Helper()
	if files := testenv.Must(os.ReadDir(dir))(t); len(files) > 0 {
		t.Errorf("got the files %v, want none", files)
	}
}

// layerWithDiffID claims to unpack to the given tar, whether or not it does.
type layerWithDiffID struct {
	v1.Layer
	tar []byte
}

func (l layerWithDiffID) DiffID() (v1.Hash, error) { return digestOf(l.tar), nil }

func digestOf(data []byte) v1.Hash {
	digest, _, _ := v1.SHA256(bytes.NewReader(data)) // Reading from memory cannot fail.
	return digest
}

// pushLayer pushes an image with one layer, and returns its reference. The config has the digest of tar as DiffID.
func pushLayer(t *testing.T, reg *registry.Registry, blob, tar []byte, mediaType types.MediaType) string {
	layer := layerWithDiffID{Layer: static.NewLayer(blob, mediaType), tar: tar}
	image := testenv.Must(mutate.AppendLayers(empty.Image, layer))(t)
	return reg.Host + "/app@" + reg.Push(t, "app:1", image)
}

// pushTar is pushLayer for an uncompressed layer.
func pushTar(t *testing.T, reg *registry.Registry, tar []byte) string {
	return pushLayer(t, reg, tar, tar, types.OCIUncompressedLayer)
}

// forEachFormat scans an image of the files in each format. The files are in the notation of layertest.Tar.
func forEachFormat(t *testing.T, files []string, check func(t *testing.T, got sbomFile)) {
	ref := pushTar(t, registry.Start(t), layertest.Tar(t, files...))
	for _, format := range allFormats {
		t.Run(string(format), func(t *testing.T) { check(t, scanToSBOM(t, format, "--image", ref)) })
	}
}
