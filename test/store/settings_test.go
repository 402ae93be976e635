package store

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestANodeRunsWithItsEngineZoneRedundancyAndWebEndpoint(t *testing.T) {
	t.Parallel()
	node := newStandInNode(t)
	webPort := testenv.Must(testenv.FreePort())(t)
	node.extraSpec = fmt.Sprintf("database: {engine: lmdb}, webApi: {bindPort: %d, rootDomain: .web.test}", webPort)
	node.apply("service: {type: NodePort, annotations: {a: b}}")
	cluster.AwaitReady(t, node.garageCluster)
	testenv.Must(os.Stat(node.volumes + "/meta/db.lmdb"))(t)

	service := harness.Named("v1", "Service", node.namespace, "garage")
	cluster.AwaitField(t, service, "spec.type", "NodePort")
	patchSpec(t, node.garageCluster, "network: {service: null}, "+
		"replication: {zoneRedundancyMode: AtLeast, zoneRedundancyMinZones: 1}")
	cluster.AwaitReady(t, node.garageCluster)
	cluster.AwaitField(t, service, "spec.type", "ClusterIP")
	cluster.AwaitField(t, service, "metadata.annotations", "<nil>")
	if layout := node.cli("layout show"); !strings.Contains(layout, "Zone redundancy: 1") {
		t.Errorf("the layout does not have the zone redundancy:\n%s", layout)
	}

	node.cli("bucket create site")
	node.cli("bucket website --allow site")
	node.cli("key import --yes " + garage.KeyID + " " + garage.KeySecret)
	node.cli("bucket allow --write site --key " + garage.KeyID)
	key := map[string]string{"region": "garage", "access-key-id": garage.KeyID, "secret-access-key": garage.KeySecret}
	s3 := harness.NewS3(key, fmt.Sprint("http://127.0.0.1:", node.s3Port))
	testenv.Check(t, s3.Put(t.Context(), "site", "index.html", []byte("hello")))

	request := testenv.Must(http.NewRequest(http.MethodGet, fmt.Sprint("http://127.0.0.1:", webPort), nil))(t)
	request.Host = "site.web.test"
	response, err := http.DefaultClient.Do(request)
	testenv.Check(t, err)
	defer response.Body.Close()
	if page := string(testenv.Must(io.ReadAll(response.Body))(t)); page != "hello" {
		t.Errorf("the website returned %q", page)
	}

	cluster.Add(t, newSecret(node.namespace, "other", map[string]string{"rpc-secret": fmt.Sprintf("%064d", 1)}))
	patchSpec(t, node.garageCluster, "network: {rpcSecretRef: {name: other}}")
	cluster.AwaitReason(t, node.garageCluster, "SecretInvalid", "has changed")

	// The PVCs remember their engine.
	node.remove()
	recreated := addGarageCluster(t, node.namespace, "garage", "replication: {factor: 1}, storage: {replicas: 1}")
	cluster.AwaitReason(t, recreated, "InvalidSpec", "is for the engine lmdb")
}

func TestAGarageNodeRunsOnlyAsAServiceAccountThatAllowsIt(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	addGarageCluster(t, namespace, "garage", "layoutPolicy: Manual")
	account := cluster.AddYAML(t, namespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: mine}}")
	node := harness.Garage[v1beta1.GarageNode](t, cluster.Cluster, namespace, "a",
		"clusterRef: {name: garage}, zone: a, capacity: 1Gi, serviceAccountName: mine")
	cluster.AwaitReason(t, node, "InvalidSpec", v1beta1.AllowNodesLabel)
	set := harness.Named("apps/v1", "StatefulSet", namespace, "a")
	cluster.AwaitGone(t, set)

	cluster.Edit(t, account, func() { account.SetLabels(map[string]string{v1beta1.AllowNodesLabel: "true"}) })
	cluster.AwaitField(t, set, "spec.template.spec.serviceAccountName", "mine")
}

// A file that is applied in one go may list such a Secret before or after its cluster.
func TestAUsersSecretWithTheDefaultNameIsUsed(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	cluster.Add(t, newSecret(namespace, "garage-admin-token", map[string]string{"admin-token": "mine"}))
	garageCluster := addGarageCluster(t, namespace, "garage", "replication: {factor: 1}, storage: {replicas: 1}")
	cluster.AwaitReason(t, garageCluster, "Waiting", "garage-storage-0")

	rpcSecret := newSecret(namespace, "garage-rpc-secret", nil)
	cluster.Edit(t, rpcSecret, func() { rpcSecret.Data["rpc-secret"] = []byte(garage.KeySecret) })
	testenv.Eventually(t, func() error {
		var set appsv1.StatefulSet
		testenv.Check(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "garage-storage-0"}, &set))
		var config corev1.Secret
		key := client.ObjectKey{Namespace: namespace, Name: set.Spec.Template.Spec.Volumes[0].Secret.SecretName}
		err := cluster.Get(t.Context(), key, &config)
		if string(config.Data["rpc-secret"]) != garage.KeySecret || string(config.Data["admin-token"]) != "mine" {
			return errors.Join(err, errors.New("the node is not configured with the user's values"))
		}
		return nil
	})
}
