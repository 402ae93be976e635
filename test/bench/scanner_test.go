package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
)

// scannerImages are the rows of the comparison.
var scannerImages = []struct {
	// layers names the image's corpus layers, separated by spaces.
	layers string
	// inSyftMean is true if the image counts toward the mean speedup over Syft.
	inSyftMean bool
	runTrivy   bool
}{
	{layers: "debian", inSyftMean: true, runTrivy: true},
	{layers: "debian python", inSyftMean: true, runTrivy: true},
	{layers: "debian java", inSyftMean: true}, // For Java, Trivy needs a database from the internet.
	{layers: "debian node", inSyftMean: true, runTrivy: true},
	{layers: "go", inSyftMean: true, runTrivy: true},
	{layers: "static assets-100"},
	{layers: "static assets-1000"},
	{layers: "apk"},
	{layers: "rpm"},
}

// BenchmarkScanner runs Stocktake's scanner, Syft and Trivy over the same images, from a registry on loopback.
// It prints the results as a Markdown table.
func BenchmarkScanner(b *testing.B) {
	const runs = 3
	images := newCorpus(b, registry.Start(b).Host)

	fmt.Println("\n| Image | Stocktake | Syft | Trivy | Syft's time over ours |\n|---|---|---|---|---|")
	var syftSpeedups, trivySpeedups []float64
	differences := 0
	for _, image := range scannerImages {
		ref := images.push(strings.Fields(image.layers)...)
		ours := measureStocktake(b, runs, ref)

		syft := measureSyft(b, runs, ref)
		differences += printDifferences(ref, ours, syft)
		syftSpeedup := syft.seconds / ours.seconds
		if image.inSyftMean {
			syftSpeedups = append(syftSpeedups, syftSpeedup)
		}

		trivyCell := "not run"
		if image.runTrivy {
			trivy := measureTrivy(b, runs, ref)
			trivySpeedups = append(trivySpeedups, trivy.seconds/ours.seconds)
			trivyCell = trivy.String()
		}
		fmt.Printf("| %s | %s | %s | %s | %.1f |\n", image.layers, ours, syft, trivyCell, syftSpeedup)
	}

	cachedSpeedup, cachedDifferences := compareWithCachedBase(b, images)

	hideTimePerOp(b)
	b.ReportMetric(geometricMean(syftSpeedups), "x-syft")
	b.ReportMetric(slices.Min(syftSpeedups), "x-syft-least")
	b.ReportMetric(geometricMean(trivySpeedups), "x-trivy")
	b.ReportMetric(cachedSpeedup, "x-syft-cached")
	b.ReportMetric(float64(differences+cachedDifferences), "differences")
}

// compareWithCachedBase prints the table's last row. It compares Syft with Stocktake's scanner on images whose
// shared base layer is already in the scanner's cache.
func compareWithCachedBase(b *testing.B, images *corpus) (speedup float64, differences int) {
	cacheFlag := "--cache-dir=" + b.TempDir()
	measureStocktake(b, 1, images.push("debian"), cacheFlag) // This run only fills the cache.

	var ourSeconds, syftSeconds float64
	refs := images.pushSharedBaseImages()
	for _, ref := range refs {
		ours := measureStocktake(b, 1, ref, cacheFlag)
		syft := measureSyft(b, 1, ref)
		differences += printDifferences(ref, ours, syft)
		ourSeconds += ours.seconds
		syftSeconds += syft.seconds
	}

	speedup = syftSeconds / ourSeconds
	fmt.Printf("| %d on a cached base, in all | %.1f s | %.1f s | not run | %.1f |\n\n",
		len(refs), ourSeconds, syftSeconds, speedup)
	return speedup, differences
}

// printDifferences prints the packages that only one of the scanners reported, and returns their number.
func printDifferences(ref string, ours, syft scanResult) int {
	onlyOurs := sets.List(ours.packages.Difference(syft.packages))
	for _, line := range onlyOurs {
		fmt.Printf("%s: only Stocktake has %s", ref, line)
	}
	onlySyft := sets.List(syft.packages.Difference(ours.packages))
	for _, line := range onlySyft {
		fmt.Printf("%s: only Syft has %s", ref, line)
	}
	return len(onlyOurs) + len(onlySyft)
}

func geometricMean(ratios []float64) float64 {
	product := 1.0
	for _, ratio := range ratios {
		product *= ratio
	}
	return math.Pow(product, 1/float64(len(ratios)))
}
