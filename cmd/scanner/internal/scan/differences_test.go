package scan

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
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

// If Syft comes to agree on one of these, its correction can go.
func TestTheDeliberateDifferencesFromSyft(t *testing.T) {
	files := []ociimage.File{{Name: "opt/conda/conda-meta/libwebp-base-1.3.1-h0_0.json", Data: []byte(
		`{"name":"libwebp-base","version":"1.3.1","build":"h0_0","url":"https://me:hunter2@c.test/t/hunter2/x.conda","channel":"https://c.test/t/hunter2/team"}`)}}
	files = append(files, ociimage.File{Name: "site-packages/marked-1.dist-info/METADATA", Data: []byte("\uFEFFName: marked\nVersion: 1\n")})
	ours := []string{"libwebp-base 1.3.1", "marked 1"}
	for name, field := range map[string]string{
		"author": `"author":["A","B"]`, "repository": `"repository":[{"type":"git","url":"https://a.test"}]`, "homepage": `"homepage":["https://a.test"]`,
		"dependencies": `"dependencies":[]`, "private": `"private":"true"`, "dev": `"devDependencies":{"a":{"version":"1"}}`, "latest": `"latest":"1.0.0"`,
		"description": `"description":["a"]`, "contributors": `"contributors":[{"name":["A"]}]`, "capital": `"Author":7,"Version":"9"`, "bom": `"main":"a.js"`,
	} {
		text := fmt.Sprintf(`{"name":%q,"version":"1.0.0",%s}`, name, field)
		if name == "bom" {
			text = "\uFEFF" + text
		}
		files, ours = append(files, ociimage.File{Name: "node_modules/" + name + "/package.json", Data: []byte(text)}), append(ours, name+" 1.0.0")
	}
	var status string
	for name, words := range map[string]string{
		"leaving": "deinstall ok installed", "purged": "purge ok config-files", "removed": "install ok config-files", "wanted": "install ok not-installed",
		"half": "install reinstreq half-installed", "gone": "deinstall ok config-files",
	} {
		status += fmt.Sprintf("Package: %s\nStatus: %s\nVersion: 1\n\n", name, words)
	}
	files = append(files, ociimage.File{Name: "var/lib/dpkg/status", Data: []byte(status)})
	ours = append(ours, "leaving 1", "half 1")

	listed := func(document *syftsbom.SBOM) (names []string) {
		for p := range document.Artifacts.Packages.Enumerate() {
			names = append(names, p.Name+" "+p.Version)
		}
		return slices.Sorted(slices.Values(names))
	}
	img, saved := save(t, files)
	if diff := cmp.Diff([]string{"half 1", "purged 1", "removed 1", "wanted 1"}, listed(stockSyft(t, img))); diff != "" {
		t.Errorf("Syft has changed: %s", diff)
	}
	document := testenv.Must(newScanner(t).Tarball(t.Context(), saved))(t)
	if diff := cmp.Diff(slices.Sorted(slices.Values(ours)), listed(document)); diff != "" {
		t.Error(diff)
	}
	for _, format := range []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23} {
		var out strings.Builder
		testenv.Check(t, Encode(&out, document, format))
		if !strings.Contains(out.String(), "pkg:conda/libwebp-base@1.3.1?build=h0_0") || strings.Contains(out.String(), "hunter2") {
			t.Errorf("%s lacks the conda package's URL, or holds its channel's credentials", format)
		}
	}
}

// The benchmark's images get the same test through the catalog, in make test-corpus.
func TestEveryPackageOfEveryEcosystemIsFoundInEverySpelling(t *testing.T) {
	_, saved := save(t, fixtures(t)...)
	var out bytes.Buffer
	testenv.Check(t, Encode(&out, testenv.Must(newScanner(t).Tarball(t.Context(), saved))(t), kusari.FormatCycloneDX))
	packages, kinds := testenv.Must(sbom.Packages(out.Bytes(), kusari.FormatCycloneDX))(t), map[string]bool{}
	for _, p := range packages {
		kinds[sbom.ParsePURL(p).Type] = true
		for _, asked := range spelling.Of(p, 1) {
			q, err := match.Parse(asked.Package, asked.Version, nil)
			if err != nil {
				t.Errorf("%+v is refused: %v", asked, err)
			} else if keys := match.Keys(p); q.Match(p) == match.None || !slices.ContainsFunc(q.Keys(keys), func(key string) bool { return slices.Contains(keys, key) }) {
				t.Errorf("%+v misses %s %s %s", asked, p.Name, p.Version, p.PURL)
			} else if err := q.Check(func() []sbom.Package { return []sbom.Package{p} }); err != nil {
				t.Errorf("%+v is refused: %v", asked, err)
			}
		}
	}
	if len(kinds) < 15 {
		t.Errorf("the fixtures have only %v", kinds)
	}
}
