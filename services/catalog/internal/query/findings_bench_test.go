package query_test

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

// BenchmarkFindings is for profiling at 5,000 images of 300 findings. test/bench measures the real catalog.
func BenchmarkFindings(b *testing.B) {
	sources := newLargeStandIn()
	catalog := &query.Catalog{Cluster: sources, Clock: clock.RealClock{}, Ingester: sources}
	catalog.Findings = matchAll(b, sources).Findings
	view := testenv.Must(catalog.View(b.Context(), querytest.Caller{}))(b)

	for name, advisory := range map[string]string{"every-image": log4Shell, "rare": "CVE-2020-9000", "all": ""} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				answer := testenv.Must(view.Vulns(b.Context(), catalogapi.FindingsQuery{Advisory: advisory}))(b)
				testenv.Check(b, answer.WriteJSON(bufio.NewWriter(io.Discard)))
			}
		})
	}
	b.Run("fixes", func(b *testing.B) {
		for b.Loop() {
			testenv.Must(view.Fixes(catalogapi.FindingsQuery{}))(b)
		}
	})
	b.Run("exposures", func(b *testing.B) {
		for b.Loop() {
			exposures := view.Exposures()
			for _, namespace := range exposures.Namespaces {
				exposures.In(namespace)
			}
		}
	})
}

// matchAll gives every image one of ten bases. Each base has Log4Shell in two packages, from a source of its own.
func matchAll(b *testing.B, sources *largeStandIn) *sbomstore.Store {
	ctx, dir := b.Context(), b.TempDir()
	db := testenv.Must(sqlite.Open(ctx, dir))(b)
	b.Cleanup(func() { testenv.Check(b, db.Close()) })
	store := testenv.Must(sbomstore.Open(ctx, db, dir, clock.RealClock{}))(b)

	findings := make([]vuln.Finding, 20_000)
	for i := range findings {
		advisory := &catalogapi.Advisory{ID: fmt.Sprint("CVE-2020-", i), Severity: catalogapi.SeverityHigh, Risk: 1}
		findings[i] = querytest.Finding(advisory, fmt.Sprintf("library%d@1.0.0", i/5), fmt.Sprint("1.0.", i))
	}
	random, results := rand.New(rand.NewPCG(1, 0)), map[string]*vuln.Result{}
	for imageScan := range sources.documents {
		checksum := querytest.Digest(imageScan.Name)
		testenv.Check(b, store.Index.Add(ctx, checksum, &sbom.Document{Packages: app.Packages}))
		sources.documents[imageScan], _ = store.Index.Document(checksum)

		base := random.IntN(10)
		common := &catalogapi.Advisory{ID: log4Shell, Source: fmt.Sprint("base", base)}
		result := &vuln.Result{Layers: []string{common.Source, checksum}}
		result.Findings = []vuln.Finding{querytest.Finding(common, "a@1", "2"), querytest.Finding(common, "b@1", "2")}
		for i := range 200 {
			result.Findings = append(result.Findings, inLayer(common.Source, findings[200*base+i]))
		}
		for range 100 {
			result.Findings = append(result.Findings, inLayer(checksum, findings[2000+random.IntN(18_000)]))
		}
		results[checksum] = result
	}
	database := &catalogapi.VulnerabilityDatabase{ID: "current", Built: metav1.Now()}
	testenv.Check(b, store.Findings.SetStatus(ctx, vuln.Status{Database: database}))
	testenv.Check(b, store.Findings.Put(ctx, database.ID, results))
	return store
}
