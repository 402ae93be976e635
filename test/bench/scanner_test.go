package bench

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
)

// result is one scanner's run over one image.
type result struct {
	seconds, megabytes float64
	// packages has each one's URL, version, licences, CPEs, layers and dependencies.
	packages sets.Set[string]
}

func (r result) String() string {
	return fmt.Sprintf("%.2f s, %.0f MB (%d)", r.seconds, r.megabytes, len(r.packages))
}

// measure returns the median of runs, each a new process with nothing cached but what args name.
func measure(b *testing.B, runs int, program string, args func(file string) []string) result {
	var results []result
	for range runs {
		dir := b.TempDir()
		file, peak := filepath.Join(dir, "sbom.json"), filepath.Join(dir, "peak")
		// A child of this large process would be charged with its memory. GNU time's is not.
		command := exec.Command(testenv.NeedTool(b, "time"), append([]string{"--format=%M", "--output", peak, program}, args(file)...)...)
		command.Env = append([]string{"HOME=" + dir, "TMPDIR=" + dir, "SYFT_REGISTRY_INSECURE_USE_HTTP=true"}, syftEnv...)
		start := time.Now()
		out, err := command.CombinedOutput()
		seconds := time.Since(start).Seconds()
		if err != nil {
			b.Fatalf("%v: %v: %s", command.Args, err, out)
		}
		fmt.Print(string(out))
		kilobytes := testenv.Must(strconv.ParseFloat(strings.TrimSpace(string(testenv.Must(os.ReadFile(peak))(b))), 64))(b)
		results = append(results, result{seconds, kilobytes * 1024 / 1e6, packagesIn(b, file)})
	}
	slices.SortFunc(results, func(a, b result) int { return int((a.seconds - b.seconds) * 1e6) })
	return results[runs/2]
}

func packagesIn(b *testing.B, file string) sets.Set[string] {
	var bom struct {
		Components []struct {
			Ref                            string `json:"bom-ref"`
			Type, Name, Version, PURL, CPE string
			Licenses                       json.RawMessage
			Properties                     []struct{ Name, Value string }
		}
		Dependencies []struct {
			Ref       string
			DependsOn []string
		}
	}
	testenv.Check(b, json.Unmarshal(testenv.Must(os.ReadFile(file))(b), &bom))
	needs := map[string][]string{}
	for _, d := range bom.Dependencies {
		needs[d.Ref] = d.DependsOn
	}
	packages := sets.New[string]()
	for _, c := range bom.Components {
		if c.Type != "file" && c.Type != "operating-system" {
			packages.Insert(fmt.Sprintln(c.PURL, c.Name, c.Version, string(c.Licenses), c.CPE, c.Properties, needs[c.Ref]))
		}
	}
	return packages
}

// BenchmarkScanner runs our scanner, Syft and Trivy over the same images, from a registry on loopback.
func BenchmarkScanner(b *testing.B) {
	images := newCorpus(b, registry.Start(b).Host)
	ours := func(runs int, ref string, flags ...string) result {
		return measure(b, runs, filepath.Join(testenv.Root(), "bin", "scanner"), func(file string) []string {
			return append([]string{"sbom", "scan", "--image", ref, "--output", file}, flags...)
		})
	}
	differences := 0
	againstSyft := func(runs int, ref string, our result) result {
		syft := measure(b, runs, testenv.NeedTool(b, "syft"), func(file string) []string { return syftArgs(ref, file) })
		for who, only := range map[string]sets.Set[string]{"ours": our.packages.Difference(syft.packages), "Syft": syft.packages.Difference(our.packages)} {
			for _, line := range sets.List(only) {
				differences++
				fmt.Printf("%s: only %s has %s", ref, who, line)
			}
		}
		return syft
	}

	fmt.Println("\n| Image | Stocktake | Syft | Trivy | Syft's time over ours |\n|---|---|---|---|---|")
	var overSyft, overTrivy []float64
	for i, layers := range []string{"debian", "debian python", "debian java", "debian node", "go", "static assets-100", "static assets-1000", "apk", "rpm"} {
		ref, trivy := images.push(strings.Fields(layers)...), "not run"
		our := ours(3, ref)
		syft := againstSyft(3, ref, our)
		if i < 5 {
			overSyft = append(overSyft, syft.seconds/our.seconds)
		}
		if i < 5 && layers != "debian java" { // for Java it needs a database from the internet
			theirs := measure(b, 3, testenv.NeedTool(b, "trivy"), func(file string) []string {
				return []string{
					"image", ref, "--quiet", "--image-src=remote", "--format=cyclonedx", "--output", file, "--skip-version-check",
					"--disable-telemetry", "--skip-db-update", "--skip-java-db-update", "--offline-scan",
				}
			})
			overTrivy, trivy = append(overTrivy, theirs.seconds/our.seconds), theirs.String()
		}
		fmt.Printf("| %s | %s | %s | %s | %.1f |\n", layers, our, syft, trivy, syft.seconds/our.seconds)
	}

	cache := "--cache-dir=" + b.TempDir()
	ours(1, images.push("debian"), cache)
	var cached, uncached float64
	refs := images.onOneBase()
	for _, ref := range refs {
		our := ours(1, ref, cache)
		cached, uncached = cached+our.seconds, uncached+againstSyft(1, ref, our).seconds
	}
	fmt.Printf("| %d on a cached base, in all | %.1f s | %.1f s | not run | %.1f |\n\n", len(refs), cached, uncached, uncached/cached)

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(geometricMean(overSyft), "x-syft")
	b.ReportMetric(slices.Min(overSyft), "x-syft-least")
	b.ReportMetric(geometricMean(overTrivy), "x-trivy")
	b.ReportMetric(uncached/cached, "x-syft-cached")
	b.ReportMetric(float64(differences), "differences")
}

func geometricMean(ratios []float64) float64 {
	product := 1.0
	for _, ratio := range ratios {
		product *= ratio
	}
	return math.Pow(product, 1/float64(len(ratios)))
}
