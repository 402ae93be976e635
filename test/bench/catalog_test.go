package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/synthetic"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

const (
	catalogScans   = 200
	queriesPerKind = 300
	// noMatch is the kind of query that finds nothing.
	noMatch = "no-match"
)

// heartbeatKey names the Lease that stands in for the aggregator's, so that the scans are not stale.
var heartbeatKey = heartbeat.Key(harness.ReleaseNamespace, 0)

// queryKinds are the searches whose latency is measured. Each returns its i-th query.
var queryKinds = map[string]func(i int) catalogapi.Query{
	"name": func(i int) catalogapi.Query {
		return catalogapi.Query{Package: fmt.Sprint("library", i)}
	},
	"range": func(i int) catalogapi.Query {
		return catalogapi.Query{Package: fmt.Sprint("library", i), Version: "<1.5"}
	},
	"url": func(i int) catalogapi.Query {
		// Every third library is an npm package.
		return catalogapi.Query{Package: fmt.Sprintf("pkg:npm/library%d@1.3.0", 3*i)}
	},
	noMatch: func(i int) catalogapi.Query {
		// No library has such a version, so the catalog goes on to look for similar names.
		return catalogapi.Query{Package: fmt.Sprint("library", i), Version: "<0.1"}
	},
	"every-image": func(i int) catalogapi.Query {
		return catalogapi.Query{Package: fmt.Sprint("base", i%synthetic.BasePackages)}
	},
	"licence": func(i int) catalogapi.Query {
		return catalogapi.Query{
			Licenses:  []string{fmt.Sprint("Licence-", 8*(i%5))},
			Namespace: fmt.Sprint("team-", i%catalogScans),
		}
	},
}

// BenchmarkCatalog measures indexing, searching and a restart. The API server and the catalog are real, and the
// SBOMs are synthetic files on a PVC.
func BenchmarkCatalog(b *testing.B) {
	cluster := rig.For(b)
	const noCoreServices = "--set=watcher.replicas=0,scheduler.replicas=0,dispatcher.replicas=0,aggregator.replicas=0"
	testenv.Check(b, cluster.Install(harness.ReleaseNamespace, noCoreServices))
	// The catalog is stopped while the data is created, so that it indexes all of the data when it starts again.
	catalog := cluster.StartCatalog(b)
	testenv.Check(b, catalog.Stop())

	addCompletedScans(b, cluster, catalog)

	hideTimePerOp(b)
	// Frequent searches would compete with the indexing.
	b.ReportMetric(timeToCompleteAnswer(b, catalog, time.Second).Seconds(), "s/index")
	for kind := range queryKinds {
		received, decoded := searchLatencies(b, catalog, kind, func(int) {})
		b.ReportMetric(testenv.Milliseconds(testenv.Percentile(decoded, 99)), "p99-ms/"+kind)
		b.ReportMetric(testenv.Milliseconds(testenv.Percentile(received, 99)), "p99-ms/"+kind+"-received")
	}
	_, afterChange := searchLatencies(b, catalog, "name", func(i int) { changeCluster(b, cluster, i) })
	b.ReportMetric(testenv.Milliseconds(testenv.Percentile(afterChange, 99)), "p99-ms/name-after-a-change")
	b.ReportMetric(peakMB(b, catalog), "peak-MB")

	testenv.Check(b, catalog.Stop())
	b.ReportMetric(timeToCompleteAnswer(b, catalog, 0).Seconds(), "s/restart")
}

// timeToCompleteAnswer starts the catalog, and returns the time until a search covers every image. It pauses before
// each search.
func timeToCompleteAnswer(b *testing.B, catalog *rig.Catalog, pause time.Duration) time.Duration {
	const images = catalogScans * imagesPerScan
	start := func() { testenv.Check(b, catalog.Start()) }
	allIndexed := func() error {
		time.Sleep(pause)
		result, err := find(catalog, catalogapi.Query{Package: "none"})
		if err != nil {
			return err
		}
		if result.Searched < images {
			return fmt.Errorf("%d of %d images are indexed", result.Searched, images)
		}
		return nil
	}
	return timeUntil(b, start, allIndexed)
}

// changeCluster relabels a namespace, so that the catalog must derive its view again for the next search.
func changeCluster(b *testing.B, cluster *rig.Rig, number int) {
	const watchDelay = 50 * time.Millisecond
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team-0"}}
	cluster.Edit(b, namespace, func() { namespace.Labels["change"] = fmt.Sprint(number) })
	time.Sleep(watchDelay)
}

// searchLatencies returns the time until each response had arrived, and until this process had decoded it too. It
// calls prepare before each search.
func searchLatencies(
	b *testing.B, catalog *rig.Catalog, kind string, prepare func(i int),
) (received, decoded []time.Duration) {
	// The first queries name common packages, so they must match. A later one may name a package that no image has.
	const mustMatch = 10
	query := queryKinds[kind]

	for i := range queriesPerKind {
		prepare(i)
		start := time.Now()
		result, receivedAt, err := timedFind(catalog, query(i))
		testenv.Check(b, err)
		received = append(received, receivedAt.Sub(start))
		decoded = append(decoded, time.Since(start))
		if i < mustMatch && (len(result.Matches) == 0) != (kind == noMatch) {
			b.Fatalf("the query %+v has %d matches", query(i), len(result.Matches))
		}
	}
	return received, decoded
}

// find searches through the catalog's HTTP API, and decodes the answer as the plugin does.
func find(catalog *rig.Catalog, query catalogapi.Query) (catalogapi.FindResult, error) {
	result, _, err := timedFind(catalog, query)
	return result, err
}

// timedFind is like find, and also returns when the last byte of the response arrived.
func timedFind(catalog *rig.Catalog, query catalogapi.Query) (catalogapi.FindResult, time.Time, error) {
	return timedGet[catalogapi.FindResult](catalog.Local + "/api/v1/find?" + query.Encode())
}

func timedGet[T any](url string) (result T, receivedAt time.Time, err error) {
	response, err := http.Get(url)
	if err != nil {
		return result, receivedAt, err
	}
	defer response.Body.Close()

	body, err := io.ReadAll(response.Body)
	if err != nil {
		return result, receivedAt, err
	}
	if response.StatusCode != http.StatusOK {
		return result, receivedAt, fmt.Errorf("%s: %s", response.Status, body)
	}
	receivedAt = time.Now()
	err = json.Unmarshal(body, &result)
	return result, receivedAt, err
}

// addCompletedScans creates all the scans, and a heartbeat that outlasts the benchmark.
func addCompletedScans(b *testing.B, cluster *rig.Rig, catalog *rig.Catalog) {
	sbomDir := filepath.Join(catalog.PVCDir, "sboms")
	var group errgroup.Group
	group.SetLimit(8)
	for i := range catalogScans {
		group.Go(func() error { return addCompletedScan(b.Context(), cluster, sbomDir, i) })
	}
	testenv.Check(b, group.Wait())
	testenv.Check(b, cluster.Create(b.Context(), heartbeat.New(heartbeatKey, time.Now(), 3*time.Hour, nil)))
}

// addCompletedScan creates a NamespaceScan, its ImageScans and its SBOMs, as the aggregator and the Jobs would.
func addCompletedScan(ctx context.Context, cluster *rig.Rig, sbomDir string, number int) error {
	scan := harness.NewScan(fmt.Sprint("team-", number))
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: scan.Namespace}}
	if err := errors.Join(cluster.Create(ctx, namespace), cluster.Create(ctx, scan)); err != nil {
		return err
	}

	scan.Status.HeartbeatLease = heartbeatKey.String()
	scan.Status.Conditions = []kusari.Condition{{
		Type:   kusari.ConditionReady,
		Status: metav1.ConditionTrue,
		Reason: kusari.ReasonScanCompleted,
	}}
	if err := cluster.Status().Update(ctx, scan); err != nil {
		return err
	}

	for i := range imagesPerScan {
		image := number*imagesPerScan + i
		name := fmt.Sprint("app", image)
		document := synthetic.SBOM(image)
		if err := os.WriteFile(filepath.Join(sbomDir, name), document, 0o644); err != nil {
			return err
		}
		if err := cluster.Create(ctx, scannedImageScan(scan, name, document)); err != nil {
			return err
		}
	}
	return nil
}

func scannedImageScan(scan *kusari.NamespaceScan, name string, document []byte) *stocktake.ImageScan {
	digest := output.Checksum([]byte(name))
	return &stocktake.ImageScan{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: scan.Namespace,
			Name:      name,
			Labels:    map[string]string{stocktake.ScanUIDLabel: string(scan.UID)},
		},
		Spec: stocktake.ImageScanSpec{
			ScanName:      scan.Name,
			Refs:          []string{"registry.example/" + scan.Name + "/" + name + ":1.2.3"},
			Digest:        digest,
			Platform:      "linux/amd64",
			ResolvedFrom:  stocktake.ResolvedFromDigest,
			InScopeSince:  metav1.Now(),
			Workloads:     []stocktake.Workload{{Namespace: scan.Namespace, Kind: "Deployment", Name: name}},
			WorkloadCount: 1,
		},
		Status: stocktake.ImageScanStatus{
			Phase: stocktake.PhaseScanned,
			SBOM: &stocktake.SBOM{
				Location:       "pvc://sboms/" + name,
				Format:         string(kusari.FormatCycloneDX),
				Checksum:       output.Checksum(document),
				ManifestDigest: digest,
				ResolvedDigest: digest,
				CompletedAt:    metav1.Now(),
			},
		},
	}
}
