package integration

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

func TestTheMetricsThatTheAlertsAndTheDashboardReadExist(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/good:1", "reg.test/bad:1")
	cluster.Node.Script(namespace, func(_ context.Context, _ *batchv1.Job, job *task.Task) standin.Outcome {
		if job.Image.Refs[0] == "reg.test/bad:1" {
			return standin.Outcome{Failure: report.Permanent(stocktake.ReasonNotFound, "404")}
		}
		return standin.Outcome{}
	})
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Scanned: 1, Failed: 1})
	labels := fmt.Sprintf("scan=%q,scan_namespace=%[1]q} ", namespace)
	wanted := []string{"stocktake_scan_coverage_ratio{" + labels + "0.5", `stocktake_scan_failing_images{reason="NotFound",` + labels + "1"}
	for _, file := range []string{"files/alerts.yaml", "files/dashboard.json", "templates/monitoring.yaml"} {
		wanted = append(wanted, regexp.MustCompile(`(stocktake|leader)_\w+`).FindAllString(string(testenv.Must(os.ReadFile(harness.Chart()+"/"+file))(t)), -1)...)
	}
	testenv.Eventually(t, func() error {
		var all string
		for _, service := range cluster.Services {
			all += testenv.Must(service.Metrics())(t)
		}
		if missing := slices.DeleteFunc(slices.Clone(wanted), func(series string) bool { return strings.Contains(all, "\n"+series) }); len(missing) > 0 || strings.Contains(all, "reg.test") {
			return fmt.Errorf("%q are missing, or a label names an image", missing)
		}
		return nil
	})
}

func TestOneTraceFollowsAnImageThroughTheServices(t *testing.T) {
	var (
		mu    sync.Mutex
		spans = map[string]*traces.Span{}
	)
	// A stand-in for a collector. An export request has the same bytes as TracesData.
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var data traces.TracesData
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("%s: %v", r.URL, err)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		for _, service := range data.ResourceSpans {
			for _, span := range service.ScopeSpans[0].Spans {
				spans[service.Resource.Attributes[0].Value.GetStringValue()+" "+span.Name] = span
			}
		}
	}))
	t.Cleanup(collector.Close)
	for _, name := range rig.Names {
		restart(t, name, "--otlp-endpoint", collector.URL)
	}
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	cluster.Add(t, scan)
	testenv.Eventually(t, func() error {
		mu.Lock()
		defer mu.Unlock()
		root, fire := spans["stocktake-watcher discover"], spans["stocktake-scheduler fire"]
		if root == nil || fire == nil || !slices.Equal(root.Links[0].SpanId, fire.SpanId) {
			return fmt.Errorf("no image's root links to its run: %v", spans)
		}
		for _, name := range []string{"stocktake-dispatcher admit", "stocktake-dispatcher job", "stocktake-aggregator record"} {
			if span := spans[name]; span == nil || !slices.Equal(span.TraceId, root.TraceId) || !slices.Equal(span.ParentSpanId, root.SpanId) {
				return fmt.Errorf("%s is not below %v: %v", name, root, span)
			}
		}
		return nil
	})
}
