package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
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
)

// scanResult describes one scanner's run over one image.
type scanResult struct {
	seconds float64
	peakMB  float64
	// packages has one line for each package, with its URL, version, licenses, CPEs, layers and dependencies.
	packages sets.Set[string]
}

func (r scanResult) String() string {
	return fmt.Sprintf("%.2f s, %.0f MB (%d)", r.seconds, r.peakMB, len(r.packages))
}

// argsFunc returns the arguments that make a scanner write CycloneDX to outputFile.
type argsFunc func(outputFile string) []string

func scannerBinary() string {
	return filepath.Join(testenv.Root(), "bin", "scanner")
}

func measureStocktake(b *testing.B, runs int, ref string, flags ...string) scanResult {
	return medianRun(b, runs, scannerBinary(), func(outputFile string) []string {
		return append([]string{"sbom", "scan", "--image", ref, "--output", outputFile}, flags...)
	})
}

func measureSyft(b *testing.B, runs int, ref string) scanResult {
	return medianRun(b, runs, testenv.NeedTool(b, "syft"), func(outputFile string) []string {
		return syftArgs(ref, outputFile)
	})
}

var syftEnv = []string{"SYFT_CHECK_FOR_APP_UPDATE=false", "SYFT_FILE_METADATA_SELECTION=none"}

// syftArgs makes Syft do the same work as Stocktake's scanner: it lists packages, but not files.
func syftArgs(ref, outputFile string) []string {
	return []string{
		"scan", "registry:" + ref, "--quiet", "--select-catalogers=-file",
		"--output", "cyclonedx-json@1.6=" + outputFile,
	}
}

func measureTrivy(b *testing.B, runs int, ref string) scanResult {
	return medianRun(b, runs, testenv.NeedTool(b, "trivy"), func(outputFile string) []string {
		return []string{
			"image", ref, "--quiet", "--image-src=remote", "--format=cyclonedx", "--output", outputFile,
			"--skip-version-check", "--disable-telemetry", "--skip-db-update", "--skip-java-db-update", "--offline-scan",
		}
	})
}

// medianRun runs a scanner several times, and returns the run with the median duration.
func medianRun(b *testing.B, runs int, program string, args argsFunc) scanResult {
	var results []scanResult
	for range runs {
		results = append(results, runOnce(b, program, args))
	}
	slices.SortFunc(results, func(x, y scanResult) int { return cmp.Compare(x.seconds, y.seconds) })
	return results[runs/2]
}

// runOnce runs a scanner with an empty home directory, so it has no cache unless its arguments name one.
func runOnce(b *testing.B, program string, args argsFunc) scanResult {
	dir := b.TempDir()
	sbomFile := filepath.Join(dir, "sbom.json")
	peakFile := filepath.Join(dir, "peak")

	// The peak memory of a direct child would include that of this large process, so GNU time starts the scanner.
	timeArgs := append([]string{"--format=%M", "--output", peakFile, program}, args(sbomFile)...)
	command := exec.Command(testenv.NeedTool(b, "time"), timeArgs...)
	command.Env = append([]string{"HOME=" + dir, "TMPDIR=" + dir, "SYFT_REGISTRY_INSECURE_USE_HTTP=true"}, syftEnv...)

	start := time.Now()
	output, err := command.CombinedOutput()
	elapsed := time.Since(start)
	if err != nil {
		b.Fatalf("%v: %v: %s", command.Args, err, output)
	}
	fmt.Print(string(output))

	peakText := string(testenv.Must(os.ReadFile(peakFile))(b))
	peakKiB := testenv.Must(strconv.ParseFloat(strings.TrimSpace(peakText), 64))(b)
	return scanResult{
		seconds:  elapsed.Seconds(),
		peakMB:   peakKiB * 1024 / megabyte,
		packages: readPackages(b, sbomFile),
	}
}

// cycloneDX has the fields on which the scanners' results are compared.
type cycloneDX struct {
	Components []struct {
		Ref        string `json:"bom-ref"`
		Type       string
		Name       string
		Version    string
		PURL       string
		CPE        string
		Licenses   json.RawMessage
		Properties []struct{ Name, Value string }
	}
	Dependencies []struct {
		Ref       string
		DependsOn []string
	}
}

func readPackages(b *testing.B, sbomFile string) sets.Set[string] {
	var document cycloneDX
	testenv.Check(b, json.Unmarshal(testenv.Must(os.ReadFile(sbomFile))(b), &document))

	dependsOn := map[string][]string{}
	for _, dependency := range document.Dependencies {
		for _, ref := range dependency.DependsOn {
			// Of two copies of a Python package in one directory, Syft picks whichever it happens to parse last.
			if strings.HasPrefix(ref, "pkg:pypi/") {
				ref, _, _ = strings.Cut(ref, "@")
			}
			dependsOn[dependency.Ref] = append(dependsOn[dependency.Ref], ref)
		}
	}

	packages := sets.New[string]()
	for _, c := range document.Components {
		if c.Type == "file" || c.Type == "operating-system" {
			continue
		}
		line := fmt.Sprintln(c.PURL, c.Name, c.Version, string(c.Licenses), c.CPE, c.Properties, dependsOn[c.Ref])
		packages.Insert(line)
	}
	return packages
}
