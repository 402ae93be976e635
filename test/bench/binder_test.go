package bench

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// BenchmarkBind compares binding 500 Deployments with creating them. The API server is real, and no pod runs.
func BenchmarkBind(b *testing.B) {
	const count = 500
	cluster := rig.For(b)
	testenv.Check(b, cluster.StartBinder(harness.ReleaseNamespace))
	namespace := cluster.Namespace(b)
	cluster.AddYAML(b, namespace, "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: one}}")
	shape := testenv.Must(harness.Decode([]byte(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {generateName: web-, labels: {tier: web}},
 spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: i}]}}}}`)))(b)[0]
	shape.SetNamespace(namespace)
	var group errgroup.Group
	group.SetLimit(8)
	creating := timed(b, func() {
		for range count {
			group.Go(func() error { return cluster.Create(b.Context(), shape.DeepCopy()) })
		}
	}, group.Wait)

	var request *unstructured.Unstructured
	binding := timed(b, func() {
		request = cluster.AddYAML(b, namespace, `{apiVersion: apps.openshift.io/v1alpha1, kind: ServiceBindingRequest, metadata: {name: vars},
 spec: {backingServiceSelectors: [{kind: Secret, resourceRef: db}], applicationSelector: {matchLabels: {tier: web}}}}`)
	}, func() error {
		err := cluster.Get(b.Context(), client.ObjectKeyFromObject(request), request)
		if bound, _, _ := unstructured.NestedSlice(request.Object, "status", "applications"); err == nil && len(bound) != count {
			return fmt.Errorf("%d are bound", len(bound))
		}
		return err
	})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(creating.Seconds(), "s/create")
	b.ReportMetric(binding.Seconds(), "s/bind")
	b.ReportMetric(binding.Seconds()/creating.Seconds(), "ratio")
	b.ReportMetric(testenv.Must(cluster.Services["binder"].PeakResident())(b)/1e6, "peak-MB")
}
