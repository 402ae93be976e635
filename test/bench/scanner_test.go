package bench

import (
	"flag"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
)

// scannerImage is a row of the comparison.
type scannerImage struct {
	name string
	// layers names the image's corpus layers, separated by spaces.
	layers string
	// hasJARs is true if Trivy would need a database from the internet.
	hasJARs bool
}

var scannerImages = []scannerImage{
	{name: "debian", layers: "debian"},
	{name: "python", layers: "debian python"},
	{name: "java", layers: "debian java", hasJARs: true},
	{name: "node", layers: "debian node"},
	{name: "go", layers: "go"},
	{name: "assets-100", layers: "static assets-100"},
	{name: "assets-1000", layers: "static assets-1000"},
	{name: "apk", layers: "apk"},
	{name: "rpm", layers: "rpm"},
	{name: "build", layers: "debian build", hasJARs: true},
	{name: "conda", layers: "debian conda"},
	{name: "wheels", layers: "debian wheels"},
	{name: "fat-jar", layers: "debian fat-jar", hasJARs: true},
	{name: "npm", layers: "debian npm"},
	{name: "100-layers", layers: "debian" + slices99()},
	{name: "zstd", layers: "debian-zstd python-zstd"},
}

func slices99() (layers string) {
	for i := range 99 {
		layers += fmt.Sprint(" slice-", i+1)
	}
	return layers
}

var (
	imagePattern = flag.String("images", "", "a regular expression for the rows of BenchmarkScanner")
	scannerRuns  = flag.Int("runs", 3, "how often BenchmarkScanner runs each scanner on each image")
)

// BenchmarkScanner runs Stocktake's scanner, Syft and Trivy over the same images, from a registry on loopback.
// It prints the results as a Markdown table.
func BenchmarkScanner(b *testing.B) {
	images := newCorpus(b, registry.Start(b).Host)
	wanted := regexp.MustCompile(*imagePattern)

	fmt.Println("\n| Image | The floor | Stocktake | Syft | Trivy | Over Syft | Over Trivy |")
	fmt.Println("|---|---|---|---|---|---|---|")
	var syftSpeedups, trivySpeedups []float64
	differences := 0
	for _, image := range scannerImages {
		if !wanted.MatchString(image.name) {
			continue
		}
		ref := images.push(strings.Fields(image.layers)...)
		floor := measureFloor(b, *scannerRuns, ref)
		ours, syft := measureStocktake(b, *scannerRuns, ref), measureSyft(b, *scannerRuns, ref)
		differences += printDifferences(ref, ours, syft)
		syftSpeedups = append(syftSpeedups, syft.seconds/ours.seconds)

		var trivyCell, trivySpeedup string
		if !image.hasJARs {
			trivy := measureTrivy(b, *scannerRuns, ref)
			trivySpeedups = append(trivySpeedups, trivy.seconds/ours.seconds)
			trivyCell, trivySpeedup = trivy.String(), fmt.Sprintf("%.1f", trivy.seconds/ours.seconds)
		}
		fmt.Printf("| %s | %.2f s | %s | %s | %s | %.1f | %s |\n",
			image.name, floor, ours, syft, trivyCell, syft.seconds/ours.seconds, trivySpeedup)
	}

	hideTimePerOp(b)
	if len(syftSpeedups) > 0 {
		b.ReportMetric(geometricMean(syftSpeedups), "x-syft")
		b.ReportMetric(slices.Min(syftSpeedups), "x-syft-least")
	}
	if len(trivySpeedups) > 0 {
		b.ReportMetric(geometricMean(trivySpeedups), "x-trivy")
	}
	if wanted.MatchString("cached") {
		cachedSpeedup, cachedDifferences := compareWithCachedBase(b, images)
		differences += cachedDifferences
		b.ReportMetric(cachedSpeedup, "x-syft-cached")
	}
	if differences > 0 {
		b.Errorf("%d packages differ from Syft's", differences)
	}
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
	fmt.Printf("| %d on a cached base, in all | | %.1f s | %.1f s | | %.1f | |\n\n",
		len(refs), ourSeconds, syftSeconds, speedup)
	return speedup, differences
}

// printDifferences prints the packages that only one of the scanners reported, and returns their number.
func printDifferences(ref string, ours, syft scanResult) int {
	// Syft does not read conda's records in an image.
	isConda := func(line string) bool { return strings.HasPrefix(line, "pkg:conda/") }
	onlyOurs := slices.DeleteFunc(sets.List(ours.packages.Difference(syft.packages)), isConda)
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
