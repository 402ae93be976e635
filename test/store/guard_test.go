package store

import (
	"errors"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const (
	older, newer = "garage.rajsingh.info/v1beta1", "garage.rajsingh.info/v1beta2"
	reserved     = "garage.rajsingh.info/v1beta2-"
	pool         = "{name: disks, capacity: 1Gi, selector: {matchLabels: {disk: ssd}}, metadata: {hostPath: /a}, data: {hostPath: /b}}"
)

func TestAV1beta1ClientCanEditItsTierAndEraseNothing(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	hub := cluster.AddYAML(t, namespace, "{apiVersion: "+newer+", kind: GarageCluster, metadata: {name: garage}, spec: {gateway: {}, webApi: {a: b}, storage: {nodeLocalPools: ["+pool+"]}}}")
	was, view := harness.Field(hub, "spec"), harness.Named(older, "GarageCluster", namespace, "garage")
	cluster.Edit(t, view, func() { view.Object["spec"].(map[string]any)["replicas"] = 4 })
	cluster.AwaitField(t, hub, "spec", strings.Replace(was, "replicas:3", "replicas:4", 1))
	testenv.Must(cluster.ControlPlane.Run("kubectl", "scale", "--namespace", namespace, "garageclusters.v1beta1.garage.rajsingh.info/garage", "--replicas=3"))(t)
	if cluster.AwaitField(t, hub, "spec", was); len(hub.GetAnnotations()) > 0 {
		t.Errorf("v1beta2 has the annotations %v", hub.GetAnnotations())
	}

	patch := func(object client.Object, text string) error {
		return cluster.Patch(t.Context(), object, client.RawPatch("application/merge-patch+json", []byte(text)))
	}
	refused(t, patch(view, `{"metadata":{"annotations":null}}`), "cannot be changed or left out")
	refused(t, patch(view, `{"metadata":{"annotations":{"`+reserved+`node-local-pools":"[]"}}}`), "cannot be changed or left out")
	refused(t, patch(hub, `{"metadata":{"annotations":{"`+reserved+`node-local-pools":"[]"}}}`), "remove them")
	refused(t, cluster.Merge(t, view, "storage: {nodeLocalPools: []}"), "is a field of v1beta2")
	refused(t, cluster.Merge(t, view, "replicas: null"), "spec.replicas cannot be left out")
	refused(t, cluster.Merge(t, view, "gateway: true"), "gateway cannot change")
	refused(t, cluster.Merge(t, view, "replication: {factor: 2}"), "factor cannot change")
	refused(t, cluster.Merge(t, hub, "storage: {nodeLocalPools: ["+strings.Replace(pool, "/a", "/c", 1)+"]}"), "hostPath cannot change")
	cluster.AwaitField(t, hub, "spec", was)
}

func TestForgedNodesAndPrototypeKeysAreRefused(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	const node, migrate = "kind: GarageNode, spec: {clusterRef: {name: garage}, zone: a, capacity: 1Gi, ", "list each pool under spec.storage.nodeLocalPools"
	for text, want := range map[string]string{
		older + ", " + node + "backing: NodeLocalPool, nodeLocalPoolName: disks, kubernetesNodeName: a}": "only the operator writes",
		older + ", " + node + "backing: StoragePool}":                                                    "spec.backing: StoragePool: That is from a prototype",
		older + ", " + node + "backing: NodePool}":                                                       migrate,
		older + ", " + node + "poolName: a, nodePoolName: a}":                                            "spec.poolName, spec.nodePoolName",
		older + ", " + node + "}, metadata: {labels: {garage.rajsingh.info/storage-pool: a}}":            migrate,
		older + ", " + node + "}, metadata: {labels: {garage.rajsingh.info/node-pool: a}}":               migrate,
		older + ", kind: GarageCluster, spec: {storage: {workload: DaemonSet}}":                          migrate,
		newer + ", kind: GarageCluster, spec: {storage: {workload: DaemonSet}}":                          migrate,
		newer + ", kind: GarageCluster, spec: {storage: {pools: [], nodePools: []}}":                     "spec.storage.pools, spec.storage.nodePools",
		newer + ", kind: GarageCluster, spec: {}, metadata: {annotations: {" + reserved + "pools: a}}":   migrate,
	} {
		object := testenv.Must(harness.Decode([]byte("---\n{apiVersion: " + text + "}")))(t)[0]
		object.SetNamespace(namespace)
		object.SetName("garage")
		refused(t, cluster.Create(t.Context(), object), want)
	}
}

// No DaemonSet's pod is made here.
func TestAPoolHasAMemberOnEachNodeThatOnlyItMatches(t *testing.T) {
	t.Parallel()
	namespace, long := cluster.Namespace(t), strings.Repeat("long.", 20)+"test"
	host := cluster.AddYAML(t, "", "{apiVersion: v1, kind: Node, metadata: {name: "+long+", labels: {disk: ssd, also: ssd}}}")
	other := strings.NewReplacer("disks", "more", "disk:", "also:").Replace(pool)
	garage := newCluster(t, namespace, "garage", "storage: {replicas: 0, nodeLocalPools: ["+pool+", "+other+"]}")
	cluster.AwaitReason(t, garage, "SelectorConflict", "the pools disks and more")

	cluster.Edit(t, host, func() { host.SetLabels(map[string]string{"disk": "ssd"}) })
	cluster.AwaitReason(t, garage, "Waiting", "Waiting for garage-disks-")
	member := harness.Named(older, "GarageNode", namespace, garage.Status.Nodes[0].Name)
	if cluster.AwaitField(t, member, "spec.kubernetesNodeName", long); !strings.HasPrefix(member.GetLabels()["garage.rajsingh.info/kubernetes-node"], "sha256-") {
		t.Errorf("its labels are %v", member.GetLabels())
	}
	refused(t, cluster.Merge(t, member, "backing: null, nodeLocalPoolName: null, kubernetesNodeName: null"), "only the operator writes")

	// A restart leaves the host out for a moment. It comes back even while nothing else is done.
	testenv.Check(t, cluster.Merge(t, garage, "maintenance: {suspended: true}"))
	cluster.AwaitReason(t, garage, "Suspended", "")
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "garage-storage-disks"}}
	cluster.Edit(t, set, func() { set.Spec.Template.Spec.Affinity = nil })
	testenv.Eventually(t, func() error {
		if err := cluster.Get(t.Context(), client.ObjectKeyFromObject(set), set); err != nil || !strings.Contains(set.Spec.Template.Spec.Affinity.String(), long) {
			return errors.Join(err, errors.New("the host is still left out"))
		}
		return nil
	})
	testenv.Check(t, cluster.Merge(t, garage, "maintenance: null"))

	// It has never answered, so it holds nothing.
	testenv.Check(t, cluster.Merge(t, garage, "storage: {nodeLocalPools: ["+other+"]}"))
	cluster.AwaitGone(t, member)
	cluster.AwaitGone(t, harness.Named("apps/v1", "DaemonSet", namespace, "garage-storage-disks"))
	cluster.AwaitCondition(t, garage, "NodeLocalPoolsReady", "NoNodes", "more")
}
