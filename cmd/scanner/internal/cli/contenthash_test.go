package cli

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const runAsScanner = "RUN_AS_SCANNER"

func TestMain(m *testing.M) {
	if os.Getenv(runAsScanner) != "" {
		Command().Main()
	}
	m.Run()
}

// scanInSubprocess scans as a Job does. Within one process, the SPDX 3 library carries the creation time of its first
// document over into later ones.
func scanInSubprocess(t *testing.T, format kusari.ScanFormat, ref string) []byte {
	command := exec.Command(os.Args[0], "sbom", "scan", "--format", string(format), "--image", ref)
	command.Env = append(os.Environ(), runAsScanner+"=true", "DOCKER_CONFIG="+t.TempDir())
	return testenv.Must(command.Output())(t)
}

// A Job relies on this to add nothing to an output after a rescan.
func TestTwoScansOfOneImageHaveTheSameContentHash(t *testing.T) {
	ref := pushTar(t, registry.Start(t), layertest.Tar(t,
		`a/package.json={"name":"a","version":"1.2.3","license":"MIT OR Apache-2.0"}`,
		"var/lib/dpkg/status=Package: b\nStatus: install ok installed\nVersion: 1\nDepends: c\n\n"+
			"Package: c\nStatus: install ok installed\nVersion: 2\n\n",
		"etc/os-release=ID=debian\n"))
	hash := func(data []byte) string { return testenv.Must(sbom.ContentHash(data))(t) }

	for _, format := range allFormats {
		first := scanInSubprocess(t, format, ref)
		second := scanInSubprocess(t, format, ref)
		if bytes.Equal(first, second) || hash(first) != hash(second) {
			t.Errorf("%s: want other bytes with the same hash, got\n%s\n%s", format, first, second)
		}
		// Another image would differ in its digest too, so the package is changed in the SBOM.
		if changed := bytes.ReplaceAll(second, []byte(`"1.2.3"`), []byte(`"1.2.4"`)); hash(changed) == hash(first) {
			t.Errorf("%s: the hash ignores a package's version", format)
		}
	}
}
