package integration

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

var metricName = regexp.MustCompile(`(stocktake|leader)_\w+`)

func TestTheMetricsThatTheAlertsAndTheDashboardReadExist(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/good:1", "reg.test/bad:1")
	cluster.Node.Script(namespace, failWhen(report.Permanent(stocktake.ReasonNotFound, "404"), func(job *task.Task) bool {
		return job.Image.Refs[0] == "reg.test/bad:1"
	}))
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Scanned: 1, Failed: 1})

	var names []string
	for _, file := range []string{"files/alerts.yaml", "files/dashboard.json", "templates/monitoring.yaml"} {
		text := testenv.Must(os.ReadFile(filepath.Join(harness.Chart(), file)))(t)
		names = append(names, metricName.FindAllString(string(text), -1)...)
	}

	// These exist only once there is a vulnerability database. The catalog's package announce checks their names.
	names = slices.DeleteFunc(names, regexp.MustCompile(`^stocktake_(vulnerabilit|sboms_unmatched)`).MatchString)

	testenv.Eventually(t, func() error {
		var metrics harness.Metrics
		for _, service := range cluster.Services {
			metrics = append(metrics, testenv.Must(service.Metrics())(t)...)
		}
		isExported := func(name string) bool { return len(metrics.Select(name)) > 0 }
		if missing := slices.DeleteFunc(slices.Clone(names), isExported); len(missing) > 0 {
			return fmt.Errorf("these metrics are missing: %q", missing)
		}

		coverage := metrics.Select("stocktake_scan_coverage_ratio", "scan", scan.Name, "scan_namespace", namespace)
		failing := metrics.Select("stocktake_scan_failing_images",
			"scan", scan.Name, "scan_namespace", namespace, "reason", "NotFound")
		if coverage.Sum() != 0.5 || failing.Sum() != 1 {
			return fmt.Errorf("got %v and %v, want a coverage of 0.5 and one failing image", coverage, failing)
		}
		if strings.Contains(fmt.Sprint(metrics), "reg.test") {
			return errors.New("a label names an image, so the number of series is unbounded")
		}
		return nil
	})
}

// collector is a fake OTLP/HTTP collector.
type collector struct {
	t *testing.T
	// spans maps a spanKey to the latest *traces.Span.
	spans sync.Map
}

type spanKey struct{ service, name string }

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	// An export request has the same wire format as TracesData.
	var data traces.TracesData
	body, _ := io.ReadAll(r.Body)
	if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/traces" {
		c.t.Errorf("unexpected request to %s: %v", r.URL, err)
		return
	}
	for _, resource := range data.ResourceSpans {
		service := resource.Resource.Attributes[0].Value.GetStringValue()
		for _, span := range resource.ScopeSpans[0].Spans {
			c.spans.Store(spanKey{service: service, name: span.Name}, span)
		}
	}
}

// span returns nil if no such span has arrived.
func (c *collector) span(key spanKey) *traces.Span {
	stored, _ := c.spans.Load(key)
	span, _ := stored.(*traces.Span)
	return span
}

// checkImageTrace checks that an image's root span links to the span of its run, and is the parent of the spans of
// the later services.
func (c *collector) checkImageTrace() error {
	root := c.span(spanKey{service: "stocktake-watcher", name: "discover"})
	run := c.span(spanKey{service: "stocktake-scheduler", name: "fire"})
	if root == nil || run == nil || !slices.Equal(root.Links[0].SpanId, run.SpanId) {
		return fmt.Errorf("the image's root span %v does not link to the run's span %v", root, run)
	}
	for _, key := range []spanKey{
		{service: "stocktake-dispatcher", name: "admit"},
		{service: "stocktake-dispatcher", name: "job"},
		{service: "stocktake-aggregator", name: "record"},
	} {
		span := c.span(key)
		if span == nil || !slices.Equal(span.TraceId, root.TraceId) || !slices.Equal(span.ParentSpanId, root.SpanId) {
			return fmt.Errorf("%v is not a child of %v: %v", key, root, span)
		}
	}
	return nil
}

func TestOneTraceFollowsAnImageThroughTheServices(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	spans := &collector{t: t}
	server := httptest.NewServer(spans)
	t.Cleanup(server.Close)
	for _, name := range rig.Names {
		cluster.restartWith(t, name, "--otlp-endpoint", server.URL)
	}

	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	testenv.Eventually(t, spans.checkImageTrace)
}
