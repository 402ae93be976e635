package scan

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	syftsbom "github.com/anchore/syft/syft/sbom"
	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/spelling"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func packageJSON(name, extraField string) ociimage.File {
	content := fmt.Sprintf(`{"name":%q,"version":"1.0.0",%s}`, name, extraField)
	return ociimage.File{Name: "node_modules/" + name + "/package.json", Data: []byte(content)}
}

func withBOM(file ociimage.File) ociimage.File {
	file.Data = append([]byte("\uFEFF"), file.Data...)
	return file
}

func dpkgEntry(name, status string) string {
	return fmt.Sprintf("Package: %s\nStatus: %s\nVersion: 1\n\n", name, status)
}

// packageVersions returns the versions of each package, by its name.
func packageVersions(document *syftsbom.SBOM) map[string][]string {
	versions := map[string][]string{}
	for p := range document.Artifacts.Packages.Enumerate() {
		versions[p.Name] = append(versions[p.Name], p.Version)
	}
	return versions
}

const channelPassword = "hunter2"

var condaPackage = ociimage.File{
	Name: "opt/conda/conda-meta/libwebp-base-1.3.1-h0_0.json",
	Data: []byte(`{"name":"libwebp-base","version":"1.3.1","build":"h0_0",` +
		`"url":"https://me:` + channelPassword + `@c.test/t/` + channelPassword + `/x.conda",` +
		`"channel":"https://c.test/t/` + channelPassword + `/team"}`),
}

// If a later Syft gets one of these right, remove the matching correction from package syftfix.
func TestScannerCorrectsThePackagesThatSyftGetsWrong(t *testing.T) {
	dpkgStatus := dpkgEntry("leaving", "deinstall ok installed") +
		dpkgEntry("purged", "purge ok config-files") +
		dpkgEntry("removed", "install ok config-files") +
		dpkgEntry("wanted", "install ok not-installed") +
		dpkgEntry("half", "install reinstreq half-installed") +
		dpkgEntry("gone", "deinstall ok config-files")
	img, tarballPath := saveImage(t, []ociimage.File{
		condaPackage,
		{Name: "var/lib/dpkg/status", Data: []byte(dpkgStatus)},
		withBOM(ociimage.File{
			Name: "site-packages/marked-1.dist-info/METADATA",
			Data: []byte("Name: marked\nVersion: 1\n"),
		}),
		withBOM(packageJSON("bom", `"main":"a.js"`)),
		packageJSON("author", `"author":["A","B"]`),
		packageJSON("capital", `"Author":7,"Version":"9"`),
		packageJSON("contributors", `"contributors":[{"name":["A"]}]`),
		packageJSON("dependencies", `"dependencies":[]`),
		packageJSON("description", `"description":["a"]`),
		packageJSON("dev", `"devDependencies":{"a":{"version":"1"}}`),
		packageJSON("homepage", `"homepage":["https://a.test"]`),
		packageJSON("latest", `"latest":"1.0.0"`),
		packageJSON("private", `"private":"true"`),
		packageJSON("repository", `"repository":[{"type":"git","url":"https://a.test"}]`),
	})

	wantFromSyft := map[string][]string{"half": {"1"}, "purged": {"1"}, "removed": {"1"}, "wanted": {"1"}}
	if diff := cmp.Diff(wantFromSyft, packageVersions(scanWithUnmodifiedSyft(t, img))); diff != "" {
		t.Errorf("Syft has changed (-want +got):\n%s", diff)
	}

	want := map[string][]string{
		"libwebp-base": {"1.3.1"},
		"leaving":      {"1"},
		"half":         {"1"},
		"marked":       {"1"},
		"bom":          {"1.0.0"},
		"author":       {"1.0.0"},
		"capital":      {"1.0.0"},
		"contributors": {"1.0.0"},
		"dependencies": {"1.0.0"},
		"description":  {"1.0.0"},
		"dev":          {"1.0.0"},
		"homepage":     {"1.0.0"},
		"latest":       {"1.0.0"},
		"private":      {"1.0.0"},
		"repository":   {"1.0.0"},
	}
	document := testenv.Must(newScanner(t).Tarball(t.Context(), tarballPath))(t)
	if diff := cmp.Diff(want, packageVersions(document)); diff != "" {
		t.Errorf("packages (-want +got):\n%s", diff)
	}
}

func TestCondaPackageHasAURLAndNoChannelCredentials(t *testing.T) {
	_, tarballPath := saveImage(t, []ociimage.File{condaPackage})
	document := testenv.Must(newScanner(t).Tarball(t.Context(), tarballPath))(t)

	for _, format := range []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23} {
		var encoded bytes.Buffer
		testenv.Check(t, Encode(&encoded, document, format))

		const wantPURL = "pkg:conda/libwebp-base@1.3.1?build=h0_0"
		packages := testenv.Must(sbom.Packages(encoded.Bytes(), format))(t)
		if len(packages) != 1 || packages[0].PURL != wantPURL {
			t.Errorf("%s lists %+v, want %s", format, packages, wantPURL)
		}
		if bytes.Contains(encoded.Bytes(), []byte(channelPassword)) {
			t.Errorf("%s contains the channel's credentials", format)
		}
	}
}

// make test-corpus runs the same searches on the benchmark's images, through the catalog.
func TestEveryPackageOfEveryEcosystemIsFoundInEverySpelling(t *testing.T) {
	_, tarballPath := saveImage(t, fixtureLayers(t)...)
	document := testenv.Must(newScanner(t).Tarball(t.Context(), tarballPath))(t)
	var encoded bytes.Buffer
	testenv.Check(t, Encode(&encoded, document, kusari.FormatCycloneDX))

	purlTypes := map[string]bool{}
	for _, p := range testenv.Must(sbom.Packages(encoded.Bytes(), kusari.FormatCycloneDX))(t) {
		purlTypes[sbom.ParsePURL(p).Type] = true
		for _, query := range spelling.Of(p, 1) {
			if err := checkSearchFinds(query, p); err != nil {
				t.Errorf("searching %+v for %s %s (%s): %v", query, p.Name, p.Version, p.PURL, err)
			}
		}
	}
	if len(purlTypes) < 15 {
		t.Errorf("the fixtures have only the types %v", purlTypes)
	}
}

func checkSearchFinds(query spelling.Query, p sbom.Package) error {
	q, err := match.Parse(query.Package, query.Version, nil)
	if err != nil {
		return err
	}
	if q.Match(p) == match.None {
		return errors.New("the package does not match")
	}

	packageKeys := match.Keys(p)
	isPackageKey := func(key string) bool { return slices.Contains(packageKeys, key) }
	if !slices.ContainsFunc(q.Keys(packageKeys), isPackageKey) {
		return errors.New("no index key leads to the package")
	}
	return q.Check(func() []sbom.Package { return []sbom.Package{p} })
}
