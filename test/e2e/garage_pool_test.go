package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const (
	poolName  = "local-700"
	poolLabel = "garage.rajsingh.info/node-local-pool"

	// poolTemplate takes the test's namespace, which is both the key of the node label and a directory on the node.
	poolTemplate = `{name: ` + poolName + `, capacity: 1Gi, selector: {matchLabels: {%[1]s: "yes"}},
  metadata: {hostPath: /var/lib/%[1]s/metadata, hostPathType: DirectoryOrCreate},
  data: {hostPath: /var/lib/%[1]s/data, hostPathType: DirectoryOrCreate}}`
)

var poolConfigMap = regexp.MustCompile(`^ConfigMap/garage-storage-local-700-config-\w+$`)

// poolScenario is a GarageCluster whose only node belongs to a node-local pool.
type poolScenario struct {
	namespace string
	poolSpec  string
	garage    *v1beta2.GarageCluster
	// v1beta1View is the same object as garage, as a client of the older API version sees it.
	v1beta1View *unstructured.Unstructured
	// firstNode is the status of the pool's node when it was new.
	firstNode v1beta2.NodeStatus
	writer    *objectWriter
}

func TestANodeLocalPoolKeepsItsIdentityAndIsSeenThroughV1beta1(t *testing.T) {
	t.Parallel()
	s := newPoolScenario(t)
	pod := s.awaitReadyPod(t, "")

	objects := s.poolObjects(t)
	if len(objects) != 3 ||
		objects[0] != "DaemonSet/garage-storage-local-700" ||
		!poolConfigMap.MatchString(objects[1]) ||
		!strings.HasPrefix(objects[2], "GarageNode/") {
		t.Errorf("want a DaemonSet, a ConfigMap and a GarageNode, got %q", objects)
	}
	s.awaitSchedulingGate(t)

	pod = s.replacePodWhileSuspended(t, pod)
	s.reconfigureThroughV1beta1(t, pod, objects)
	s.expectHostPathsAreImmutable(t)
	s.drainIntoAStatefulSet(t)
}

func newPoolScenario(t *testing.T) *poolScenario {
	namespace := cluster.Namespace(t)
	s := &poolScenario{
		namespace:   namespace,
		poolSpec:    fmt.Sprintf(poolTemplate, namespace),
		v1beta1View: harness.Named(v1beta1.GroupVersion.String(), "GarageCluster", namespace, "garage"),
	}
	kubectl(t, "label", "node", "node1", namespace+"=yes")
	s.garage = addGarageCluster(t, namespace, "garage",
		"replication: {factor: 1}, storage: {replicas: 0, nodeLocalPools: ["+s.poolSpec+"]}")
	key := addFilesBucket(t, namespace)
	cluster.AwaitReady(t, s.garage)
	testenv.Check(t, cluster.Has(t, s.garage, v1beta2.ConditionNodeLocalPoolsReady, "Reconciled", ""))

	s.firstNode = s.garage.Status.Nodes[0]
	s.writer = &objectWriter{s3: connectToGarage(t, client.ObjectKeyFromObject(s.garage), key)}
	s.writer.mustWrite(t, 10)
	return s
}

// newPod returns the pool's only pod, or an error if there is not exactly one or it has the previous UID.
func (s *poolScenario) newPod(t *testing.T, previous types.UID) (*corev1.Pod, error) {
	var pods corev1.PodList
	inPool := client.MatchingLabels{poolLabel: poolName, "garage.rajsingh.info/kubernetes-node": "node1"}
	testenv.Check(t, cluster.List(t.Context(), &pods, client.InNamespace(s.namespace), inPool))
	if len(pods.Items) != 1 || pods.Items[0].UID == previous {
		return nil, fmt.Errorf("the pool has %d pods, want only a new one", len(pods.Items))
	}
	return &pods.Items[0], nil
}

// awaitReadyPod waits for a ready pod other than the previous one. The Garage node must have kept its identity and
// its data, with no change of layout.
func (s *poolScenario) awaitReadyPod(t *testing.T, previous types.UID) (pod *corev1.Pod) {
	t.Helper()
	testenv.Eventually(t, func() (err error) {
		pod, err = s.newPod(t, previous)
		if err != nil {
			return err
		}
		if !firstContainerIsReady(pod) {
			return fmt.Errorf("the pod %s is not ready", pod.Name)
		}
		return cluster.Has(t, s.garage, "Ready", "Reconciled", "")
	})

	s.writer.verify(t)
	if status := s.garage.Status; status.Nodes[0] != s.firstNode || status.LayoutVersion != 1 {
		t.Fatalf("the node was %+v, and now the status is %+v", s.firstNode, status)
	}
	return pod
}

// poolObjects lists the pool's DaemonSets, ConfigMaps and GarageNodes, in that order.
func (s *poolScenario) poolObjects(t *testing.T) []string {
	names, err := listNames(t, []metav1.TypeMeta{
		{APIVersion: "apps/v1", Kind: "DaemonSet"},
		{APIVersion: "v1", Kind: "ConfigMap"},
		{APIVersion: v1beta1.GroupVersion.String(), Kind: "GarageNode"},
	}, client.InNamespace(s.namespace), client.HasLabels{poolLabel})
	testenv.Check(t, err)
	return names
}

func (s *poolScenario) awaitSchedulingGate(t *testing.T) {
	want := []corev1.PodSchedulingGate{{Name: "garage.rajsingh.info/node-local-pool-activation"}}
	testenv.Eventually(t, func() error {
		got := get[appsv1.DaemonSet](t, s.namespace, "garage-storage-local-700").Spec.Template.Spec.SchedulingGates
		if !slices.Equal(got, want) {
			return fmt.Errorf("the scheduling gates are %v, want %v", got, want)
		}
		return nil
	})
}

// replacePodWhileSuspended checks that the operator lifts a new pod's scheduling gate even during maintenance.
func (s *poolScenario) replacePodWhileSuspended(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	patchSpec(t, s.garage, "maintenance: {suspended: true}")
	cluster.AwaitCondition(t, s.garage, "Ready", "Suspended", "")
	testenv.Check(t, cluster.Delete(t.Context(), pod))
	testenv.Eventually(t, func() error {
		replacement, err := s.newPod(t, pod.UID)
		if err == nil && replacement.Spec.NodeName == "" {
			return fmt.Errorf("the pod %s is not scheduled", replacement.Name)
		}
		return err
	})

	patchSpec(t, s.garage, "maintenance: null")
	return s.awaitReadyPod(t, pod.UID)
}

// reconfigureThroughV1beta1 changes Garage's configuration as an older client, whose API has no field for pools.
// The pool must be rolled out, and the client must not be able to drop it.
func (s *poolScenario) reconfigureThroughV1beta1(t *testing.T, pod *corev1.Pod, objectsBefore []string) {
	patchSpec(t, s.v1beta1View, "replication: {consistencyMode: degraded}")
	s.awaitReadyPod(t, pod.UID)

	objects := s.poolObjects(t)
	isOtherKind := func(name string) bool { return !strings.HasPrefix(name, "ConfigMap/") }
	configMaps := slices.DeleteFunc(slices.Clone(objects), isOtherKind)
	if slices.Equal(objects, objectsBefore) || len(configMaps) != 1 {
		t.Errorf("want the ConfigMap to be replaced; the pool had %q, and has %q", objectsBefore, objects)
	}
	var pools []struct{ Name string }
	testenv.Check(t, json.Unmarshal([]byte(s.v1beta1View.GetAnnotations()[v1beta1.PoolsAnnotation]), &pools))
	if len(pools) != 1 || pools[0].Name != poolName {
		t.Errorf("the v1beta1 view carries the pools %v, want %s", pools, poolName)
	}

	removeAnnotations := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":null}}`))
	err := cluster.Patch(t.Context(), s.v1beta1View, removeAnnotations)
	if err == nil || !strings.Contains(err.Error(), v1beta1.ReservedPrefix) {
		t.Errorf("removing the annotations: got %v, want a rejection that names them", err)
	}
}

// expectHostPathsAreImmutable checks that removing the pool and adding it again cannot change its directories.
func (s *poolScenario) expectHostPathsAreImmutable(t *testing.T) {
	removeAndAdd := func(pool string) {
		patchSpec(t, s.garage, "storage: {nodeLocalPools: null}")
		patchSpec(t, s.garage, "storage: {nodeLocalPools: ["+pool+"]}")
	}
	removeAndAdd(strings.ReplaceAll(s.poolSpec, "/metadata", "/other"))
	cluster.AwaitReason(t, s.garage, "InvalidSpec", "/var/lib/"+s.namespace+"/metadata")
	removeAndAdd(s.poolSpec)
}

// drainIntoAStatefulSet takes the Kubernetes node out of the pool. With a replication factor of 1, only the drain
// can save the objects.
func (s *poolScenario) drainIntoAStatefulSet(t *testing.T) {
	nodeName := s.firstNode.Name
	kubectl(t, "label", "node", "node1", s.namespace+"-")
	cluster.AwaitCondition(t, s.garage, v1beta2.ConditionStorageScaleDownBlocked, "BelowReplicationFactor", nodeName)
	s.writer.verify(t)

	patchSpec(t, s.v1beta1View, "replicas: 1")
	cluster.AwaitGone(t, harness.Named(v1beta1.GroupVersion.String(), "GarageNode", s.namespace, nodeName))
	patchSpec(t, s.garage, "storage: {nodeLocalPools: null}")
	cluster.AwaitReady(t, s.garage)
	kubectlIn(t, s.namespace,
		"wait", "pods,daemonsets,configmaps", "--selector="+poolLabel, "--for=delete", "--timeout=2m")
	s.writer.verify(t)
}
