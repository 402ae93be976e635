package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// get returns what a JSONPath finds in the objects that kubectl's arguments name.
func get(t *testing.T, namespace, objects, path string) string {
	t.Helper()
	return string(testenv.Must(harness.Run("kubectl", append([]string{"get", "--namespace", namespace, "--output", "jsonpath=" + path}, strings.Fields(objects)...)...))(t))
}

// served names the pods that a Service leads to.
func served(t *testing.T, namespace, service string) string {
	t.Helper()
	return get(t, namespace, "endpointslices --selector kubernetes.io/service-name="+service, "{..targetRef.name}")
}

func TestANodeServesFromWhenItHasARoleUntilItsRemovalIsAccepted(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	const label, gateway = `labels.garage\.rajsingh\.info/serving`, "garage-gateway-0-0"
	garage := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "garage", "replication: {factor: 1}, storage: {replicas: 1}")
	cluster.AwaitReady(t, garage)
	testenv.Check(t, cluster.Merge(t, garage, "gateway: {replicas: 1}"))
	cluster.AwaitReady(t, garage)

	// Its first pod starts outside the Services, and is let in with no restart. Its next one needs no operator.
	testenv.Eventually(t, func() error {
		if got := get(t, namespace, "statefulset/garage-gateway-0", "{.spec.template.metadata."+label+"} {..partition} {.status.updatedReplicas}"); got != "true 0 1" {
			return fmt.Errorf("the label, partition and updated pods are %s", got)
		}
		return nil
	})
	revisions := "controllerrevisions --selector garage.rajsingh.info/node=garage-gateway-0 --sort-by .revision"
	if got := get(t, namespace, revisions, "{.items[*].data.spec.template.metadata."+label+"}"); got != "false true" {
		t.Errorf("the templates' labels were %s", got)
	}

	for spec, reason := range map[string]string{"maintenance: {suspended: true}, gateway: {replicas: 0}": "Suspended", "gateway: null, gatway: {replicas: 1}": "InvalidSpec"} {
		testenv.Check(t, cluster.Merge(t, garage, spec))
		cluster.AwaitCondition(t, garage, "Ready", reason, "")
		if pods := served(t, namespace, "garage-gateway"); pods != gateway || get(t, namespace, "pod/"+gateway, "{.metadata."+label+"}") != "true" {
			t.Errorf("under %s the gateway is benched, and the Service leads to %q", spec, pods)
		}
		// This is a stand-in for a change of label that was under way.
		testenv.Must(harness.Run("kubectl", "patch", "statefulset/garage-gateway-0", "--namespace", namespace, "--patch", "spec: {updateStrategy: {rollingUpdate: {partition: 1}}}"))(t)
		cluster.AwaitField(t, harness.Named("apps/v1", "StatefulSet", namespace, "garage-gateway-0"), "spec.updateStrategy.rollingUpdate.partition", "0")
		testenv.Check(t, cluster.Merge(t, garage, "maintenance: null, gatway: null, gateway: {replicas: 1}"))
		cluster.AwaitReady(t, garage)
	}
	if events := get(t, namespace, "events --field-selector involvedObject.kind=StatefulSet", "{.items[*].reason}"); events != "SuccessfulCreate SuccessfulCreate" {
		t.Errorf("the StatefulSets' events are %s", events)
	}
}
