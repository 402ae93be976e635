package findings

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// BenchmarkNewDatabase stores new results for 5,000 SBOMs of 300 findings each, of which 60,000 are distinct. Each of
// the 20,000 advisories has a new score.
func BenchmarkNewDatabase(b *testing.B) {
	const sboms, perSBOM, distinct, batchSize = 5000, 300, 60_000, 50
	checksums := make([]string, sboms)
	for i := range checksums {
		checksums[i] = fmt.Sprintf("sha256:%064d", i)
	}
	f := newFixture(b, checksums...)

	round := 0
	putAll := func() {
		round++
		pool := findingPool(distinct, float64(round))
		results := map[string]*vuln.Result{}
		for i, checksum := range checksums {
			results[checksum] = &vuln.Result{Findings: pool[i*97%(distinct-perSBOM):][:perSBOM]}
			if len(results) == batchSize {
				testenv.Check(b, f.Put(b.Context(), fmt.Sprint(round), results))
				clear(results)
			}
		}
	}
	began := time.Now()
	putAll()
	first := time.Since(began)
	for b.Loop() {
		putAll()
	}

	began = time.Now()
	f.restart()
	b.ReportMetric(time.Since(began).Seconds(), "open-s")
	b.ReportMetric(first.Seconds(), "first-s")
	var memory runtime.MemStats
	f.Snapshot().Named("")
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc>>20), "heap-MiB")
	runtime.KeepAlive(f)
}

func findingPool(size int, risk float64) []vuln.Finding {
	pool := make([]vuln.Finding, size)
	for i := range pool {
		pool[i] = finding(fmt.Sprint("CVE-2026-", i/3), fmt.Sprint("package-", i/30, "-", i%3), fmt.Sprint("GHSA-", i/3))
		pool[i].Package.PURL = "pkg:deb/debian/" + pool[i].Package.Name + "@1?arch=amd64&distro=debian-12"
		pool[i].Fix = catalogapi.Fix{State: catalogapi.FixAvailable, Versions: []string{"1.2.3-4+deb12u1"}}
		pool[i].Layer = fmt.Sprintf("sha256:%064d", i%5)
		pool[i].Advisory.Description, pool[i].Advisory.Risk = strings.Repeat("text ", 100), risk
		pool[i].Advisory = pool[i-i%3].Advisory
	}
	return pool
}
