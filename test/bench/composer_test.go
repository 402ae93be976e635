package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// BenchmarkCompose compares 100 instances of a chart with four objects with `helm install` of the same.
// The API server is real, and no pod runs.
func BenchmarkCompose(b *testing.B) {
	const count = 100
	cluster := rig.For(b)
	testenv.Check(b, cluster.StartAddon(harness.ReleaseNamespace, "composer"))
	archive := harness.ChartArchive(b, "web", "1.0.0", harness.Files{"values.schema.json": "{}", "templates/all.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: i}]}}}
{{- range list "ConfigMap" "Secret" "ServiceAccount" }}
---
{apiVersion: v1, kind: {{ . }}, metadata: {name: {{ $.Release.Name }}}}
{{- end }}`})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) }))
	defer server.Close()
	composed, plain := cluster.Namespace(b), cluster.Namespace(b)
	cluster.AwaitCondition(b, cluster.AddYAML(b, composed, `{apiVersion: core.krateo.io/v1alpha1, kind: CompositionDefinition, metadata: {name: web},
  spec: {chart: {url: "`+server.URL+`/web.tgz"}, statusDataTemplate: [{forPath: objects, expression: "${ .managed | length }"}]}}`), "Ready", "Available", "")

	var group errgroup.Group
	group.SetLimit(8)
	helm := timed(b, func() {
		for i := range count {
			group.Go(func() error {
				_, err := cluster.ControlPlane.Run("helm", "install", fmt.Sprint("web-", i), server.URL+"/web.tgz", "--namespace", plain)
				return err
			})
		}
	}, group.Wait)
	var instances []*unstructured.Unstructured
	composing := timed(b, func() {
		for i := range count {
			instances = append(instances, harness.Named("composition.krateo.io/v1-0-0", "Web", composed, fmt.Sprint("web-", i)))
			cluster.Add(b, instances[i])
		}
		for _, instance := range instances {
			cluster.AwaitCondition(b, instance, "Ready", "Available", "")
			cluster.AwaitField(b, instance, "status.objects", "4")
		}
	}, func() error { return nil })
	composer := cluster.Services["composer"]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(helm.Seconds(), "s/helm")
	b.ReportMetric(composing.Seconds(), "s/ready")
	b.ReportMetric(composing.Seconds()/helm.Seconds(), "ratio")
	b.ReportMetric(testenv.Must(composer.PeakResident())(b)/1e6, "peak-MB")
	b.ReportMetric(testenv.Must(composer.ChildrenResident())(b)/1e6, "jq-MB")
}
