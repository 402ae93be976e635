package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/nats-io/nats.go/jetstream"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

const (
	log4Shell = "CVE-2021-44228"
	// These are made up. The first is about both teams' images, and the second only about "theirs".
	oldAdvisory, theirAdvisory = "CVE-1999-90011", "CVE-1999-90012"
	// unrelatedAdvisory is one of grypedb.Unrelated.
	unrelatedAdvisory = "CVE-1999-90002"

	log4jComponent = `"name":"log4j-core","version":"2.14.1","purl":"pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"`
	padComponent   = `"name":"pad","version":"1.0.0","purl":"pkg:npm/pad@1.0.0"`
	// jarPath is only in the scan record, so a finding that has it was not matched from the SBOM.
	jarPath = "/app/log4j-core-2.14.1.jar"
)

// outcomeOf gives the image "mine" an SBOM and a scan record, and "theirs" only an SBOM, as an external scanner would.
func outcomeOf(_ context.Context, _ *batchv1.Job, jobTask *task.Task) standin.Outcome {
	const sbom = `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"type":"library",` + log4jComponent +
		`},{"type":"library",` + padComponent + `}%s]}`
	if tag, isTheirs := strings.CutPrefix(jobTask.Image.Refs[0], "reg.test/theirs:"); isTheirs {
		const ledger = `,{"type":"library","name":"ledger","version":"0.%[1]s.0","purl":"pkg:npm/ledger@0.%[1]s.0"}`
		return standin.Outcome{SBOM: fmt.Appendf(nil, sbom, fmt.Sprintf(ledger, tag))}
	}
	const record = `{"artifacts":[` +
		`{"id":"a","type":"java-archive","language":"java","locations":[{"path":"` + jarPath + `"}],` +
		log4jComponent + `},` +
		`{"id":"b","type":"npm","language":"javascript",` + padComponent + `}` +
		`],"descriptor":{"name":"syft"},"schema":{"version":"16.0.0"}}`
	return standin.Outcome{SBOM: fmt.Appendf(nil, sbom, ""), Record: []byte(record)}
}

func npmAdvisory(ghsa, cve, name string) grypedb.Record {
	affected := []grypedb.Affected{{Package: name, Range: "< 1.0.1", Fixed: "1.0.1"}}
	return grypedb.GitHub{ID: ghsa, CVEs: []string{cve}, Severity: "High", Ecosystem: "npm", Affected: affected}
}

// vulnCluster has a catalog and a matcher, and one scan of two teams' namespaces.
type vulnCluster struct {
	catalogCluster
	matcher      *rig.Matcher
	scan         *kusari.NamespaceScan
	mine, theirs string

	// mirror serves the directory site, where the last database was built at built, from records.
	mirror  *httptest.Server
	site    string
	built   time.Time
	records []grypedb.Record
}

func newVulnCluster(t *testing.T) *vulnCluster {
	cluster := installedCluster(t, "--set=catalog.expose.enabled=true")
	cluster.Node.Script("", outcomeOf)
	catalog := cluster.StartCatalog(t)
	plugin := newPlugin(cluster.ControlPlane.Kubeconfig, catalog.Local)
	c := &vulnCluster{
		catalogCluster: catalogCluster{testCluster: cluster, catalog: catalog, plugin: plugin},
		scan:           harness.NewScan(harness.ReleaseNamespace),
		mine:           cluster.Namespace(t),
		theirs:         cluster.Namespace(t),
		site:           t.TempDir(),
		built:          time.Now().Add(-time.Hour).Truncate(time.Second),
	}
	c.mirror = httptest.NewServer(http.FileServer(http.Dir(c.site)))
	t.Cleanup(c.mirror.Close)
	c.matcher = cluster.StartMatcher(t, c.mirror.URL, "--update-every=500ms")

	c.runWorkload(t, c.mine, "shop", "reg.test/mine:1")
	c.runWorkload(t, c.theirs, "bank", "reg.test/theirs:1")
	c.scan.Spec = kusari.NamespaceScanSpec{Target: c.scan.Spec.Target}
	c.scan.Spec.Target.Namespaces = []string{c.mine, c.theirs}
	c.Add(t, c.scan)
	c.Await(t, c.scan, harness.Completed(1, 2))
	return c
}

// publish puts a database with more records on the mirror, and waits until every image has been matched against it.
func (c *vulnCluster) publish(t *testing.T, records ...grypedb.Record) {
	t.Helper()
	c.built, c.records = c.built.Add(time.Minute), append(c.records, records...)
	testenv.Must(grypedb.Publish(c.site, c.built, c.records...))(t)
	c.awaitAffected(t, unrelatedAdvisory, func(result catalogapi.FindingsResult) bool {
		database := result.Matching.Database
		return result.Answer == catalogapi.No && database != nil && database.Built.Time.Equal(c.built)
	})
}

// awaitSavedDatabase waits until the catalog has a copy of the last database that was published.
func (c *vulnCluster) awaitSavedDatabase(t *testing.T) {
	t.Helper()
	archives := testenv.Must(filepath.Glob(filepath.Join(c.site, "v6", "*.tar.zst")))(t)
	want := testenv.Must(os.ReadFile(archives[len(archives)-1]))(t)
	testenv.Eventually(t, func() error {
		copies, err := filepath.Glob(filepath.Join(c.catalog.Data, "vulndb", "sha256*"))
		for _, file := range copies {
			if got, _ := os.ReadFile(file); bytes.Equal(got, want) && len(copies) == 1 {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("the catalog has %q", copies))
	})
}

// awaitAffected asks the catalog's API about an advisory until the answer is as wanted.
func (c *vulnCluster) awaitAffected(
	t *testing.T, advisory string, wanted func(catalogapi.FindingsResult) bool,
) (result catalogapi.FindingsResult) {
	t.Helper()
	query := catalogapi.FindingsQuery{Advisory: advisory, InScope: true}
	testenv.Eventually(t, func() error {
		body := c.fetch(t, "/api/v1/affected?"+query.Values().Encode())
		result = catalogapi.FindingsResult{}
		if err := json.Unmarshal([]byte(body), &result); err != nil || !wanted(result) {
			return errors.Join(err, fmt.Errorf("the answer for %s is %s", advisory, body))
		}
		return nil
	})
	return result
}

func (c *vulnCluster) awaitMetric(t *testing.T, want float64, name string, labels ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		metrics, err := c.catalog.Metrics()
		if got := metrics.Select(name, labels...).Sum(); err != nil || got != want {
			return errors.Join(err, fmt.Errorf("%s%v is %v, want %v", name, labels, got, want))
		}
		return nil
	})
}

// awaitEvents waits until a namespace's vulnerability events are exactly these, each as "found CVE-…".
func (c *vulnCluster) awaitEvents(t *testing.T, namespace string, want ...string) {
	t.Helper()
	config := jetstream.ConsumerConfig{FilterSubject: "stocktake.events.*.*." + namespace + ".*"}
	js := c.jetStream(t, natsauth.SubscriberUser)
	consumer := testenv.Must(js.CreateConsumer(t.Context(), "STOCKTAKE_EVENTS", config))(t)
	var got []string
	testenv.Eventually(t, func() error {
		batch := testenv.Must(consumer.FetchNoWait(len(want) + 1))(t)
		for message := range batch.Messages() {
			var event messages.VulnerabilityEvent
			testenv.Check(t, errors.Join(json.Unmarshal(message.Data(), &event), message.Ack()))
			got = append(got, string(event.Type)[strings.LastIndex(string(event.Type), ".")+1:]+" "+event.Data.Advisory)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			return fmt.Errorf("the events in %s (-want +got):\n%s", namespace, diff)
		}
		return nil
	})
}

// firstSeen returns when an advisory was first seen in each image that has it, sorted.
func firstSeen(result catalogapi.FindingsResult) (times []time.Time) {
	for _, finding := range result.Findings {
		for _, occurrence := range finding.In {
			times = append(times, occurrence.FirstSeen)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

func inImages(count int) func(catalogapi.FindingsResult) bool {
	return func(result catalogapi.FindingsResult) bool { return len(firstSeen(result)) == count }
}
