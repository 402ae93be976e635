package store

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
)

// knownNodes returns the id@host:port of each node that the fixture's Garage knows, including itself.
func (f *fixture) knownNodes() (peers []string) {
	var view struct{ Nodes []struct{ ID, Addr string } }
	f.callAdminAPI(garage.AdminToken, "GetClusterStatus", "", &view)
	for _, node := range view.Nodes {
		peers = append(peers, node.ID+"@"+node.Addr)
	}
	return peers
}

func TestAClusterOverOldPVCsDoesNotJoinAnotherLayout(t *testing.T) {
	t.Parallel()
	other := newFixture(t)
	node := newStandInNode(t)
	node.apply("")
	cluster.AwaitReady(t, node.garageCluster)
	layout := node.cli("layout show")

	node.remove()
	node.apply("bootstrapPeers: ['" + other.knownNodes()[0] + "']")
	cluster.AwaitReason(t, node.garageCluster, "SeparateLayouts", "spec.network.bootstrapPeers")
	if nodes := other.knownNodes(); len(nodes) != 1 {
		t.Errorf("the other Garage knows the nodes %v, want only itself", nodes)
	}
	if got := node.cli("layout show"); got != layout {
		t.Errorf("the layout changed from %s to %s", layout, got)
	}
}

func TestAnEmptyClusterJoinsItsBootstrapPeerAndRejoinsOverItsPVCs(t *testing.T) {
	t.Parallel()
	peers := "bootstrapPeers: ['" + newFixture(t).knownNodes()[0] + "']"
	node := newStandInNode(t)
	awaitBothNodes := func() {
		testenv.Eventually(t, func() error {
			err := cluster.Has(t, node.garageCluster, v1beta2.ConditionClusterHealthy, "Healthy", "")
			if status := node.garageCluster.Status; err == nil && status.Health.StorageNodesUp != 2 {
				return fmt.Errorf("want two storage nodes, got %+v", status)
			}
			return err
		})
	}

	node.apply(peers)
	awaitBothNodes()
	node.remove()
	node.apply(peers)
	awaitBothNodes()
}

func TestARemoteClusterGetsOnlyTheTokenThatItsEntryNames(t *testing.T) {
	t.Parallel()
	// The server is a stand-in for another site. It accepts no call.
	var sawNamedToken atomic.Bool
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") == "Bearer for-west" {
			sawNamedToken.Store(true)
		} else {
			t.Error("the remote site received a token that its entry does not name")
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(remote.Close)
	remoteClusters := func(connection string) string {
		return fmt.Sprintf("remoteClusters: [{name: west, zone: west, connection: {adminApiEndpoint: '%s', %s}}]",
			remote.URL, connection)
	}

	node := newStandInNode(t)
	node.apply("")
	cluster.AwaitReady(t, node.garageCluster)
	patchSpec(t, node.garageCluster, remoteClusters(""))
	cluster.AwaitReason(t, node.garageCluster, "InvalidSpec", "connection.adminTokenSecretRef")

	cluster.Add(t, newSecret(node.namespace, "west", map[string]string{"admin-token": "for-west"}))
	patchSpec(t, node.garageCluster, remoteClusters("adminTokenSecretRef: {name: west}"))
	cluster.AwaitCondition(t, node.garageCluster, v1beta2.ConditionFederationReady, "AdminAPIUnreachable", "403")
	if !sawNamedToken.Load() {
		t.Error("the remote site never received the token that its entry names")
	}
}

func (n *standInNode) expectMetricsStatus(token string, want int) {
	n.Helper()
	request := testenv.Must(http.NewRequest(http.MethodGet, n.adminURL()+"/metrics", nil))(n.T)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testenv.Check(n.T, err)
	defer response.Body.Close()
	if response.StatusCode != want {
		n.Errorf("/metrics with the token %q returned %d, want %d", token, response.StatusCode, want)
	}
}

func TestANodesMetricsNeedAToken(t *testing.T) {
	t.Parallel()
	node := newStandInNode(t)
	node.apply("")
	cluster.AwaitReady(t, node.garageCluster)

	node.expectMetricsStatus("", http.StatusForbidden)
	token := cluster.Secret(t, node.namespace, "garage-metrics-token")["metrics-token"]
	node.expectMetricsStatus(token, http.StatusOK)

	restored := deleteAndAwaitRestore(t, node.namespace, "garage-metrics-token")
	if string(restored.Data["metrics-token"]) != token {
		t.Error("the metrics token was restored with a different value")
	}

	cluster.Add(t, newSecret(node.namespace, "mine", map[string]string{"metrics-token": "a.b"}))
	patchSpec(t, node.garageCluster, "admin: {metricsTokenSecretRef: {name: mine}}")
	cluster.AwaitReason(t, node.garageCluster, "SecretInvalid", "must not contain a dot")
}

func TestANodeIsRestoredFromASnapshotOnItsDataVolume(t *testing.T) {
	t.Parallel()
	node := newStandInNode(t)
	node.apply("")
	cluster.AwaitReady(t, node.garageCluster)
	if workers := node.cli("worker list"); !strings.Contains(workers, "Metadata snapshot worker") {
		t.Errorf("the node schedules no snapshots. Its workers are:\n%s", workers)
	}

	node.cli("bucket create before")
	node.cli("meta snapshot")
	node.cli("bucket create after")
	snapshots := testenv.Must(filepath.Glob(node.volumes + "/data/snapshots/*/db.sqlite"))(t)
	if len(snapshots) != 1 {
		t.Fatalf("the data volume has the snapshots %v, want one", snapshots)
	}

	node.remove()
	for _, file := range testenv.Must(filepath.Glob(node.volumes + "/meta/db.sqlite*"))(t) {
		testenv.Check(t, os.Remove(file))
	}
	testenv.Check(t, os.Rename(snapshots[0], node.volumes+"/meta/db.sqlite"))
	node.apply("")
	cluster.AwaitReady(t, node.garageCluster)
	if buckets := node.cli("bucket list"); !strings.Contains(buckets, "before") || strings.Contains(buckets, "after") {
		t.Errorf("want only the bucket from before the snapshot, got:\n%s", buckets)
	}
}

// The DaemonSet controller does not run here, so the pools' members never get pods.
func TestAPoolDoesNotStartInTheDirectoriesOfAnotherCluster(t *testing.T) {
	t.Parallel()
	label := cluster.Namespace(t)
	cluster.AddYAML(t, "", fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%[1]s: a}}}", label))
	addPool := func(metadata, data string) *v1beta2.GarageCluster {
		pool := strings.NewReplacer("disk: ssd", label+": a", "/a", metadata, "/b", data).Replace(diskPool)
		return addGarageCluster(t, cluster.Namespace(t), "garage", "storage: {replicas: 0, nodeLocalPools: ["+pool+"]}")
	}
	const memberStarts = "Waiting for garage-disks-"

	first := addPool("/disk/meta", "/disk/data")
	cluster.AwaitReason(t, first, "Waiting", memberStarts)
	cluster.AwaitReason(t, addPool("/disk/meta2", "/disk/data2"), "Waiting", memberStarts)

	second := addPool("/other/meta", "/disk/data/mine")
	cluster.AwaitReason(t, second, "HostPathConflict", first.Namespace+"/garage")
	if len(second.Status.Nodes) > 0 {
		t.Errorf("the second cluster has the members %+v, want none", second.Status.Nodes)
	}

	patchSpec(t, first, "zone: edited")
	cluster.AwaitReason(t, first, "Waiting", memberStarts)
	patchSpec(t, first, "storage: {replicas: 3, nodeLocalPools: null}")
	cluster.AwaitReason(t, second, "Waiting", memberStarts)
}
