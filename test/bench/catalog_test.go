package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// Of an image's packages, 100 are those of one of 20 bases, which all have the same names. The rest
// are drawn from 30,000 names with a long tail, in any of 10 versions.
const catalogScans, basePackages, otherPackages, libraries = 200, 100, 300, 30_000

// syntheticSBOM has about as many bytes for each package as the scanner writes.
func syntheticSBOM(image int) []byte {
	random := rand.New(rand.NewPCG(uint64(image), 0))
	popular := rand.NewZipf(random, 1.01, 50, libraries-1)
	properties := strings.Repeat(`{"name":"syft:cpe23","value":"cpe:2.3:a:vendor:product:1.2.3:*:*:*:*:*:*:*"},`, 14)
	text := fmt.Appendf(nil, `{"bomFormat":"CycloneDX","specVersion":"1.6","serialNumber":"%d","components":[`, image)
	add := func(kind, name, version string) {
		text = fmt.Appendf(text, `{"type":"library","name":%q,"version":%q,"purl":"pkg:%s/%s@%s","licenses":[{"license":{"id":"Licence-%d"}}],"properties":[%s{}]},`,
			name, version, kind, name, version, len(name)*int(name[len(name)-1])%40, properties)
	}
	for i := range basePackages {
		add("deb/debian", fmt.Sprint("base", i), fmt.Sprintf("2.%d-%d", i, image%20))
	}
	for seen := map[uint64]bool{}; len(seen) < otherPackages; {
		if i := popular.Uint64(); !seen[i] {
			seen[i] = true
			add([]string{"npm", "pypi", "maven/org.example"}[i%3], fmt.Sprint("library", i), fmt.Sprintf("1.%d.0", random.IntN(10)))
		}
	}
	return append(text[:len(text)-1], "]}"...)
}

// addScan writes what the aggregator and the Jobs would have.
func addScan(b *testing.B, r *rig.Rig, claim string, number int) error {
	scan := harness.NewScan(fmt.Sprint("team-", number))
	if err := errors.Join(r.Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: scan.Namespace}}), r.Create(b.Context(), scan)); err != nil {
		return err
	}
	scan.Status.Conditions = []kusari.Condition{{Type: kusari.ConditionReady, Status: metav1.ConditionTrue, Reason: kusari.ReasonScanCompleted}}
	err := r.Status().Update(b.Context(), scan)
	for i := number * imagesPerScan; i < (number+1)*imagesPerScan && err == nil; i++ {
		name, data := fmt.Sprint("app", i), syntheticSBOM(i)
		digest := output.Checksum([]byte(name))
		err = errors.Join(os.WriteFile(filepath.Join(claim, name), data, 0o644), r.Create(b.Context(), &stocktake.ImageScan{
			ObjectMeta: metav1.ObjectMeta{Namespace: scan.Namespace, Name: name, Labels: map[string]string{stocktake.ScanUIDLabel: string(scan.UID)}},
			Spec: stocktake.ImageScanSpec{
				ScanName: scan.Name, Refs: []string{"registry.example/" + scan.Name + "/" + name + ":1.2.3"}, Digest: digest, Platform: "linux/amd64", ResolvedFrom: stocktake.ResolvedFromDigest,
				InScopeSince: metav1.Now(), Workloads: []stocktake.Workload{{Namespace: scan.Namespace, Kind: "Deployment", Name: name}}, WorkloadCount: 1,
			},
			Status: stocktake.ImageScanStatus{Phase: stocktake.PhaseScanned, SBOM: &stocktake.SBOM{
				Location: "pvc://sboms/" + name, Format: string(kusari.FormatCycloneDX), Checksum: output.Checksum(data), ManifestDigest: digest, ResolvedDigest: digest, CompletedAt: metav1.Now(),
			}},
		}))
	}
	return err
}

func ask(catalog *rig.Catalog, q catalogapi.Query) (found catalogapi.FindResult, err error) {
	response, err := http.Get(catalog.Local + "/api/v1/find?" + q.Encode())
	if err != nil {
		return found, err
	}
	defer response.Body.Close()
	return found, json.NewDecoder(response.Body).Decode(&found)
}

// BenchmarkCatalog uses a real API server and the real catalog, over synthetic SBOMs on a claim.
func BenchmarkCatalog(b *testing.B) {
	r := rig.For(b)
	testenv.Check(b, r.Install(harness.ReleaseNamespace, "--set=watcher.replicas=0,scheduler.replicas=0,dispatcher.replicas=0,aggregator.replicas=0"))
	catalog := r.StartCatalog(b)
	testenv.Check(b, catalog.Stop())
	var group errgroup.Group
	group.SetLimit(8)
	for i := range catalogScans {
		group.Go(func() error { return addScan(b, r, filepath.Join(catalog.PVCDir, "sboms"), i) })
	}
	testenv.Check(b, group.Wait())

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(timed(b, func() { testenv.Check(b, catalog.Start()) }, func() error {
		time.Sleep(time.Second)
		if found, err := ask(catalog, catalogapi.Query{Package: "none"}); err != nil || found.Searched < catalogScans*imagesPerScan {
			return errors.Join(err, fmt.Errorf("%d images are indexed", found.Searched))
		}
		return nil
	}).Seconds(), "s/index")

	for kind, query := range map[string]func(i int) catalogapi.Query{
		"name": func(i int) catalogapi.Query { return catalogapi.Query{Package: fmt.Sprint("library", i)} },
		"range": func(i int) catalogapi.Query {
			return catalogapi.Query{Package: fmt.Sprint("library", i), Version: "<1.5"}
		},
		"url": func(i int) catalogapi.Query {
			return catalogapi.Query{Package: fmt.Sprintf("pkg:npm/library%d@1.3.0", 3*i)}
		},
		"every-image": func(i int) catalogapi.Query { return catalogapi.Query{Package: fmt.Sprint("base", i%basePackages)} },
		"licence": func(i int) catalogapi.Query {
			return catalogapi.Query{Licenses: []string{fmt.Sprint("Licence-", 8*(i%5))}, Namespace: fmt.Sprint("team-", i%catalogScans)}
		},
	} {
		var took []time.Duration
		for i := range 300 {
			start := time.Now()
			found := testenv.Must(ask(catalog, query(i)))(b)
			if took = append(took, time.Since(start)); len(found.Matches) == 0 && i < 10 {
				b.Fatalf("%+v found nothing", query(i))
			}
		}
		slices.Sort(took)
		b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms/"+kind)
	}
	b.ReportMetric(testenv.Must(catalog.PeakResident())(b)/1e6, "peak-MB")
}
