package sbom

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func readText(t *testing.T, text string, format kusari.ScanFormat) *Document {
	t.Helper()
	return testenv.Must(Read(strings.NewReader(text), format))(t)
}

func cycloneDXWith(fields string) string {
	return `{"bomFormat":"CycloneDX","specVersion":"1.6",` + fields + `}`
}

// The files are excerpts of what Trivy 0.70 wrote. The scanner's own tests cover what Syft writes.
func TestDetailsAreReadAsTrivyWritesThem(t *testing.T) {
	const (
		baseLayer = "sha256:3b4965fee4615cbabfe7d7c88f6a56f360d2ad694376bf03205211ce2c6d3c3c"
		appLayer  = "sha256:fcae531717233c38158743ca8a2f0cac53e61543f121386bd1031f7eed69683a"
	)
	want := map[string]*Details{
		"accepts":     {Paths: []string{"app/node_modules/accepts/package.json"}, Layer: appLayer},
		"bsdutils":    {Layer: baseLayer, SourceName: "util-linux", SourceVersion: "2.38.1-5+deb12u4"},
		"libattr1":    {Layer: baseLayer, SourceName: "attr", SourceVersion: "1:2.5.1-4"},
		"debianutils": {Layer: baseLayer},
		"base-files":  {Layer: baseLayer},
		"bash": {
			Layer: baseLayer, SourceName: "bash", SourceVersion: "5.2.15-2",
			DependsOn: []string{
				"pkg:deb/debian/base-files@12.4%2Bdeb12u15?arch=amd64&distro=debian-12.15",
				"pkg:deb/debian/debianutils@5.7-0.5~deb12u1?arch=amd64&distro=debian-12.15",
			},
		},
	}
	wantDistro := &catalogapi.Distro{ID: "debian", Version: "12.15"}
	for _, format := range []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23} {
		document := readText(t, string(testenv.Must(os.ReadFile("testdata/trivy."+Extension(format)))(t)), format)
		got := map[string]*Details{}
		for _, p := range document.Packages {
			got[p.Name] = p.Details
		}
		if diff := cmp.Diff(want, got) + cmp.Diff(wantDistro, document.Distro); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format, diff)
		}
	}
}

func TestDistributionIsReadFromAPackageURL(t *testing.T) {
	for purl, want := range map[string]*catalogapi.Distro{
		"pkg:rpm/opensuse/a@1?distro=opensuse-leap-15.5": {ID: "opensuse-leap", Version: "15.5"},
		"pkg:alpm/arch/a@1?distro=arch":                  {ID: "arch"},
		"pkg:apk/alpine/a@1?distro=3.16":                 nil,
		"pkg:npm/a@1?distro=debian-12":                   nil,
	} {
		if diff := cmp.Diff(want, distroFromURLs([]Package{{PURL: purl}})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", purl, diff)
		}
	}
}

func TestDependenciesJoinOnlyPackagesInAnyOrder(t *testing.T) {
	document := readText(t, cycloneDXWith(`
		"dependencies":[7,{"ref":"a","dependsOn":["b","b","a","os","absent"]},{"ref":"os","dependsOn":["a"]}],
		"components":[{"bom-ref":"a","name":"a"},{"bom-ref":"b","name":"b","version":"2"},
			{"bom-ref":"os","type":"operating-system"}]`), kusari.FormatCycloneDX)
	if diff := cmp.Diff([]string{"b@2"}, document.Packages[0].Details.DependsOn); diff != "" {
		t.Errorf("dependencies (-want +got):\n%s", diff)
	}
}

func TestMalformedDetailsDoNotHideThePackages(t *testing.T) {
	for _, dependencies := range []string{`"none"`, `{"a":["b"]}`, `[[]]`, `[{"ref":1}]`, `null`} {
		text := cycloneDXWith(`"dependencies":` + dependencies + `,"components":[{"name":"a","cpe":7}]`)
		if got := readText(t, text, kusari.FormatCycloneDX).Packages; len(got) != 1 {
			t.Errorf("with the dependencies %s, got the packages %v, want one", dependencies, got)
		}
	}
}

func TestDetailsAreBoundedAndNoPackageIsLost(t *testing.T) {
	// Short IDs stand for long URLs, so a small document describes 90 MB of dependencies.
	const count = 150
	var components, ids, dependencies []string
	for i := range count {
		purl := fmt.Sprintf("pkg:npm/%s@%d", strings.Repeat("a", 4000), i)
		components = append(components, fmt.Sprintf(`{"bom-ref":"%d","name":"a","purl":%q}`, i, purl))
		ids = append(ids, fmt.Sprintf(`"%d"`, i))
	}
	for _, id := range ids {
		dependencies = append(dependencies, fmt.Sprintf(`{"ref":%s,"dependsOn":[%s]}`, id, strings.Join(ids, ",")))
	}
	text := fmt.Sprintf(`"components":[%s],"dependencies":[%s]`,
		strings.Join(components, ","), strings.Join(dependencies, ","))

	document := readText(t, cycloneDXWith(text), kusari.FormatCycloneDX)
	var size int
	for _, p := range document.Packages {
		for _, name := range p.Details.DependsOn {
			size += len(name)
		}
	}
	if len(document.Packages) != count || size == 0 || size > maxDetailBytes {
		t.Errorf("got %d packages with %d bytes of dependencies, want %d with up to %d",
			len(document.Packages), size, count, maxDetailBytes)
	}
}

func TestPackagesHasNoDetails(t *testing.T) {
	text := cycloneDXWith(`"components":[{"name":"a","cpe":"cpe:/a:a:a"}]`)
	packages := testenv.Must(Packages([]byte(text), kusari.FormatCycloneDX))(t)
	if got := string(testenv.Must(json.Marshal(packages))(t)); strings.Contains(got, "details") {
		t.Errorf("got %s", got)
	}
}

func TestAnSBOMOrATruncatedRecordIsNotARecord(t *testing.T) {
	const valid = `{"artifacts":[{"name":"a"}],"schema":{"version":"16.0.0"}}`
	testenv.Must(ReadRecord(strings.NewReader(valid)))(t)

	invalid := []string{cycloneDXWith(`"components":[]`), `{"artifacts":[]}`}
	for length := range len(valid) {
		invalid = append(invalid, valid[:length])
	}
	for _, text := range invalid {
		if _, err := ReadRecord(strings.NewReader(text)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestRecordAddsDetailsOnlyToTheSameCopyOfAPackage(t *testing.T) {
	at := func(path, layer string) Package {
		return Package{Name: "a", Version: "1", Path: path, Details: &Details{Layer: layer}}
	}
	distro := &catalogapi.Distro{ID: "debian"}
	document := &Document{Packages: []Package{at("/x", ""), at("/y", "own")}, Distro: distro}
	document.AddDetails(nil)
	document.AddDetails(&Document{Packages: []Package{at("/x", "recorded"), at("/z", "other")}})

	want := &Document{Packages: []Package{at("/x", "recorded"), at("/y", "own")}, Distro: distro}
	if diff := cmp.Diff(want, document); diff != "" {
		t.Errorf("the document (-want +got):\n%s", diff)
	}
}

func TestARecordSaysWhichLayerInstalledAPackage(t *testing.T) {
	const record = `{"schema":{"version":"16.0.0"},` +
		`"source":{"metadata":{"layers":[{"digest":"base"},{"digest":"apt"}]}},"artifacts":[{"name":"a",` +
		`"locations":[{"layerID":"apt","annotations":{"` + InstalledLayerAnnotation + `":"base"}}]}]}`
	document := testenv.Must(ReadRecord(strings.NewReader(record)))(t)
	details := document.Packages[0].Details
	if got := fmt.Sprintln(document.Layers, details.Layer, details.InstalledLayer); got != "[base apt] apt base\n" {
		t.Errorf("got the layers %q", got)
	}
}
