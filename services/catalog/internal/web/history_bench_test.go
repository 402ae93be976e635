package web

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/synthetic"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

// pastQuestions are the requests whose latency is measured. Each gives the path of its i-th.
var pastQuestions = []struct {
	name    string
	samples int
	path    func(i int) string
	get     func(*testing.B, string) catalogapi.Verdict
}{
	{"find-at-library", 300, func(i int) string { return fmt.Sprintf("find?package=library%d&at=%dd", i, 1+i) }, getFind},
	{"find-at-base", 300, func(i int) string { return fmt.Sprintf("find?package=base%d&at=%dd", i%100, 1+i) }, getFind},
	{"affected-90d-library", 300, func(i int) string { return affectedSince("library", i, 90) }, getFindings},
	{"affected-90d-base", 300, func(i int) string { return affectedSince("base", i%100, 90) }, getFindings},
	{"affected-365d-library", 100, func(i int) string { return affectedSince("library", i, daysInYear) }, getFindings},
	{"affected-365d-base", 100, func(i int) string { return affectedSince("base", i, daysInYear) }, getFindings},
	{"history-30d", 100, monthOfRollouts, getRollouts},
}

func monthOfRollouts(i int) string { return fmt.Sprintf("history?target=deploy/app%d&since=30d", i%50) }

func affectedSince(prefix string, number, days int) string {
	id, _ := advisoryOf(fmt.Sprint(prefix, number))
	return fmt.Sprintf("affected?advisory=%s&since=%dd", id, days)
}

// BenchmarkHistory asks about a year in which workloads roll out daily, through HTTP and from SQLite on disk. Each time
// includes the client's decoding. See the type year for what is stood in for.
func BenchmarkHistory(b *testing.B) {
	for _, workloads := range []int{50, 500} {
		b.Run(fmt.Sprint(workloads, "-workloads"), func(b *testing.B) {
			dir, images := b.TempDir(), float64(workloads*daysInYear)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(fillYear(b, dir, workloads)), "fragments")
			size := testenv.Must(os.Stat(filepath.Join(dir, "catalog.db")))(b).Size()
			b.ReportMetric(float64(size)/images, "database-B/image")
			b.ReportMetric(sbomFileSize(b), "SBOM-B/image")

			before, start := liveHeap(), time.Now()
			y := openYear(b, dir)
			b.ReportMetric(time.Since(start).Seconds(), "s/load")
			b.ReportMetric((liveHeap()-before)/1e6, "heap-MB")
			y.ask(workloads)
		})
	}
}

func openYear(b *testing.B, dir string) *year {
	db := testenv.Must(sqlite.Open(b.Context(), dir))(b)
	b.Cleanup(func() { _ = db.Close() }) // fillYear has closed its own.
	clock := clocktesting.NewFakePassiveClock(querytest.Now)
	return &year{b: b, db: db, store: testenv.Must(sbomstore.Open(b.Context(), db, filepath.Join(dir, "sboms"), clock))(b)}
}

func fillYear(b *testing.B, dir string, workloads int) (fragments int) {
	y := openYear(b, dir)
	for number := range workloads {
		y.workloads = append(y.workloads, newYearWorkload(number))
	}
	y.fill()
	fragments = y.match()
	testenv.Check(b, y.db.(*sqlite.DB).Close())
	return fragments
}

// sbomFileSize returns the mean size of the file that the catalog keeps for a synthetic image's SBOM.
func sbomFileSize(b *testing.B) float64 {
	const samples = 100
	dir, total := b.TempDir(), int64(0)
	files := testenv.Must(sbomfile.Open(dir))(b)
	for image := range samples {
		content := synthetic.SBOM(image)
		name := sbomfile.Name{Checksum: output.Checksum(content), Format: kusari.FormatCycloneDX}
		testenv.Check(b, testenv.Must(files.Stage(name, bytes.NewReader(content), output.MaxSize))(b).Commit())
		total += testenv.Must(os.Stat(filepath.Join(dir, name.String())))(b).Size()
	}
	return float64(total) / samples
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func (y *year) ask(workloads int) {
	b := y.b
	var cluster querytest.Cluster
	for number := 0; number < workloads; number += workloadsPerTeam {
		cluster.OtherNamespaces = append(cluster.OtherNamespaces, teamOf(number))
	}
	catalog := cluster.Catalog(b)
	catalog.History, catalog.Archive, catalog.Findings = y.store.History, y.store.Archive, y.store.Findings
	server := httptest.NewServer(newHandler(catalog, authenticateLocal))
	defer server.Close()

	for _, question := range pastQuestions {
		var times []time.Duration
		for i := range question.samples {
			start := time.Now()
			verdict := question.get(b, server.URL+"/api/v1/"+question.path(i))
			times = append(times, time.Since(start))
			// The first few name common packages. A later one may name a package that no image has.
			if i < 5 && (verdict.Answer != catalogapi.Yes || len(verdict.Missing) > 0) {
				b.Fatalf("%s gives %+v", question.path(i), verdict)
			}
		}
		b.ReportMetric(testenv.Milliseconds(testenv.Percentile(times, 99)), "p99-ms/"+question.name)
	}
}

func getFind(b *testing.B, url string) catalogapi.Verdict {
	return getJSON[catalogapi.FindResult](b, url).Verdict
}

func getFindings(b *testing.B, url string) catalogapi.Verdict {
	return getJSON[catalogapi.FindingsResult](b, url).Verdict
}

func getRollouts(b *testing.B, url string) catalogapi.Verdict {
	return getJSON[catalogapi.HistoryResult](b, url).Verdict
}

func getJSON[T any](b *testing.B, url string) (result T) {
	testenv.Check(b, json.Unmarshal(getBody(b, url), &result))
	return result
}

func getBody(b *testing.B, url string) []byte {
	response, err := http.Get(url)
	testenv.Check(b, err)
	defer response.Body.Close()
	body := testenv.Must(io.ReadAll(response.Body))(b)
	if response.StatusCode != http.StatusOK {
		b.Fatalf("%s gives %s: %s", url, response.Status, body)
	}
	return body
}
