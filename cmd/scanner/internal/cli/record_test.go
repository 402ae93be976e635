package cli

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/format/syftjson"
	"github.com/anchore/syft/syft/pkg"
	syftsbom "github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const (
	secret      = "hunter2"
	sixMetadata = "/usr/lib/python3/dist-packages/six-1.16.0.dist-info/METADATA"
)

// debianFiles has a Debian package that depends on another, and that owns a Python package.
var debianFiles = []string{
	"etc/os-release=ID=ubuntu\nVERSION_ID=24.04\nVERSION_CODENAME=noble\nID_LIKE=debian\n",
	"var/lib/dpkg/status=Package: libc6\nStatus: install ok installed\nSource: glibc (2.39-1)\nVersion: 2.39-1+b1\n\n" +
		"Package: python3-six\nStatus: install ok installed\nVersion: 1.16.0-4\nDepends: libc6\n\n",
	"var/lib/dpkg/info/python3-six.md5sums=00  " + sixMetadata[1:] + "\n00  usr/share/bulk\n",
	"usr/share/doc/libc6/copyright=Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/\n\n" +
		"License: MIT\n\nLicense: GPL-2+\n",
	"usr/share/bulk=",
	sixMetadata[1:] + "=Name: six\nVersion: 1.16.0\n",
}

// appFiles has two copies of one package, and a credential in a package's metadata.
var appFiles = []string{
	`a/package.json={"name":"a","version":"1.0.0","license":"(MIT OR ISC) AND Zlib"}`,
	`b/package.json={"name":"a","version":"1.0.0","license":"(MIT OR ISC) AND Zlib"}`,
	"app/c-1.dist-info/METADATA=Name: c\nVersion: 1\n",
	`app/c-1.dist-info/direct_url.json={"url":"https://user:` + secret + `@example.com/c.zip"}`,
}

// pushLayers pushes an image whose config holds a secret. It returns the image's reference and its diff IDs.
func pushLayers(t *testing.T, layers ...[]string) (ref string, diffIDs []string) {
	config := v1.Config{Env: []string{"TOKEN=" + secret}, Labels: map[string]string{"token": secret}}
	image := testenv.Must(mutate.Config(empty.Image, config))(t)
	for _, files := range layers {
		tar := layertest.Tar(t, files...)
		image = testenv.Must(mutate.Append(image, mutate.Addendum{
			Layer:   static.NewLayer(tar, types.OCIUncompressedLayer),
			History: v1.History{CreatedBy: "RUN login " + secret},
		}))(t)
		diffIDs = append(diffIDs, digestOf(tar).String())
	}
	reg := registry.Start(t)
	return reg.Host + "/app:1@" + reg.Push(t, "app:1", image), diffIDs
}

func scanWithRecord(t *testing.T, format kusari.ScanFormat, ref string) (published sbomFile, record []byte) {
	path := t.TempDir() + "/record.json"
	published = scanToSBOM(t, format, "--image", ref, "--record", path)
	return published, testenv.Must(os.ReadFile(path))(t)
}

// decodeRecord reads a record as Grype does.
func decodeRecord(t *testing.T, record []byte) *syftsbom.SBOM {
	document, _, _, err := syftjson.NewFormatDecoder().Decode(bytes.NewReader(record))
	testenv.Check(t, err)
	return document
}

// detailsByPackage keys the details by name and path. It keeps only the first of each package's CPEs.
func detailsByPackage(document *sbom.Document) map[string]sbom.Details {
	found := map[string]sbom.Details{}
	for _, p := range document.Packages {
		details := *p.Details
		details.CPEs = details.CPEs[:min(1, len(details.CPEs))]
		found[p.Name+" "+p.Path] = details
	}
	return found
}

func TestEachFormatGivesTheSameDetails(t *testing.T) {
	ref, layers := pushLayers(t, debianFiles, appFiles[:2])
	npm := func(path string) sbom.Details {
		return sbom.Details{
			Paths:             []string{path},
			Layer:             layers[1],
			CPEs:              []string{"cpe:2.3:a:a:a:1.0.0:*:*:*:*:*:*:*"},
			LicenseExpression: "(MIT OR ISC) AND Zlib",
		}
	}
	want := map[string]sbom.Details{
		"a /a/package.json": npm("/a/package.json"),
		"a /b/package.json": npm("/b/package.json"),
		"libc6 /var/lib/dpkg/status": {
			Paths:             []string{"/usr/share/doc/libc6/copyright", "/var/lib/dpkg/status"},
			Layer:             layers[0],
			SourceName:        "glibc",
			SourceVersion:     "2.39-1",
			CPEs:              []string{`cpe:2.3:a:libc6:libc6:2.39-1\+b1:*:*:*:*:*:*:*`},
			LicenseExpression: "GPL-2.0-or-later AND MIT",
		},
		"python3-six /var/lib/dpkg/status": {
			Paths:     []string{"/var/lib/dpkg/info/python3-six.md5sums", "/var/lib/dpkg/status"},
			Layer:     layers[0],
			CPEs:      []string{"cpe:2.3:a:python3-six:python3-six:1.16.0-4:*:*:*:*:*:*:*"},
			DependsOn: []string{"pkg:deb/ubuntu/libc6@2.39-1%2Bb1?distro=ubuntu-24.04&upstream=glibc%402.39-1"},
		},
		"six " + sixMetadata: {
			Paths: []string{sixMetadata},
			Layer: layers[0],
			CPEs:  []string{"cpe:2.3:a:python-six:python-six:1.16.0:*:*:*:*:*:*:*"},
		},
	}
	wantDistro := &catalogapi.Distro{ID: "ubuntu", Version: "24.04", Codename: "noble", IDLike: []string{"debian"}}
	// Only the record says which layer has a package's files.
	wantWithRecord := maps.Clone(want)
	six := want["python3-six /var/lib/dpkg/status"]
	six.InstalledLayer = layers[0]
	wantWithRecord["python3-six /var/lib/dpkg/status"] = six

	for _, format := range allFormats {
		got, record := scanWithRecord(t, format, ref)
		if diff := cmp.Diff(want, detailsByPackage(got.Document)); diff != "" {
			t.Errorf("%s alone (-want +got):\n%s", format, diff)
		}
		if got.Distro == nil || got.Distro.ID != wantDistro.ID || got.Distro.Version != wantDistro.Version {
			t.Errorf("%s alone gives the distribution %+v", format, got.Distro)
		}

		for i := range got.Packages {
			got.Packages[i].Details = &sbom.Details{}
		}
		got.AddDetails(testenv.Must(sbom.ReadRecord(bytes.NewReader(record)))(t))
		diff := cmp.Diff(wantWithRecord, detailsByPackage(got.Document)) + cmp.Diff(wantDistro, got.Distro)
		if diff != "" {
			t.Errorf("%s with the record (-want +got):\n%s", format, diff)
		}
	}
}

func TestRecordHasWhatMatchingNeedsAndNoSecretOrBulk(t *testing.T) {
	ref, _ := pushLayers(t, debianFiles, appFiles)
	_, record := scanWithRecord(t, kusari.FormatSPDX23, ref)
	for _, unwanted := range []string{secret, "/usr/share/bulk"} {
		if bytes.Contains(record, []byte(unwanted)) {
			t.Errorf("the record contains %q", unwanted)
		}
	}

	document := decodeRecord(t, record)
	image := document.Source.Metadata.(source.ImageMetadata)
	if len(image.RawConfig) > 0 {
		t.Errorf("the record contains the image's config: %s", image.RawConfig)
	}
	tag, digest, _ := strings.Cut(ref, "@")
	wantNames := []string{tag, strings.TrimSuffix(tag, ":1") + "@" + digest}
	if diff := cmp.Diff(wantNames, slices.Concat(image.Tags, image.RepoDigests)); diff != "" {
		t.Errorf("the image's names (-want +got):\n%s", diff)
	}

	libc := document.Artifacts.Packages.PackagesByName("libc6")[0]
	if got := libc.Metadata.(pkg.DpkgDBEntry).Source; got != "glibc" {
		t.Errorf("libc6 has the source package %q, want glibc", got)
	}
	ownsSix := func(r artifact.Relationship) bool {
		return r.Type == artifact.OwnershipByFileOverlapRelationship &&
			r.From.(pkg.Package).Name == "python3-six" && r.To.(pkg.Package).Name == "six"
	}
	if !slices.ContainsFunc(document.Relationships, ownsSix) {
		t.Errorf("python3-six does not own six: %v", document.Relationships)
	}
}

// buildGoProgram returns a program that calls strconv.Quote, and has a secret among its build settings.
func buildGoProgram(t *testing.T) string {
	dir := t.TempDir()
	const program = "package main\nimport \"strconv\"\nvar key string\nfunc main() { println(strconv.Quote(key)) }\n"
	testenv.Check(t, os.WriteFile(dir+"/main.go", []byte(program), 0o644))
	testenv.Check(t, os.WriteFile(dir+"/go.mod", []byte("module example.com/app\ngo 1.22\n"), 0o644))

	build := exec.Command("go", "build", "-ldflags=-s", "-tags="+secret, "-o", "app")
	build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(testenv.Must(os.ReadFile(dir + "/app"))(t))
}

func TestRecordHasGoSymbolsAndLeavesTheSBOMUnchanged(t *testing.T) {
	ref, _ := pushLayers(t, []string{"app=" + buildGoProgram(t)})
	published, record := scanWithRecord(t, kusari.FormatCycloneDX, ref)

	stdlib := decodeRecord(t, record).Artifacts.Packages.PackagesByName("stdlib")[0]
	symbols := stdlib.Metadata.(pkg.GolangBinaryBuildinfoEntry).Symbols
	if len(symbols["strconv"]) == 0 || len(symbols["net/http"]) > 0 {
		t.Errorf("got symbols of strconv %q and of net/http %q, want only the first", symbols["strconv"], symbols["net/http"])
	}
	if bytes.Contains(record, []byte(secret)) {
		t.Error("the record contains the build settings")
	}

	varying := regexp.MustCompile(`"(serialNumber|timestamp)":"[^"]*"`)
	plain := scanToSBOM(t, kusari.FormatCycloneDX, "--image", ref)
	withRecord, without := varying.ReplaceAll(published.data, nil), varying.ReplaceAll(plain.data, nil)
	if diff := cmp.Diff(string(without), string(withRecord)); diff != "" {
		t.Errorf("the record changes the SBOM (-without +with):\n%s", diff)
	}
}

func TestScanSucceedsIfTheRecordCannotBeWritten(t *testing.T) {
	ref, _ := pushLayers(t, appFiles[:1])
	got := scanToSBOM(t, kusari.FormatCycloneDX, "--image", ref, "--record", t.TempDir()+"/missing/record.json")
	got.expectPackages(t, "pkg:npm/a@1.0.0")
}

func TestOnlyAJobWithACatalogWritesARecordByDefault(t *testing.T) {
	tests := []struct {
		jobTask *task.Task
		want    string
	}{
		{jobTask: nil, want: ""},
		{jobTask: &task.Task{}, want: ""},
		{jobTask: &task.Task{CatalogURL: "https://catalog.example"}, want: task.RecordFile},
	}
	for _, tt := range tests {
		if got := new(options).recordOutput(tt.jobTask).path; got != tt.want {
			t.Errorf("the task %+v gives the path %q, want %q", tt.jobTask, got, tt.want)
		}
	}
}

func TestTheRecordSaysWhichLayerInstalledAPackage(t *testing.T) {
	const (
		database = "lib/apk/db/installed="
		libssl   = "P:libssl3\nV:3.1.4-r4\nF:etc\nR:ssl.cnf\nF:lib\nR:libssl.so.3\n\n"
		curl     = "P:curl\nV:8.0-r0\nF:usr/bin\nR:curl\n\n"
	)
	ref, layers := pushLayers(t,
		[]string{"etc/os-release=ID=alpine\nVERSION_ID=3.18.4\n", database + libssl, "etc/ssl.cnf=", "lib/libssl.so.3="},
		[]string{database + libssl + curl, "etc/ssl.cnf=edited", "usr/bin/curl="},
	)
	_, record := scanWithRecord(t, kusari.FormatCycloneDX, ref)

	got := map[string]string{}
	for p := range decodeRecord(t, record).Artifacts.Packages.Enumerate() {
		got[p.Name] = p.Locations.ToSlice()[0].Annotations[sbom.InstalledLayerAnnotation]
	}
	if diff := cmp.Diff(map[string]string{"libssl3": layers[0], "curl": layers[1]}, got); diff != "" {
		t.Errorf("the layers (-want +got):\n%s", diff)
	}
}
