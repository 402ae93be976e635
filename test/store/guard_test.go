package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const (
	apiV1beta1 = "garage.rajsingh.info/v1beta1"
	apiV1beta2 = "garage.rajsingh.info/v1beta2"
	// conversionPrefix starts the annotations that carry v1beta2 fields through a v1beta1 client.
	conversionPrefix = "garage.rajsingh.info/v1beta2-"
	// diskPool is a valid entry of spec.storage.nodeLocalPools.
	diskPool = "{name: disks, capacity: 1Gi, selector: {matchLabels: {disk: ssd}}, " +
		"metadata: {hostPath: /a}, data: {hostPath: /b}}"
)

// diskPoolWith returns a spec that has only diskPool, with one piece of its text replaced.
func diskPoolWith(old, replacement string) string {
	return "storage: {nodeLocalPools: [" + strings.Replace(diskPool, old, replacement, 1) + "]}"
}

// awaitSpec reads the object until its spec equals the spec of want.
func awaitSpec(t *testing.T, object, want *unstructured.Unstructured) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if err := cluster.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		if diff := cmp.Diff(want.Object["spec"], object.Object["spec"]); diff != "" {
			return fmt.Errorf("unexpected spec (-want +got):\n%s", diff)
		}
		return nil
	})
}

func TestAV1beta1ClientCanEditItsTierButCannotEraseV1beta2Fields(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	asV1beta2 := cluster.AddYAML(t, namespace, "{apiVersion: "+apiV1beta2+", kind: GarageCluster, "+
		"metadata: {name: garage}, spec: {gateway: {}, k2vApi: {a: b}, database: {engine: lmdb}, "+
		"storage: {podDisruptionBudget: {enabled: false}, nodeLocalPools: ["+diskPool+"]}}}")
	asV1beta1 := harness.Named(apiV1beta1, "GarageCluster", namespace, "garage")
	original := asV1beta2.DeepCopy()

	// An update or a scale through v1beta1 changes only the storage replicas.
	scaled := original.DeepCopy()
	testenv.Check(t, unstructured.SetNestedField(scaled.Object, int64(4), "spec", "storage", "replicas"))
	cluster.Edit(t, asV1beta1, func() { asV1beta1.Object["spec"].(map[string]any)["replicas"] = 4 })
	awaitSpec(t, asV1beta2, scaled)

	testenv.Must(cluster.ControlPlane.Run("kubectl", "scale", "--namespace", namespace,
		"garageclusters.v1beta1.garage.rajsingh.info/garage", "--replicas=3"))(t)
	awaitSpec(t, asV1beta2, original)
	if annotations := asV1beta2.GetAnnotations(); len(annotations) > 0 {
		t.Errorf("v1beta2 has the annotations %v, want none", annotations)
	}

	patchAnnotations := func(object client.Object, annotations string) error {
		patch := []byte(`{"metadata":{"annotations":` + annotations + `}}`)
		return cluster.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, patch))
	}
	const emptyPools = `{"` + conversionPrefix + `node-local-pools":"[]"}`
	expectError(t, patchAnnotations(asV1beta1, "null"), "cannot be changed or left out")
	expectError(t, patchAnnotations(asV1beta1, emptyPools), "cannot be changed or left out")
	expectError(t, patchAnnotations(asV1beta2, emptyPools), "remove them")

	expectError(t, cluster.Merge(t, asV1beta1, "storage: {nodeLocalPools: []}"), "is a field of v1beta2")
	expectError(t, cluster.Merge(t, asV1beta1, "replicas: null"), "spec.replicas cannot be left out")
	expectError(t, cluster.Merge(t, asV1beta1, "gateway: true"), "gateway cannot change")
	expectError(t, cluster.Merge(t, asV1beta1, "replication: {factor: 2}"), "factor cannot change")
	expectError(t, cluster.Merge(t, asV1beta2, diskPoolWith("/a", "/c")), "hostPath cannot change")
	awaitSpec(t, asV1beta2, original)
}

func TestTheWebhookRejectsForgedNodesAndPrototypeFields(t *testing.T) {
	t.Parallel()
	const migrationHint = "list each pool under spec.storage.nodeLocalPools"
	namespace := cluster.Namespace(t)
	manifest := func(apiVersion, kind, metadata, spec string) string {
		return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, spec: {%s}}", apiVersion, kind, metadata, spec)
	}
	node := func(metadata, spec string) string {
		return manifest(apiV1beta1, "GarageNode", metadata, "clusterRef: {name: garage}, zone: a, capacity: 1Gi, "+spec)
	}

	for _, tc := range []struct{ name, manifest, wantErr string }{
		{
			name:     "a pool member that a user wrote",
			manifest: node("", "backing: NodeLocalPool, nodeLocalPoolName: disks, kubernetesNodeName: a"),
			wantErr:  "only the operator writes",
		},
		{
			name:     "the backing StoragePool",
			manifest: node("", "backing: StoragePool"),
			wantErr:  "spec.backing: StoragePool: That is from a prototype",
		},
		{name: "the backing NodePool", manifest: node("", "backing: NodePool"), wantErr: migrationHint},
		{
			name:     "the pool name fields",
			manifest: node("", "poolName: a, nodePoolName: a"),
			wantErr:  "spec.poolName, spec.nodePoolName",
		},
		{
			name:     "the storage-pool label",
			manifest: node("labels: {garage.rajsingh.info/storage-pool: a}", ""),
			wantErr:  migrationHint,
		},
		{
			name:     "the node-pool label",
			manifest: node("labels: {garage.rajsingh.info/node-pool: a}", ""),
			wantErr:  migrationHint,
		},
		{
			name:     "a DaemonSet workload in v1beta1",
			manifest: manifest(apiV1beta1, "GarageCluster", "", "storage: {workload: DaemonSet}"),
			wantErr:  migrationHint,
		},
		{
			name:     "a DaemonSet workload in v1beta2",
			manifest: manifest(apiV1beta2, "GarageCluster", "", "storage: {workload: DaemonSet}"),
			wantErr:  migrationHint,
		},
		{
			name:     "the pool lists",
			manifest: manifest(apiV1beta2, "GarageCluster", "", "storage: {pools: [], nodePools: []}"),
			wantErr:  "spec.storage.pools, spec.storage.nodePools",
		},
		{
			name:     "the pools annotation",
			manifest: manifest(apiV1beta2, "GarageCluster", "annotations: {"+conversionPrefix+"pools: a}", ""),
			wantErr:  migrationHint,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			object := testenv.Must(harness.Decode([]byte(tc.manifest)))(t)[0]
			object.SetNamespace(namespace)
			object.SetName("garage")
			expectError(t, cluster.Create(t.Context(), object), tc.wantErr)
		})
	}
}

// affinityNodeNames returns the Kubernetes nodes that a pod's required node affinity selects by name.
func affinityNodeNames(pod corev1.PodSpec) []string {
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil {
		return nil
	}
	required := pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return nil
	}

	var names []string
	for _, term := range required.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			names = append(names, field.Values...)
		}
	}
	return names
}

// The DaemonSet controller does not run here, so the pool's members never get pods.
func TestAPoolHasAMemberOnEachNodeThatNoOtherPoolMatches(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	// The name is too long for a label value.
	nodeName := strings.Repeat("long.", 20) + "test"
	node := cluster.AddYAML(t, "",
		"{apiVersion: v1, kind: Node, metadata: {name: "+nodeName+", labels: {disk: ssd, also: ssd}}}")
	otherPool := strings.NewReplacer("disks", "more", "disk:", "also:").Replace(diskPool)
	garageCluster := addGarageCluster(t, namespace, "garage",
		"storage: {replicas: 0, nodeLocalPools: ["+diskPool+", "+otherPool+"]}")
	cluster.AwaitReason(t, garageCluster, "SelectorConflict", "the pools disks and more")

	cluster.Edit(t, node, func() { node.SetLabels(map[string]string{"disk": "ssd"}) })
	cluster.AwaitReason(t, garageCluster, "Waiting", "Waiting for garage-disks-")
	member := harness.Named(apiV1beta1, "GarageNode", namespace, garageCluster.Status.Nodes[0].Name)
	cluster.AwaitField(t, member, "spec.kubernetesNodeName", nodeName)
	if label := member.GetLabels()["garage.rajsingh.info/kubernetes-node"]; !strings.HasPrefix(label, "sha256-") {
		t.Errorf("the member's node label is %q, want a hash", label)
	}
	leavePool := "backing: null, nodeLocalPoolName: null, kubernetesNodeName: null"
	expectError(t, cluster.Merge(t, member, leavePool), "only the operator writes")

	// To restart a member, the operator briefly removes its node from the DaemonSet's affinity.
	// The operator must add the node back even while the cluster is suspended.
	patchSpec(t, garageCluster, "maintenance: {suspended: true}")
	cluster.AwaitReason(t, garageCluster, "Suspended", "")
	daemonSet := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "garage-storage-disks"}}
	cluster.Edit(t, daemonSet, func() { daemonSet.Spec.Template.Spec.Affinity = nil })
	testenv.Eventually(t, func() error {
		if err := cluster.Get(t.Context(), client.ObjectKeyFromObject(daemonSet), daemonSet); err != nil {
			return err
		}
		if names := affinityNodeNames(daemonSet.Spec.Template.Spec); !slices.Contains(names, nodeName) {
			return fmt.Errorf("the DaemonSet selects the nodes %q, want %s", names, nodeName)
		}
		return nil
	})
	patchSpec(t, garageCluster, "maintenance: null")

	// The member has never run, so it holds no data and can be removed without draining.
	patchSpec(t, garageCluster, "storage: {nodeLocalPools: ["+otherPool+"]}")
	cluster.AwaitGone(t, member)
	cluster.AwaitGone(t, harness.Named("apps/v1", "DaemonSet", namespace, "garage-storage-disks"))
	cluster.AwaitCondition(t, garageCluster, "NodeLocalPoolsReady", "NoNodes", "more")
}
