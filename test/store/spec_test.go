package store

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func newCluster(t *testing.T, namespace, name, spec string) *v1beta2.GarageCluster {
	return harness.Garage[v1beta2.GarageCluster](t, cluster.Cluster, namespace, name, spec)
}

func TestAClusterThatIsRefusedSaysWhyAndGetsNoNode(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	for spec, part := range map[string]string{
		"":                                  "nowhere to store",
		"storage: {replicas: 2}":            "spec.storage.replicas is 2",
		"storage: {data: {type: EmptyDir}}": "spec.storage.data.type is EmptyDir",
		"storage: {metadata: {size: 500m}}": "spec.storage.metadata.size is 500m",
		"storage: {paths: []}, webApi: {}":  "spec.storage.paths, spec.webApi",
		"storage: {}, remoteClusters: [{name: a, zone: default, connection: {adminApiEndpoint: a}}]":       `zone is "default"`,
		"storage: {}, remoteClusters: [{name: a, zone: a, connection: {adminApiEndpoint: a}}]":             "is not a URL",
		"storage: {nodeLocalPools: [" + strings.Replace(pool, "disk: ssd", "", 1) + "]}":                   "selector is empty",
		"storage: {nodeLocalPools: [" + strings.Replace(pool, "/b", "/a/b", 1) + "]}":                      "one host path within the other",
		"storage: {nodeLocalPools: [" + strings.Replace(pool, "/b", "b", 1) + "]}":                         "whole paths",
		"storage: {}, image: 'dxflrs/garage:v1.1.0'":                                                       "Garage 1",
		"storage: {}, layoutPolicy: Manual":                                                                "Remove spec.storage",
		"storage: {}, network: {rpcPublicAddr: 'a.test:1'}":                                                "{ordinal}",
		"storage: {}, admin: {bindPort: 3900}":                                                             "ports must differ",
		"gateway: {}, connectTo: {adminApiEndpoint: 'http://127.0.0.1:1', adminTokenSecretRef: {name: a}}": "spec.gateway is not supported",
	} {
		cluster.AwaitReason(t, newCluster(t, namespace, "g"+harness.Name(t), spec), "InvalidSpec", part)
	}
	var sets appsv1.StatefulSetList
	if testenv.Check(t, cluster.List(t.Context(), &sets, client.InNamespace(namespace))); len(sets.Items) > 0 {
		t.Errorf("there are %d StatefulSets", len(sets.Items))
	}
}

// No pod runs here, so the cluster gets as far as waiting for its first node.
func TestAnEditThatCouldLoseDataIsRefused(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	garage := newCluster(t, namespace, "garage", "storage: {data: {size: 2Gi, storageClassName: fast}}")
	waiting := func() { t.Helper(); cluster.AwaitReason(t, garage, "Waiting", "garage-storage-") }
	waiting()
	for spec, part := range map[string]string{
		"replication: {factor: 2}": "factor cannot change", "layoutPolicy: Manual": "layoutPolicy cannot change", "network: {rpcBindPort: 4000}": "port cannot change",
		"connectTo: {adminApiEndpoint: 'http://127.0.0.1:1', adminTokenSecretRef: {name: a}}": "connectTo cannot be added",
	} {
		refused(t, cluster.Merge(t, garage, spec), part)
	}

	cluster.Add(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "mine"}, StringData: map[string]string{"rpc-secret": fmt.Sprintf("%064d", 1), "short": "abc"}})
	for spec, want := range map[string][2]string{
		"storage: {data: {size: 1Gi}}":                      {"InvalidSpec", "shrinking it to 1Gi"},
		"storage: {data: {storageClassName: slow}}":         {"InvalidSpec", "Restore storageClassName"},
		"network: {rpcSecretRef: {name: mine}}":             {"SecretInvalid", "has changed"},
		"network: {rpcSecretRef: {name: mine, key: short}}": {"SecretInvalid", "64 hex digits"},
		"admin: {adminTokenSecretRef: {name: absent}}":      {"SecretNotFound", "absent"},
	} {
		testenv.Check(t, cluster.Merge(t, garage, spec))
		cluster.AwaitReason(t, garage, want[0], want[1])
		testenv.Check(t, cluster.Merge(t, garage, "storage: {data: {size: 2Gi, storageClassName: fast}}, network: null, admin: null"))
		waiting()
	}

	before := cluster.Secret(t, namespace, "garage-rpc-secret")["rpc-secret"]
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "garage-rpc-secret"}}
	cluster.Remove(t, secret)
	testenv.Eventually(t, func() error { return cluster.Get(t.Context(), client.ObjectKeyFromObject(secret), secret) })
	if string(secret.Data["rpc-secret"]) != before {
		t.Error("the RPC secret came back as another")
	}

	cluster.Remove(t, garage)
	cluster.AwaitGone(t, garage)
	// A stand-in for the garbage collector.
	testenv.Must(cluster.ControlPlane.Run("kubectl", "delete", "--namespace", namespace, "statefulsets,services,secrets,poddisruptionbudgets", "--all"))(t)
	cluster.AwaitReason(t, newCluster(t, namespace, "garage", "replication: {factor: 2}, storage: {}"), "InvalidSpec", "written with replication.factor 3")
}

func TestAMisspeltFieldStopsOnlyItsOwnObject(t *testing.T) {
	t.Parallel()
	s := newSite(t).home()
	bucket := s.bucket("files", "")
	cluster.AwaitReady(t, bucket)
	testenv.Check(t, cluster.Merge(t, bucket, "deletionPolcy: Retain"))
	cluster.AwaitReason(t, bucket, "InvalidSpec", "spec.deletionPolcy")
	cluster.Remove(t, bucket)
	cluster.AwaitReason(t, bucket, "InvalidSpec", "spec.deletionPolcy")
	cluster.AwaitReason(t, s.key("app", "bucketPermissions: [{globalAlias: files, raed: true}]"), "InvalidSpec", "spec.bucketPermissions[0].raed")
	cluster.AwaitReason(t, harness.Garage[v1beta1.GarageNode](t, cluster.Cluster, s.namespace, "node", s.spec("zone: a, capacity: 1Gi")), "InvalidSpec", "layoutPolicy: Manual")
	if cluster.AwaitReady(t, s.bucket("other", "")); s.count("ListBuckets") != 2 {
		t.Error("the bucket was deleted")
	}
}
