package cli

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestOneScanOfARegistryImageWritesEveryFormat(t *testing.T) {
	reg := registry.Start(t)
	armImage := registry.Image(t, "arm64", "left", "right")
	indexDigest := reg.Push(t, "app:1", registry.Index(t, registry.Image(t, "amd64", "other"), armImage))
	manifestDigest := testenv.Must(armImage.Digest())(t)

	dir := t.TempDir()
	outputPath := func(format kusari.ScanFormat) string { return filepath.Join(dir, "out", string(format)) }
	args := []string{
		"--image", reg.Host + "/app:1",
		"--image-src", "remote",
		"--image-platform", "linux/arm64",
		"--offline",
		"--report", dir + "/report",
	}
	for _, format := range allFormats {
		args = append(args, "--format", string(format), "--output", string(format)+"="+outputPath(format))
	}
	mustScan(t, args...)

	for _, format := range allFormats {
		got := readSBOM(t, outputPath(format), format)
		got.expectPackages(t, "pkg:deb/debian/left@1.0", "pkg:deb/debian/right@1.0")

		values := got.stringValues(t)
		for _, identifier := range []string{reg.Host + "/app", indexDigest, manifestDigest.Hex} {
			if !anyContains(values, identifier) {
				t.Errorf("%s does not identify the image by %s", format, identifier)
			}
		}
	}
	if got := readReport(t, dir+"/report").Image.ManifestDigest; got != manifestDigest.String() {
		t.Errorf("the report has the manifest %s, want %s", got, manifestDigest)
	}
}

func TestTarballIsScannedAndNamedByItsTag(t *testing.T) {
	dir := t.TempDir()
	tag := testenv.Must(name.NewTag("reg.test/saved:7"))(t)
	testenv.Check(t, tarball.WriteToFile(dir+"/image.tar", tag, registry.Image(t, "amd64", "saved")))

	// With no --format, the SBOM is CycloneDX.
	mustScan(t, "--image", dir+"/image.tar", "--output", dir+"/sbom.json")
	got := readSBOM(t, dir+"/sbom.json", kusari.FormatCycloneDX)
	got.expectPackages(t, "pkg:deb/debian/saved@1.0")

	type component struct{ Name, Version string }
	var bom struct{ Metadata struct{ Component component } }
	testenv.Check(t, json.Unmarshal(got.data, &bom))
	if want := (component{Name: "reg.test/saved", Version: "7"}); bom.Metadata.Component != want {
		t.Errorf("the SBOM describes %+v, want %+v", bom.Metadata.Component, want)
	}
}

func TestDirectoryIsScanned(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(dir+"/requirements.txt", []byte("flask==3.0.0\n"), 0o644))

	scanToSBOM(t, kusari.FormatSPDX23, "--path", dir).expectPackages(t, "pkg:pypi/flask@3.0.0")
}

func TestBadInputReportsItsCauseAndWritesNoFile(t *testing.T) {
	image := registry.Image(t, "amd64", "a")
	layerDigest := testenv.Must(image.Manifest())(t).Layers[0].Digest.String()
	reg := registry.Start(t, registry.RespondWith(layerDigest, http.StatusForbidden))
	reg.Push(t, "app:1", image)

	tests := []struct {
		args      string
		wantCode  int
		wantCause string
	}{
		{args: "", wantCode: report.ExitUsage, wantCause: "one of --image and --path"},
		{args: "--path . --format xml", wantCode: report.ExitUsage, wantCause: `--format is "xml"`},
		{
			args:      "--image x.tar --image-platform a",
			wantCode:  report.ExitUsage,
			wantCause: "only for an image in a registry",
		},
		{args: "--image x --image-src docker", wantCode: report.ExitUsage, wantCause: "only remote"},
		{args: "--image ./absent.tar", wantCode: report.ExitTransient, wantCause: "no such file"},
		{args: "--image cli.go", wantCode: report.ExitTransient, wantCause: "docker save"},
		{args: "--path absent", wantCode: report.ExitTransient, wantCause: "no such file"},
		{args: "--image " + reg.Host + "/absent", wantCode: report.ExitPermanent, wantCause: "NAME_UNKNOWN"},
		{args: "--image " + reg.Host + "/app:1", wantCode: report.ExitPermanent, wantCause: "403"},
	}
	for _, tt := range tests {
		t.Run(tt.wantCause, func(t *testing.T) {
			dir := t.TempDir()
			exitCode, stderr := runScan(t, append(strings.Fields(tt.args), "--output", dir+"/sbom.json")...)
			if exitCode != tt.wantCode || !strings.Contains(stderr, tt.wantCause) {
				t.Errorf("%q exited with %d, want %d: %s", tt.args, exitCode, tt.wantCode, stderr)
			}
			expectEmptyDir(t, dir)
		})
	}
}
