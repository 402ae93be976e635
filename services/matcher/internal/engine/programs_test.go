package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
)

// programs runs the real scanner and the real grype against a registry on loopback.
type programs struct {
	registry       *registry.Registry
	scanner, grype string
}

func newPrograms(t *testing.T) programs {
	p := programs{grype: testenv.NeedTool(t, "grype"), registry: registry.Start(t)}
	// With the Makefile's flags and directory, it is not linked again.
	run(t, exec.Command("go", "-C", testenv.Root(), "build", "-ldflags", "-s -w", "-o", "bin/", "./cmd/scanner"))
	p.scanner = filepath.Join(testenv.Root(), "bin", "scanner")
	return p
}

func run(t *testing.T, command *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command.Args, err, &stderr)
	}
	return output
}

func (p programs) push(t *testing.T, image v1.Image) (ref string) {
	return p.registry.Host + "/app@" + p.registry.Push(t, "app:1", image)
}

func (p programs) scan(t *testing.T, ref, format string) (record, sbom []byte) {
	dir := t.TempDir()
	command := exec.Command(p.scanner, "sbom", "scan", "--image", ref, "--format", format,
		"--output", dir+"/sbom", "--record", dir+"/record")
	command.Env = []string{"HOME=" + dir, "TMPDIR=" + dir}
	run(t, command)
	return testenv.Must(os.ReadFile(dir + "/record"))(t), testenv.Must(os.ReadFile(dir + "/sbom"))(t)
}

// finding is what is compared between the engine and grype.
type finding struct {
	Name, Version, Advisory, Source, Severity, FixState string
	FixVersions                                         []string
	KnownExploited                                      bool
	Risk                                                float64
}

// String has the risk to a precision that survives JSON.
func (f finding) String() string {
	return fmt.Sprintf("%s %s: %s of %s, %s, %s %v, exploited %t, risk %.6f",
		f.Name, f.Version, f.Advisory, f.Source, f.Severity, f.FixState, sortedSet(f.FixVersions), f.KnownExploited, f.Risk)
}

// linesOf has a line for each copy of a package.
func linesOf(result *vuln.Result) (lines []string) {
	for _, f := range result.Findings {
		a := f.Advisory
		lines = append(lines, finding{
			f.Package.Name, f.Package.Version, a.ID, a.Source, string(a.Severity), string(f.Fix.State), f.Fix.Versions,
			a.KnownExploited, a.Risk,
		}.String())
	}
	slices.Sort(lines)
	return lines
}

// askGrype returns the lines that linesOf should. The program has its defaults, except that it looks for no updates.
func (p programs) askGrype(t *testing.T, database, input string) (lines []string) {
	command := exec.Command(p.grype, input, "--output", "json")
	command.Dir = t.TempDir()
	command.Env = []string{
		"HOME=" + command.Dir, "TMPDIR=" + command.Dir, "GRYPE_DB_CACHE_DIR=" + database,
		"GRYPE_CHECK_FOR_APP_UPDATE=false", "GRYPE_DB_AUTO_UPDATE=false", "GRYPE_DB_UPDATE_URL=http://" + p.registry.Host,
		"GRYPE_REGISTRY_INSECURE_USE_HTTP=true",
	}
	var report struct {
		Matches []struct {
			Artifact      struct{ Name, Version string }
			Vulnerability struct {
				ID, Namespace, Severity string
				Risk                    float64
				KnownExploited          []struct{}
				Fix                     struct {
					State    string
					Versions []string
				}
			}
		}
	}
	testenv.Check(t, json.Unmarshal(run(t, command), &report))
	for _, m := range report.Matches {
		v := m.Vulnerability
		if v.Fix.State == "" {
			v.Fix.State = "unknown"
		}
		lines = append(lines, finding{
			m.Artifact.Name, m.Artifact.Version, v.ID, v.Namespace, v.Severity, v.Fix.State, v.Fix.Versions,
			len(v.KnownExploited) > 0, v.Risk,
		}.String())
	}
	slices.Sort(lines)
	return lines
}
