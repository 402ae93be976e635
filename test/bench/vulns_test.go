package bench

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

const vulnImages = catalogScans * imagesPerScan

// BenchmarkVulns measures matching every image again after a database change, against the grype program, and then the
// answers. The API server, the catalog and the matcher are real. The images and the advisories are synthetic.
func BenchmarkVulns(b *testing.B) {
	// The first database has only the advisories about the images' packages, which saves building two large ones.
	firstBuilt := time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	nextBuilt := firstBuilt.Add(24 * time.Hour)
	firstSite, nextSite := cachedSite(b, firstBuilt, 0), cachedSite(b, nextBuilt, *databaseScale)
	program := newGrype(b, nextSite)

	var site atomic.Value
	site.Store(firstSite)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.FileServer(http.Dir(site.Load().(string))).ServeHTTP(w, r)
	}))
	b.Cleanup(mirror.Close)
	catalog, matcher := startMatching(b, mirror.URL)

	hideTimePerOp(b)
	awaitDatabase(b, catalog, firstBuilt)
	b.ReportMetric(awaitMatched(b, catalog, matcher, vulnImages).Seconds(), "s/first-match")
	site.Store(nextSite)
	b.ReportMetric(awaitDatabase(b, catalog, nextBuilt).Seconds(), "s/install-database")
	rematch := awaitMatched(b, catalog, matcher, 2*vulnImages)
	b.ReportMetric(rematch.Seconds(), "s/match-again")
	b.ReportMetric(peakMB(b, matcher), "peak-MB/matcher")

	perImage, grypeFindings := program.sample(b)
	b.ReportMetric(perImage.Seconds(), "s/grype-per-image")
	b.ReportMetric((perImage*vulnImages).Seconds()/rematch.Seconds(), "times-as-fast")
	b.ReportMetric(program.databaseMB(b), "database-MB")
	b.ReportMetric(float64(distinctPackages()), "distinct-packages")
	compareCounts(b, catalog, grypeFindings)

	measureAffected(b, catalog)
	b.ReportMetric(peakMB(b, catalog), "peak-MB/catalog")
}

// startMatching returns once the catalog has indexed every image. Only the dispatcher runs beside the two, for their
// Secrets.
func startMatching(b *testing.B, databaseURL string) (*rig.Catalog, *rig.Matcher) {
	cluster := rig.For(b)
	const onlyDispatcher = "--set=watcher.replicas=0,scheduler.replicas=0,aggregator.replicas=0"
	testenv.Check(b, cluster.Install(harness.ReleaseNamespace, onlyDispatcher))
	catalog := cluster.StartCatalog(b, "--max-database-age=36500d")
	testenv.Check(b, catalog.Stop())
	addCompletedScans(b, cluster, catalog)
	addRecords(b, catalog)
	timeToCompleteAnswer(b, catalog, time.Second)
	return catalog, cluster.StartMatcher(b, databaseURL, "--update-every=1s")
}

// awaitDatabase returns the time until the matcher has downloaded, verified and indexed a database.
func awaitDatabase(b *testing.B, catalog *rig.Catalog, built time.Time) time.Duration {
	return waitUntil(b, func() error {
		matching, _, err := get[catalogapi.Matching](catalog, "database", catalogapi.FindingsQuery{})
		if err != nil || matching.Database == nil || !matching.Database.Built.Time.Equal(built) {
			return errors.Join(err, fmt.Errorf("the database is not in use: %s", matching.Problem))
		}
		return nil
	})
}

// awaitMatched returns the time until the catalog has every result. It asks the catalog only once the matcher has
// matched total SBOMs since its start, because the questions would compete with the matching.
func awaitMatched(b *testing.B, catalog *rig.Catalog, matcher *rig.Matcher, total float64) time.Duration {
	return waitUntil(b, func() error {
		if matched := matcher.Metric("stocktake_matcher_match_duration_seconds_count"); matched < total {
			time.Sleep(250 * time.Millisecond)
			return fmt.Errorf("%.0f of %.0f SBOMs are matched", matched, total)
		}
		query := catalogapi.FindingsQuery{Advisory: "CVE-1999-0001"}
		result, _, err := get[catalogapi.FindingsResult](catalog, "affected", query)
		for _, gap := range result.Matching.Gaps {
			if gap.Kind == catalogapi.GapNotMatched || gap.Kind == catalogapi.GapMatcherError {
				return fmt.Errorf("%d images: %s", len(gap.Images), gap.Message)
			}
		}
		return err
	})
}

func findingsOf(b *testing.B, catalog *rig.Catalog, image int) catalogapi.FindingsResult {
	query := catalogapi.FindingsQuery{Target: fmt.Sprint("deployment/app", image)}
	result, _, err := get[catalogapi.FindingsResult](catalog, "vulns", query)
	testenv.Check(b, err)
	return result
}

// compareCounts checks that both sides of the comparison have done the same work.
func compareCounts(b *testing.B, catalog *rig.Catalog, grypeFindings []int) {
	total := 0
	for image, want := range grypeFindings {
		if got := len(findingsOf(b, catalog, image).Findings); got != want || want == 0 {
			b.Errorf("image %d has %d findings, and %d with the grype program", image, got, want)
		}
		total += want
	}
	b.ReportMetric(float64(total/len(grypeFindings)), "findings/image")
}

// measureAffected asks about one image's advisories in turn. Those of its base are in half of the images or in all.
func measureAffected(b *testing.B, catalog *rig.Catalog) {
	advisories := map[string][]string{}
	result := findingsOf(b, catalog, 0)
	for _, finding := range result.Findings {
		kind := "library"
		if finding.Package.Path == dpkgStatus {
			kind = "base"
		}
		advisories[kind] = append(advisories[kind], result.Advisories[finding.Advisory].ID)
	}

	for kind, names := range advisories {
		var received, decoded []time.Duration
		for i := range queriesPerKind {
			start := time.Now()
			query := catalogapi.FindingsQuery{Advisory: names[i%len(names)]}
			answer, receivedAt, err := get[catalogapi.FindingsResult](catalog, "affected", query)
			received, decoded = append(received, receivedAt.Sub(start)), append(decoded, time.Since(start))
			if err != nil || answer.Answer != catalogapi.Yes {
				b.Fatalf("%s: got %q, %v", query.Advisory, answer.Answer, err)
			}
		}
		b.ReportMetric(testenv.Milliseconds(testenv.Percentile(decoded, 99)), "p99-ms/affected-"+kind)
		b.ReportMetric(testenv.Milliseconds(testenv.Percentile(received, 99)), "p99-ms/affected-"+kind+"-received")
	}
}

// get decodes an answer as the plugin does, and also returns when its last byte arrived.
func get[T any](catalog *rig.Catalog, route string, query catalogapi.FindingsQuery) (T, time.Time, error) {
	return timedGet[T](catalog.Local + "/api/v1/" + route + "?" + query.Values().Encode())
}
