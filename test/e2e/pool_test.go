package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestANodeLocalPoolKeepsItsIdentityAndIsSeenThroughV1beta1(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	label := func(change string) {
		testenv.Must(harness.Run("kubectl", "label", "node", "node1", namespace+change))(t)
	}
	label("=yes")
	pool := fmt.Sprintf(`{name: local-700, capacity: 1Gi, selector: {matchLabels: {%s: "yes"}},
  metadata: {hostPath: /var/lib/%[1]s/metadata, hostPathType: DirectoryOrCreate}, data: {hostPath: /var/lib/%[1]s/data, hostPathType: DirectoryOrCreate}}`, namespace)
	garage := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "garage", "replication: {factor: 1}, storage: {replicas: 0, nodeLocalPools: ["+pool+"]}")
	harness.Garage[v1beta1.GarageBucket](t, cluster, namespace, "files", "clusterRef: {name: garage}")
	key := harness.Garage[v1beta1.GarageKey](t, cluster, namespace, "app", "clusterRef: {name: garage}, bucketPermissions: [{bucketRef: {name: files}, read: true, write: true}]")
	cluster.AwaitReady(t, garage)
	testenv.Check(t, cluster.Has(t, garage, v1beta2.ConditionNodeLocalPoolsReady, "Reconciled", ""))
	writer, first := &writer{store: reach(t, client.ObjectKeyFromObject(garage), key)}, garage.Status.Nodes[0]
	for range 10 {
		testenv.Check(t, writer.write(t.Context()))
	}
	inPool := client.MatchingLabels{"garage.rajsingh.info/node-local-pool": "local-700", "garage.rajsingh.info/kubernetes-node": "node1"}
	// another waits for a pod that serves, and is not the one before.
	another := func(before corev1.Pod) corev1.Pod {
		t.Helper()
		var pods corev1.PodList
		testenv.Eventually(t, func() error {
			testenv.Check(t, cluster.List(t.Context(), &pods, client.InNamespace(namespace), inPool))
			if len(pods.Items) != 1 || pods.Items[0].UID == before.UID || len(pods.Items[0].Status.ContainerStatuses) == 0 || !pods.Items[0].Status.ContainerStatuses[0].Ready {
				return fmt.Errorf("the pool has %d pods, and no new one that is ready", len(pods.Items))
			}
			return cluster.Has(t, garage, "Ready", "Reconciled", "")
		})
		if writer.verify(t); garage.Status.Nodes[0] != first || garage.Status.LayoutVersion != 1 {
			t.Fatalf("the node was %+v, and the status is %+v", first, garage.Status)
		}
		return pods.Items[0]
	}
	objects := func() string {
		return string(testenv.Must(harness.Run("kubectl", "get", "daemonsets,configmaps,garagenodes", "--namespace", namespace, "--output=name", "--selector=garage.rajsingh.info/node-local-pool"))(t))
	}
	pod, before := another(corev1.Pod{}), objects()
	if !regexp.MustCompile(`^daemonset.apps/garage-storage-local-700\nconfigmap/garage-storage-local-700-config-\w+\ngaragenode\S+\n$`).MatchString(before) {
		t.Errorf("the pool has %s", before)
	}
	cluster.AwaitField(t, harness.Named("apps/v1", "DaemonSet", namespace, "garage-storage-local-700"), "spec.template.spec.schedulingGates", "[map[name:garage.rajsingh.info/node-local-pool-activation]]")
	// It comes back even while nothing else is done.
	testenv.Check(t, cluster.Merge(t, garage, "maintenance: {suspended: true}"))
	cluster.AwaitCondition(t, garage, "Ready", "Suspended", "")
	testenv.Check(t, cluster.Delete(t.Context(), &pod))
	testenv.Eventually(t, func() error {
		var pods corev1.PodList
		testenv.Check(t, cluster.List(t.Context(), &pods, client.InNamespace(namespace), inPool))
		if len(pods.Items) != 1 || pods.Items[0].UID == pod.UID || pods.Items[0].Spec.NodeName == "" {
			return fmt.Errorf("the pool has %d pods, and no new one on the node", len(pods.Items))
		}
		return nil
	})
	testenv.Check(t, cluster.Merge(t, garage, "maintenance: null"))
	pod = another(pod)

	// An older client changes the configuration, which rolls the pool that it cannot see.
	view := harness.Named(v1beta1.GroupVersion.String(), "GarageCluster", namespace, "garage")
	testenv.Check(t, cluster.Merge(t, view, "replication: {consistencyMode: degraded}"))
	if another(pod); objects() == before || strings.Count(objects(), "configmap/") != 1 || !strings.Contains(view.GetAnnotations()[v1beta1.PoolsAnnotation], "local-700") {
		t.Errorf("the pool has %s, and the view %v", objects(), view.GetAnnotations())
	}
	erase := client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"annotations":null}}`))
	if err := cluster.Patch(t.Context(), view, erase); err == nil || !strings.Contains(err.Error(), "cannot be changed or left out") {
		t.Errorf("erasing the pools gave %v", err)
	}

	// Taking the pool out and putting it back is no way to other directories.
	pools := func(paths *strings.Replacer) {
		testenv.Check(t, cluster.Merge(t, garage, "storage: {nodeLocalPools: null}"))
		testenv.Check(t, cluster.Merge(t, garage, "storage: {nodeLocalPools: ["+paths.Replace(pool)+"]}"))
	}
	pools(strings.NewReplacer("/metadata", "/other"))
	cluster.AwaitReason(t, garage, "InvalidSpec", "still has members with the host paths")
	pools(strings.NewReplacer())

	// With one copy, only the drain can save the objects.
	label("-")
	cluster.AwaitCondition(t, garage, v1beta2.ConditionStorageScaleDownBlocked, "BelowReplicationFactor", first.Name)
	writer.verify(t)
	testenv.Check(t, cluster.Merge(t, view, "replicas: 1"))
	cluster.AwaitGone(t, harness.Named(v1beta1.GroupVersion.String(), "GarageNode", namespace, first.Name))
	testenv.Check(t, cluster.Merge(t, garage, "storage: {nodeLocalPools: null}"))
	cluster.AwaitReady(t, garage)
	testenv.Must(harness.Run("kubectl", "wait", "pods,daemonsets,configmaps", "--namespace", namespace, "--selector=garage.rajsingh.info/node-local-pool", "--for=delete", "--timeout=2m"))(t)
	writer.verify(t)
}
