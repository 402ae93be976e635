package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

const (
	grypeSample = 20
	// grypeConcurrency is the matcher's default number of workers.
	grypeConcurrency = 2
)

// grype runs the grype program with a database of its own, and with every update turned off.
type grype struct{ program, dir string }

func newGrype(b *testing.B, site string) grype {
	g := grype{program: testenv.NeedTool(b, "grype"), dir: b.TempDir()}
	archives := testenv.Must(filepath.Glob(filepath.Join(site, "v6", "*.tar.zst")))(b)
	testenv.Must(g.run("db", "import", archives[0]))(b)
	return g
}

func (g grype) run(args ...string) ([]byte, error) {
	command := exec.Command(g.program, args...)
	command.Dir = g.dir
	command.Env = []string{
		"HOME=" + g.dir, "GRYPE_DB_CACHE_DIR=" + filepath.Join(g.dir, "db"),
		"GRYPE_CHECK_FOR_APP_UPDATE=false", "GRYPE_DB_AUTO_UPDATE=false", "GRYPE_DB_VALIDATE_AGE=false",
		// The matcher does not read its whole database for each image either.
		"GRYPE_DB_VALIDATE_BY_HASH_ON_START=false",
	}
	command.Stderr = os.Stderr
	return command.Output()
}

func (g grype) databaseMB(b *testing.B) float64 {
	return float64(testenv.Must(os.Stat(filepath.Join(g.dir, "db", "6", "vulnerability.db")))(b).Size()) / megabyte
}

// sample matches the first images. It returns the elapsed time for each, and how many findings each has.
func (g grype) sample(b *testing.B) (perImage time.Duration, findings []int) {
	recordOf := func(image int) string { return filepath.Join(g.dir, fmt.Sprint(image, ".json")) }
	for image := range grypeSample {
		testenv.Check(b, os.WriteFile(recordOf(image), syntheticRecord(image), 0o644))
	}

	outputs := make([][]byte, grypeSample)
	var group errgroup.Group
	group.SetLimit(grypeConcurrency)
	start := time.Now()
	for image := range outputs {
		group.Go(func() (err error) {
			outputs[image], err = g.run("sbom:"+recordOf(image), "--quiet", "--output=json")
			return err
		})
	}
	testenv.Check(b, group.Wait())
	perImage = time.Since(start) / grypeSample

	for _, output := range outputs {
		var report struct{ Matches []struct{} }
		testenv.Check(b, json.Unmarshal(output, &report))
		findings = append(findings, len(report.Matches))
	}
	return perImage, findings
}
