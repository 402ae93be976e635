package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// servingLabel is "true" on the Garage pods that the Services select.
const servingLabel = "garage.rajsingh.info/serving"

func TestANodeServesFromWhenItHasARoleUntilItsRemovalIsAccepted(t *testing.T) {
	t.Parallel()
	const statefulSet, pod = "garage-gateway-0", "garage-gateway-0-0"
	namespace := cluster.Namespace(t)
	garage := addGarageCluster(t, namespace, "garage", singleNodeSpec)
	cluster.AwaitReady(t, garage)
	patchSpec(t, garage, "gateway: {replicas: 1}")
	cluster.AwaitReady(t, garage)

	// The gateway's first pod starts outside the Services, and is added without a restart. The template gets the
	// label too, so a later pod serves without the operator's help.
	testenv.Eventually(t, func() error { return checkServingTemplate(get[appsv1.StatefulSet](t, namespace, statefulSet)) })
	expectEqual(t, "the label in each revision", []string{"false", "true"}, servingLabelHistory(t, namespace, statefulSet))

	// Neither of these specs has a gateway, but the operator does not act on them.
	for _, test := range []struct{ patch, reason string }{
		{patch: "maintenance: {suspended: true}, gateway: {replicas: 0}", reason: "Suspended"},
		{patch: "gateway: null, gatway: {replicas: 1}", reason: "InvalidSpec"},
	} {
		patchSpec(t, garage, test.patch)
		cluster.AwaitCondition(t, garage, "Ready", test.reason, "")
		expectEqual(t, "endpoints while "+test.reason, []string{pod}, endpointPods(t, namespace, "garage-gateway"))
		expectEqual(t, "the label while "+test.reason, "true", get[corev1.Pod](t, namespace, pod).Labels[servingLabel])

		// A partition of 1 simulates an interrupted change of the label, which the operator must still finish.
		kubectlIn(t, namespace, "patch", "statefulset/"+statefulSet,
			"--patch", "spec: {updateStrategy: {rollingUpdate: {partition: 1}}}")
		cluster.AwaitField(t, harness.Named("apps/v1", "StatefulSet", namespace, statefulSet),
			"spec.updateStrategy.rollingUpdate.partition", "0")

		patchSpec(t, garage, "maintenance: null, gatway: null, gateway: {replicas: 1}")
		cluster.AwaitReady(t, garage)
	}

	// Each of the two StatefulSets created one pod, and never replaced it.
	var events corev1.EventList
	ofStatefulSets := client.MatchingFields{"involvedObject.kind": "StatefulSet"}
	testenv.Check(t, cluster.List(t.Context(), &events, client.InNamespace(namespace), ofStatefulSets))
	var reasons []string
	for _, event := range events.Items {
		reasons = append(reasons, event.Reason)
	}
	expectEqual(t, "the StatefulSets' Events", []string{"SuccessfulCreate", "SuccessfulCreate"}, reasons)
}

// checkServingTemplate checks that a StatefulSet's template has the label, and that its pod counts as up to date.
func checkServingTemplate(set *appsv1.StatefulSet) error {
	label := set.Spec.Template.Labels[servingLabel]
	rollingUpdate := ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	partition := ptr.Deref(rollingUpdate.Partition, -1)
	if label != "true" || partition != 0 || set.Status.UpdatedReplicas != 1 {
		return fmt.Errorf("the label is %q, the partition is %d, and %d pods are updated",
			label, partition, set.Status.UpdatedReplicas)
	}
	return nil
}

// servingLabelHistory returns the label's value in each revision of a Garage node's StatefulSet, oldest first.
func servingLabelHistory(t *testing.T, namespace, node string) (values []string) {
	t.Helper()
	var revisions appsv1.ControllerRevisionList
	ofNode := client.MatchingLabels{"garage.rajsingh.info/node": node}
	testenv.Check(t, cluster.List(t.Context(), &revisions, client.InNamespace(namespace), ofNode))
	slices.SortFunc(revisions.Items, func(a, b appsv1.ControllerRevision) int {
		return cmp.Compare(a.Revision, b.Revision)
	})
	for _, revision := range revisions.Items {
		var set appsv1.StatefulSet
		testenv.Check(t, json.Unmarshal(revision.Data.Raw, &set))
		values = append(values, set.Spec.Template.Labels[servingLabel])
	}
	return values
}
