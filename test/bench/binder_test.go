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

const databaseSecretYAML = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: one}}"

const webDeploymentYAML = `---
apiVersion: apps/v1
kind: Deployment
metadata: {generateName: web-, labels: {tier: web}}
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: app, image: i}]}
`

const bindingRequestYAML = `apiVersion: apps.openshift.io/v1alpha1
kind: ServiceBindingRequest
metadata: {name: vars}
spec:
  backingServiceSelectors: [{kind: Secret, resourceRef: db}]
  applicationSelector: {matchLabels: {tier: web}}
`

// BenchmarkBind compares binding 500 Deployments with creating them. The API server is real, and no pod runs.
func BenchmarkBind(b *testing.B) {
	const deployments = 500
	cluster := rig.For(b)
	testenv.Check(b, cluster.StartBinder(harness.ReleaseNamespace))
	namespace := cluster.Namespace(b)
	cluster.AddYAML(b, namespace, databaseSecretYAML)

	deployment := testenv.Must(harness.Decode([]byte(webDeploymentYAML)))(b)[0]
	deployment.SetNamespace(namespace)
	var group errgroup.Group
	group.SetLimit(8)
	createDeployments := func() {
		for range deployments {
			group.Go(func() error { return cluster.Create(b.Context(), deployment.DeepCopy()) })
		}
	}
	createTime := timeUntil(b, createDeployments, group.Wait)

	var request *unstructured.Unstructured
	createRequest := func() { request = cluster.AddYAML(b, namespace, bindingRequestYAML) }
	allBound := func() error {
		if err := cluster.Get(b.Context(), client.ObjectKeyFromObject(request), request); err != nil {
			return err
		}
		bound, _, _ := unstructured.NestedSlice(request.Object, "status", "applications")
		if len(bound) != deployments {
			return fmt.Errorf("%d of %d Deployments are bound", len(bound), deployments)
		}
		return nil
	}
	bindTime := timeUntil(b, createRequest, allBound)

	hideTimePerOp(b)
	b.ReportMetric(createTime.Seconds(), "s/create")
	b.ReportMetric(bindTime.Seconds(), "s/bind")
	b.ReportMetric(bindTime.Seconds()/createTime.Seconds(), "ratio")
	b.ReportMetric(peakMB(b, cluster.Services["binder"]), "peak-MB")
}
