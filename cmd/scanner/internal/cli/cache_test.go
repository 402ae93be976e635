package cli

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestCachedLayerIsNotDownloadedAgainUnlessItsEntryIsDamaged(t *testing.T) {
	// The filter does not predict the link's target, so an uncached scan downloads the layer twice.
	layer := layertest.Tar(t, `data={"name":"left","version":"1.0.0"}`, "app/package.json -> ../data")
	reg, downloads := startCountingRegistry(t, layer)
	ref := pushTar(t, reg, layer)
	cacheDir := t.TempDir()
	expectDownloads := func(when string, want int32) {
		t.Helper()
		scanToSBOM(t, kusari.FormatCycloneDX, "--image", ref, "--cache-dir", cacheDir).expectPackages(t, npmPackageURL)
		if got := downloads.Swap(0); got != want {
			t.Errorf("%s: got %d downloads, want %d", when, got, want)
		}
	}

	expectDownloads("with an empty cache", 2)
	expectDownloads("with a cached layer", 0)

	entryPath := testenv.Must(filepath.Glob(cacheDir + "/*"))(t)[0]
	entry := testenv.Must(os.ReadFile(entryPath))(t)
	damagedEntries := [][]byte{nil, entry[:len(entry)-1], bytes.Replace(entry, []byte("left"), []byte("evil"), 1)}
	for _, damaged := range damagedEntries {
		testenv.Check(t, os.WriteFile(entryPath, damaged, 0o644))
		expectDownloads("with a damaged entry", 2)
		expectDownloads("after the entry was replaced", 0)
	}
}

func TestACachedLayerIsUsedOnlyForAnImageThatCouldPullIt(t *testing.T) {
	layer := layertest.Tar(t, npmPackageFile)
	withhold := func(part string, answersHEAD bool) registry.Interceptor {
		return func(w http.ResponseWriter, r *http.Request) bool {
			isWithheld := strings.HasSuffix(r.URL.Path, part+"/blobs/"+digestOf(layer).String())
			if isWithheld && (r.Method != http.MethodHead || !answersHEAD) {
				w.WriteHeader(http.StatusNotFound)
			}
			return isWithheld
		}
	}
	reg := registry.Start(t, withhold("/other", false))
	cacheDir := t.TempDir()
	ref := pushTar(t, reg, layer)
	scanToSBOM(t, kusari.FormatCycloneDX, "--image", ref, "--cache-dir", cacheDir).expectPackages(t, npmPackageURL)

	reg.Push(t, "other:1", testenv.Must(remote.Image(testenv.Must(name.ParseReference(ref))(t)))(t))
	for what, ref := range map[string]string{
		"a repository that lacks the layer": reg.Host + "/other:1",
		"a registry that claims to have it": pushTar(t, registry.Start(t, withhold("/app", true)), layer),
	} {
		output := t.TempDir()
		exitCode, _ := runScan(t, "--image", ref, "--cache-dir", cacheDir, "--output", output+"/sbom.json")
		if exitCode == 0 {
			t.Errorf("%s got an SBOM", what)
		}
		expectEmptyDir(t, output)
	}
}

func TestUnusableCacheDirectoryDoesNotFailTheScan(t *testing.T) {
	ref := pushTar(t, registry.Start(t), layertest.Tar(t, npmPackageFile))
	regularFile := t.TempDir() + "/file"
	testenv.Check(t, os.WriteFile(regularFile, nil, 0o644))

	got := scanToSBOM(t, kusari.FormatCycloneDX, "--image", ref, "--cache-dir", regularFile+"/cache")
	got.expectPackages(t, npmPackageURL)
}

func TestConcurrentScansKeepTheCacheWithinItsSize(t *testing.T) {
	const cacheSize = 50_000
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	reg := registry.Start(t)
	cacheDir := t.TempDir()
	unrelatedFile := cacheDir + "/unrelated"
	testenv.Check(t, os.WriteFile(unrelatedFile, nil, 0o644))

	// Six different layers are scanned twice each. Each takes a quarter of the cache.
	var scans sync.WaitGroup
	for i := range 12 {
		layer := layertest.Tar(t, npmPackageFile, fmt.Sprint("LICENSE=", i%6, strings.Repeat(" ", cacheSize/4)))
		args := []string{
			"sbom", "scan",
			"--image", pushTar(t, reg, layer),
			"--output", t.TempDir() + "/sbom.json",
			"--cache-dir", cacheDir,
			"--cache-size", strconv.Itoa(cacheSize),
		}
		scans.Go(func() {
			if exitCode := Command().Execute(t.Context(), args, t.Output()); exitCode != 0 {
				t.Errorf("a scan exited with %d", exitCode)
			}
		})
	}
	scans.Wait()

	var total int64
	for _, entry := range testenv.Must(os.ReadDir(cacheDir))(t) {
		total += testenv.Must(entry.Info())(t).Size()
	}
	if total > cacheSize || total < cacheSize/4 {
		t.Errorf("the cache holds %d bytes, want %d to %d", total, cacheSize/4, cacheSize)
	}
	if _, err := os.Stat(unrelatedFile); err != nil {
		t.Errorf("a file that the cache does not own was removed: %v", err)
	}
}

func TestLoweredLimitsApplyToCachedLayers(t *testing.T) {
	ref := pushTar(t, registry.Start(t), layertest.Tar(t, npmPackageFile, "app.jar="+nestedJAR(t, 3)))
	cacheDir := t.TempDir()
	argsWith := func(flag string) []string {
		return []string{"--image", ref, "--output", t.TempDir() + "/sbom.json", "--cache-dir", cacheDir, flag}
	}
	mustScan(t, argsWith("--max-nesting=3")...)

	if _, stderr := runScan(t, argsWith("--max-nesting=2")...); !strings.Contains(stderr, "more than 2 deep") {
		t.Errorf("got %q, want an error about nesting", stderr)
	}

	mustScan(t, argsWith("--cache-size=10")...)
	expectEmptyDir(t, cacheDir)
}
