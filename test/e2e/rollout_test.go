package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	conditions "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// writer remembers each object that the bucket "files" has acknowledged.
type writer struct {
	store        harness.S3
	acknowledged [][]byte
	failed       int
}

func (w *writer) write(ctx context.Context) error {
	data := make([]byte, 8<<10) // a smaller one is kept with the metadata, and has no block to move
	rand.Read(data)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err := w.store.Put(ctx, "files", fmt.Sprintf("%x", data[:8]), data)
	if err == nil {
		w.acknowledged = append(w.acknowledged, data)
	} else {
		w.failed++
	}
	return err
}

func (w *writer) verify(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, func() error { _, err := w.store.ListBuckets(t.Context(), nil); return err })
	for _, want := range w.acknowledged {
		if got, err := w.store.Read(t.Context(), "files", fmt.Sprintf("%x", want[:8])); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%x is not intact: %v", want[:8], err)
		}
	}
	t.Logf("%d objects are intact; %d writes were not acknowledged", len(w.acknowledged), w.failed)
}

// every calls step until stop is.
func every(t *testing.T, pause time.Duration, step func()) (stop func()) {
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
	stop = func() { cancel(); done.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestLongScalingAndARolloutLoseNoAcknowledgedObject(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	testenv.Must(harness.Run("kubectl", "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted"))(t)
	garage := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "garage", "storage: {}")
	harness.Garage[v1beta1.GarageBucket](t, cluster, namespace, "files", "clusterRef: {name: garage}")
	key := harness.Garage[v1beta1.GarageKey](t, cluster, namespace, "app", "clusterRef: {name: garage}, bucketPermissions: [{bucketRef: {name: files}, read: true, write: true}]")
	cluster.AwaitReady(t, garage)
	identities := fmt.Sprint(garage.Status.Nodes)
	writer := &writer{store: reach(t, client.ObjectKeyFromObject(garage), key)}
	stopWriting := every(t, 200*time.Millisecond, func() { _ = writer.write(t.Context()) })
	scale := func(replicas int) {
		testenv.Must(harness.Run("kubectl", "scale", "--namespace", namespace, "garagecluster/garage", fmt.Sprint("--replicas=", replicas)))(t)
	}
	expect := func(replicas int32, version int64) {
		t.Helper()
		testenv.Within(t, 3*testenv.Timeout, func() error { return cluster.Has(t, garage, "Ready", "Reconciled", "") })
		if status := garage.Status; status.ReadyReplicas != replicas || status.Health.StorageNodes != replicas || status.LayoutVersion != version {
			t.Fatalf("the status is %+v, with %+v", status, status.Health)
		}
	}

	scale(4)
	expect(4, 2)
	scale(2)
	cluster.AwaitCondition(t, garage, v1beta2.ConditionStorageScaleDownBlocked, "BelowReplicationFactor", "")
	if garage.Status.ReadyReplicas != 4 || garage.Status.LayoutVersion != 2 {
		t.Fatalf("the status is %+v", garage.Status)
	}
	scale(3)
	expect(3, 3)
	cluster.AwaitGone(t, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "garage-storage-3-0"}})

	// A new zone changes the layout, which has to wait for the rollout of the new token and resources.
	waited := false
	stopWatching := every(t, 200*time.Millisecond, func() {
		var (
			now  v1beta2.GarageCluster
			pods corev1.PodList
		)
		if cluster.Get(t.Context(), client.ObjectKeyFromObject(garage), &now) != nil || cluster.List(t.Context(), &pods, client.InNamespace(namespace)) != nil {
			return
		}
		serving, old := 0, 0
		for _, pod := range pods.Items {
			if pod.DeletionTimestamp == nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready {
				serving++
			}
			if pod.Spec.Containers[0].Resources.Requests == nil {
				old++
			}
		}
		rollout := conditions.FindStatusCondition(now.Status.Conditions, v1beta2.ConditionStorageRolloutReady)
		if waited = waited || rollout.Status == metav1.ConditionFalse && rollout.Reason == "Waiting"; serving < 2 || old > 0 && now.Status.LayoutVersion != 3 {
			t.Errorf("%d nodes serve and %d are old, under %+v", serving, old, now.Status)
		}
	})
	cluster.Add(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "mine"}, StringData: map[string]string{"admin-token": "new-token"}})
	testenv.Check(t, cluster.Merge(t, garage, "zone: east, storage: {resources: {requests: {memory: 32Mi}}}, admin: {adminTokenSecretRef: {name: mine}}"))
	expect(3, 4)
	stopWatching()
	stopWriting()
	if !waited || fmt.Sprint(garage.Status.Nodes) != identities || len(writer.acknowledged) <= writer.failed {
		t.Errorf("waited: %t; the nodes were %s, and are %v", waited, identities, garage.Status.Nodes)
	}
	writer.verify(t)
}

// Outside its consistent mode Garage forgets the old layout at once, and never says that it is draining.
func TestLongADrainInTheDegradedModeLosesNoObject(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	garage := harness.Garage[v1beta2.GarageCluster](t, cluster, namespace, "garage",
		"replication: {factor: 1, consistencyMode: degraded}, storage: {replicas: 2, resources: {requests: {cpu: 10m}, limits: {cpu: 2}}}")
	harness.Garage[v1beta1.GarageBucket](t, cluster, namespace, "files", "clusterRef: {name: garage}")
	key := harness.Garage[v1beta1.GarageKey](t, cluster, namespace, "app", "clusterRef: {name: garage}, bucketPermissions: [{bucketRef: {name: files}, read: true, write: true}]")
	cluster.AwaitReady(t, garage)
	writer := &writer{store: reach(t, client.ObjectKeyFromObject(garage), key)}
	for range 200 {
		testenv.Check(t, writer.write(t.Context()))
	}
	// A slow node is a stand-in for a large one, whose metadata takes a while to move. Its limit
	// keeps doubling, since on a slow machine the first is too little to answer the operator in time.
	leaving := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "garage-storage-1-0"}}
	millicores := 30
	limit := func() {
		patch := fmt.Appendf(nil, `{"spec": {"containers": [{"name": "garage", "resources": {"limits": {"cpu": "%dm"}}}]}}`, millicores)
		if err := cluster.SubResource("resize").Patch(t.Context(), leaving.DeepCopy(), client.RawPatch(types.StrategicMergePatchType, patch)); client.IgnoreNotFound(err) != nil {
			t.Errorf("limiting the node to %dm: %v", millicores, err)
		}
	}
	limit()
	testenv.Must(harness.Run("kubectl", "wait", "--namespace", namespace, "pod/"+leaving.Name, "--for=jsonpath={.status.containerStatuses[0].resources.limits.cpu}=30m", "--timeout=2m"))(t)
	stopDoubling := every(t, 10*time.Second, func() { limit(); millicores = min(2*millicores, 2000) })
	testenv.Check(t, cluster.Merge(t, garage, "storage: {replicas: 1}"))
	cluster.AwaitField(t, harness.Named(v1beta2.GroupVersion.String(), "GarageCluster", namespace, "garage"), "status.drain.layoutVersion", "2")
	if pods := served(t, namespace, "garage"); pods != "garage-storage-0-0" {
		t.Errorf("in mid-drain the Service leads to %q", pods)
	}
	cluster.AwaitGone(t, leaving.DeepCopy())
	stopDoubling()
	cluster.AwaitReady(t, garage)
	writer.verify(t)
}
