package cli

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/internal/testenv/schema"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func execute(t *testing.T, args ...string) (code int, stderr string) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	var out bytes.Buffer
	code = Command().Execute(t.Context(), append([]string{"sbom", "scan"}, args...), &out)
	return code, out.String()
}

func expectSBOM(t *testing.T, file string, format kusari.ScanFormat, packages int32, parts ...string) {
	t.Helper()
	data := testenv.Must(os.ReadFile(file))(t)
	if got := testenv.Must(sbom.CountPackages(data, format))(t); got != packages {
		t.Errorf("%s lists %d packages, want %d", format, got, packages)
	}
	schema.ExpectSBOM(t, format, data)
	for _, part := range parts {
		if !bytes.Contains(data, []byte(part)) {
			t.Errorf("%s lacks %s", format, part)
		}
	}
}

func TestAnImageInARegistryInEveryFormat(t *testing.T) {
	reg, dir := registry.Start(t), t.TempDir()
	arm := registry.Image(t, "arm64", "left", "right")
	index := reg.Push(t, "app:1", registry.Index(t, registry.Image(t, "amd64", "other"), arm))
	manifest := testenv.Must(arm.Digest())(t)

	formats := []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23, kusari.FormatSPDX3}
	args := []string{"--image", reg.Host + "/app:1", "--image-src", "remote", "--image-platform", "linux/arm64", "--offline", "--report", dir + "/report"}
	for _, format := range formats {
		args = append(args, "--format", string(format), "--output", string(format)+"="+filepath.Join(dir, "out", string(format)))
	}
	if code, stderr := execute(t, args...); code != 0 {
		t.Fatal(stderr)
	}
	for _, format := range formats {
		expectSBOM(t, filepath.Join(dir, "out", string(format)), format, 2, "pkg:deb/debian/left@1.0", reg.Host+"/app", index, manifest.Hex)
	}
	if said := testenv.Must(report.Decode(testenv.Must(os.ReadFile(dir + "/report"))(t)))(t); said.Image.ManifestDigest != manifest.String() {
		t.Errorf("reported %+v", said.Image)
	}
}

func TestATarballAndADirectory(t *testing.T) {
	dir := t.TempDir()
	tag := testenv.Must(name.NewTag("reg.test/saved:7"))(t)
	testenv.Check(t, tarball.WriteToFile(dir+"/image.tar", tag, registry.Image(t, "amd64", "saved")))
	if code, stderr := execute(t, "--image", dir+"/image.tar", "--output", dir+"/tar.json"); code != 0 {
		t.Fatal(stderr)
	}
	expectSBOM(t, dir+"/tar.json", kusari.FormatCycloneDX, 1, "pkg:deb/debian/saved@1.0", `"name":"reg.test/saved","version":"7"`)

	tree := t.TempDir()
	testenv.Check(t, os.WriteFile(tree+"/requirements.txt", []byte("flask==3.0.0\n"), 0o644))
	if code, stderr := execute(t, "--path", tree, "--format", "spdx-2.3-json", "--output", dir+"/dir.json"); code != 0 {
		t.Fatal(stderr)
	}
	expectSBOM(t, dir+"/dir.json", kusari.FormatSPDX23, 1, "pkg:pypi/flask@3.0.0")
}

func TestBadInputGivesItsCauseAndNoFile(t *testing.T) {
	image := registry.Image(t, "amd64", "a")
	layer := testenv.Must(image.Manifest())(t).Layers[0].Digest.String()
	reg := registry.Start(t, registry.RespondWith(layer, http.StatusForbidden))
	reg.Push(t, "app:1", image)
	for args, want := range map[string]struct {
		code  int
		cause string
	}{
		"":                                 {report.ExitUsage, "one of --image and --path"},
		"--path . --format xml":            {report.ExitUsage, `--format is "xml"`},
		"--image x.tar --image-platform a": {report.ExitUsage, "only for an image in a registry"},
		"--image x --image-src docker":     {report.ExitUsage, "only remote"},
		"--image ./absent.tar":             {report.ExitTransient, "no such file"},
		"--image cli.go":                   {report.ExitTransient, "docker save"},
		"--path absent":                    {report.ExitTransient, "no such file"},
		"--image " + reg.Host + "/absent":  {report.ExitPermanent, "NAME_UNKNOWN"},
		"--image " + reg.Host + "/app:1":   {report.ExitPermanent, "403"},
	} {
		dir := t.TempDir()
		code, stderr := execute(t, append(strings.Fields(args), "--output", dir+"/sbom.json")...)
		if left := testenv.Must(os.ReadDir(dir))(t); code != want.code || !strings.Contains(stderr, want.cause) || len(left) > 0 {
			t.Errorf("%q: code %d, files %v, %s", args, code, left, stderr)
		}
	}
}
