package cli

import (
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestEachFormatReadsBackAsTheSamePackages(t *testing.T) {
	plain := layertest.Tar(t, `a/package.json={"name":"@team/a","version":"1.0.0","license":"(MIT OR Apache-2.0) AND GPL-2.0-only WITH Classpath-exception-2.0"}`,
		`b/package.json={"name":"b","version":"2.0.0","license":"Proprietary"}`, `c/package.json={"name":"c","version":"3.0.0"}`,
		`d/package.json={"name":"d","version":"4.0.0","license":"ISC"}`)
	want := []sbom.Package{
		{Name: "@team/a", Version: "1.0.0", PURL: "pkg:npm/%40team/a@1.0.0", Licenses: []string{"Apache-2.0", "Classpath-exception-2.0", "GPL-2.0-only", "MIT"}},
		{Name: "b", Version: "2.0.0", PURL: "pkg:npm/b@2.0.0", Licenses: []string{"Proprietary"}},
		{Name: "c", Version: "3.0.0", PURL: "pkg:npm/c@3.0.0"},
		{Name: "d", Version: "4.0.0", PURL: "pkg:npm/d@4.0.0", Licenses: []string{"ISC"}},
	}
	ref, file := push(t, registry.Start(t), plain, plain, types.OCIUncompressedLayer), t.TempDir()+"/sbom.json"
	for _, format := range []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23, kusari.FormatSPDX3} {
		if code, stderr := execute(t, "--image", ref, "--format", string(format), "--output", file); code != 0 {
			t.Fatal(stderr)
		}
		got := testenv.Must(sbom.Packages(testenv.Must(os.ReadFile(file))(t), format))(t)
		if slices.SortFunc(got, sbom.Compare); !cmp.Equal(got, want) {
			t.Errorf("%s: %s", format, cmp.Diff(want, got))
		}
	}
}
