package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// repeat calls step in the background, with a pause between calls, until stop is called or the test ends.
func repeat(t *testing.T, pause time.Duration, step func()) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var done sync.WaitGroup
	done.Go(func() {
		for ctx.Err() == nil {
			step()
			select {
			case <-ctx.Done():
			case <-time.After(pause):
			}
		}
	})
	stop = func() {
		cancel()
		done.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// awaitLayout waits until the cluster is ready, and then checks its size and its layout version.
func awaitLayout(t *testing.T, garage *v1beta2.GarageCluster, replicas int32, version int64) {
	t.Helper()
	testenv.Within(t, 3*testenv.Timeout, func() error { return cluster.Has(t, garage, "Ready", "Reconciled", "") })
	status := garage.Status
	if status.ReadyReplicas != replicas || status.Health.StorageNodes != replicas || status.LayoutVersion != version {
		t.Fatalf("want %d nodes in layout %d; the status is %+v, with %+v", replicas, version, status, status.Health)
	}
}

func TestLongScalingAndARolloutLoseNoAcknowledgedObject(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	kubectl(t, "label", "namespace", namespace, harness.RestrictedLabel)
	garage := addGarageCluster(t, namespace, "garage", "storage: {}")
	key := addFilesBucket(t, namespace)
	cluster.AwaitReady(t, garage)
	originalNodes := slices.Clone(garage.Status.Nodes)
	writer := &objectWriter{s3: connectToGarage(t, client.ObjectKeyFromObject(garage), key)}
	stopWriting := repeat(t, 200*time.Millisecond, func() { _ = writer.write(t.Context()) })
	scale := func(replicas int) {
		kubectlIn(t, namespace, "scale", "garagecluster/garage", fmt.Sprint("--replicas=", replicas))
	}

	scale(4)
	awaitLayout(t, garage, 4, 2)
	scale(2)
	cluster.AwaitCondition(t, garage, v1beta2.ConditionStorageScaleDownBlocked, "BelowReplicationFactor", "")
	if garage.Status.ReadyReplicas != 4 || garage.Status.LayoutVersion != 2 {
		t.Fatalf("the blocked scale-down changed the cluster: %+v", garage.Status)
	}
	scale(3)
	awaitLayout(t, garage, 3, 3)
	cluster.AwaitGone(t, &corev1.Pod{ObjectMeta: objectMeta(namespace, "garage-storage-3-0")})

	// A new zone changes the layout. That change must wait for the rollout of the new token and resource requests.
	rollout := &rolloutObserver{garage: client.ObjectKeyFromObject(garage), oldLayoutVersion: 3}
	stopObserving := repeat(t, 200*time.Millisecond, func() { rollout.observe(t) })
	cluster.Add(t, &corev1.Secret{
		ObjectMeta: objectMeta(namespace, "mine"),
		StringData: map[string]string{"admin-token": "new-token"},
	})
	patchSpec(t, garage,
		"zone: east, storage: {resources: {requests: {memory: 32Mi}}}, admin: {adminTokenSecretRef: {name: mine}}")
	awaitLayout(t, garage, 3, 4)
	stopObserving()
	stopWriting()

	if !rollout.sawWaiting {
		t.Error("the rollout's condition never had the reason Waiting")
	}
	expectEqual(t, "the nodes", originalNodes, garage.Status.Nodes)
	if len(writer.acknowledged) <= writer.failed {
		t.Errorf("only %d writes were acknowledged, and %d failed", len(writer.acknowledged), writer.failed)
	}
	writer.verify(t)
}

// rolloutObserver checks the invariants of a rollout that adds resource requests to three Garage nodes.
type rolloutObserver struct {
	garage           client.ObjectKey
	oldLayoutVersion int64
	sawWaiting       bool
}

// observe takes one sample. It skips the sample if the API server does not answer.
func (o *rolloutObserver) observe(t *testing.T) {
	var garage v1beta2.GarageCluster
	if err := cluster.Get(t.Context(), o.garage, &garage); err != nil {
		return
	}
	var pods corev1.PodList
	if err := cluster.List(t.Context(), &pods, client.InNamespace(o.garage.Namespace)); err != nil {
		return
	}

	var serving, outdated int
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && firstContainerIsReady(&pod) {
			serving++
		}
		if pod.Spec.Containers[0].Resources.Requests == nil {
			outdated++
		}
	}
	if serving < 2 {
		t.Errorf("only %d nodes are serving: %+v", serving, garage.Status)
	}
	if outdated > 0 && garage.Status.LayoutVersion != o.oldLayoutVersion {
		t.Errorf("the layout changed while %d pods were outdated: %+v", outdated, garage.Status)
	}

	condition := meta.FindStatusCondition(garage.Status.Conditions, v1beta2.ConditionStorageRolloutReady)
	if condition.Status == metav1.ConditionFalse && condition.Reason == "Waiting" {
		o.sawWaiting = true
	}
}

// Unless its consistency mode is "consistent", Garage forgets the old layout at once and never reports a drain.
func TestLongADrainInTheDegradedModeLosesNoObject(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	garage := addGarageCluster(t, namespace, "garage", "replication: {factor: 1, consistencyMode: degraded}, "+
		"storage: {replicas: 2, resources: {requests: {cpu: 10m}, limits: {cpu: 2}}}")
	key := addFilesBucket(t, namespace)
	cluster.AwaitReady(t, garage)
	writer := &objectWriter{s3: connectToGarage(t, client.ObjectKeyFromObject(garage), key)}
	writer.mustWrite(t, 200)

	// A throttled node simulates a large one, whose metadata takes a while to move. The limit keeps doubling, because
	// on a slow machine the first limit is too low for the node to answer the operator in time.
	leaving := &corev1.Pod{ObjectMeta: objectMeta(namespace, "garage-storage-1-0")}
	millicores := 30
	limitCPU(t, leaving, millicores)
	kubectlIn(t, namespace, "wait", "pod/"+leaving.Name,
		"--for=jsonpath={.status.containerStatuses[0].resources.limits.cpu}=30m", "--timeout=2m")
	stopDoubling := repeat(t, 10*time.Second, func() {
		limitCPU(t, leaving, millicores)
		millicores = min(2*millicores, 2000)
	})

	patchSpec(t, garage, "storage: {replicas: 1}")
	cluster.AwaitField(t, unstructuredGarage(garage), "status.drain.layoutVersion", "2")
	expectEqual(t, "endpoints during the drain", []string{"garage-storage-0-0"}, endpointPods(t, namespace, "garage"))
	cluster.AwaitGone(t, leaving.DeepCopy())
	stopDoubling()
	cluster.AwaitReady(t, garage)
	writer.verify(t)
}

// limitCPU resizes a Garage pod in place, if the pod still exists.
func limitCPU(t *testing.T, pod *corev1.Pod, millicores int) {
	const template = `{"spec": {"containers": [{"name": "garage", "resources": {"limits": {"cpu": "%dm"}}}]}}`
	patch := client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil, template, millicores))
	err := cluster.SubResource("resize").Patch(t.Context(), pod.DeepCopy(), patch)
	if client.IgnoreNotFound(err) != nil {
		t.Errorf("limiting the node to %dm: %v", millicores, err)
	}
}
