package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

const composerInstances = 100

const webChartTemplate = `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: i}]}}
{{- range list "ConfigMap" "Secret" "ServiceAccount" }}
---
{apiVersion: v1, kind: {{ . }}, metadata: {name: {{ $.Release.Name }}}}
{{- end }}`

// webDefinitionYAML takes the chart's URL.
const webDefinitionYAML = `apiVersion: core.krateo.io/v1alpha1
kind: CompositionDefinition
metadata: {name: web}
spec:
  chart: {url: %q}
  statusDataTemplate: [{forPath: objects, expression: "${ .managed | length }"}]
`

// BenchmarkCompose compares creating 100 instances of a four-object chart with running `helm install` 100 times.
// The API server is real, and no pod runs.
func BenchmarkCompose(b *testing.B) {
	cluster := rig.For(b)
	testenv.Check(b, cluster.StartAddon(harness.ReleaseNamespace, "composer"))

	archive := harness.ChartArchive(b, "web", "1.0.0", harness.Files{
		"values.schema.json": "{}",
		"templates/all.yaml": webChartTemplate,
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(archive)
	}))
	defer server.Close()
	chartURL := server.URL + "/web.tgz"

	composerNamespace := cluster.Namespace(b)
	helmNamespace := cluster.Namespace(b)
	definition := cluster.AddYAML(b, composerNamespace, fmt.Sprintf(webDefinitionYAML, chartURL))
	cluster.AwaitCondition(b, definition, "Ready", "Available", "")

	helmTime := timeHelmInstalls(b, cluster, helmNamespace, chartURL)
	composerTime := timeInstances(b, cluster, composerNamespace)

	composer := cluster.Services["composer"]
	hideTimePerOp(b)
	b.ReportMetric(helmTime.Seconds(), "s/helm")
	b.ReportMetric(composerTime.Seconds(), "s/ready")
	b.ReportMetric(composerTime.Seconds()/helmTime.Seconds(), "ratio")
	b.ReportMetric(peakMB(b, composer), "peak-MB")
	b.ReportMetric(testenv.Must(composer.ChildrenResident())(b)/megabyte, "jq-MB")
}

func timeHelmInstalls(b *testing.B, cluster *rig.Rig, namespace, chartURL string) time.Duration {
	var group errgroup.Group
	group.SetLimit(8)
	installAll := func() {
		for i := range composerInstances {
			group.Go(func() error {
				release := fmt.Sprint("web-", i)
				_, err := cluster.ControlPlane.Run("helm", "install", release, chartURL, "--namespace", namespace)
				return err
			})
		}
	}
	return timeUntil(b, installAll, group.Wait)
}

// timeInstances creates the instances, and returns the time until all are Ready and have their projected status field.
func timeInstances(b *testing.B, cluster *rig.Rig, namespace string) time.Duration {
	start := time.Now()
	var instances []*unstructured.Unstructured
	for i := range composerInstances {
		instance := harness.Named("composition.krateo.io/v1-0-0", "Web", namespace, fmt.Sprint("web-", i))
		cluster.Add(b, instance)
		instances = append(instances, instance)
	}

	for _, instance := range instances {
		cluster.AwaitCondition(b, instance, "Ready", "Available", "")
		cluster.AwaitField(b, instance, "status.objects", "4")
	}
	return time.Since(start)
}
