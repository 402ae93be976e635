package store

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
)

// The DaemonSet controller does not run here, so the pools' members never get pods.
func TestARefusedPoolDoesNotKeepTheOtherOffNewNodes(t *testing.T) {
	t.Parallel()
	label := cluster.Namespace(t)
	addHost := func(name string) {
		cluster.AddYAML(t, "", fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s-%s, labels: {%[1]s: a}}}",
			label, name))
	}
	pool := "storage: {replicas: 0, nodeLocalPools: [" + strings.Replace(diskPool, "disk: ssd", label+": a", 1) + "]}"
	awaitMembers := func(garageCluster *v1beta2.GarageCluster, want int) {
		testenv.Eventually(t, func() error {
			err := cluster.Has(t, garageCluster, "Ready", "Waiting", "Waiting for garage-disks-")
			if nodes := garageCluster.Status.Nodes; err == nil && len(nodes) != want {
				return fmt.Errorf("want %d members, got %+v", want, nodes)
			}
			return err
		})
	}

	addHost("one")
	running := addGarageCluster(t, cluster.Namespace(t), "garage", pool)
	awaitMembers(running, 1)
	refused := addGarageCluster(t, cluster.Namespace(t), "garage", pool)
	cluster.AwaitReason(t, refused, "HostPathConflict", running.Namespace+"/garage")

	addHost("two")
	awaitMembers(running, 2)
	patchSpec(t, refused, "zone: edited")
	cluster.AwaitReason(t, refused, "HostPathConflict", running.Namespace+"/garage")
	if len(refused.Status.Nodes) > 0 {
		t.Errorf("the refused cluster has the members %+v, want none", refused.Status.Nodes)
	}
}

func TestSomeoneElsesSecretWithTheMetricsTokensNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	node := newStandInNode(t)
	foreign := newSecret(node.namespace, "garage-metrics-token", map[string]string{"metrics-token": "theirs"})
	cluster.Add(t, foreign)
	node.apply("")
	cluster.AwaitReady(t, node.garageCluster)

	token := cluster.Secret(t, node.namespace, "garage-metrics-token-generated")["metrics-token"]
	node.expectMetricsStatus(token, http.StatusOK)
	node.expectMetricsStatus("theirs", http.StatusForbidden)
	if got := cluster.Secret(t, node.namespace, foreign.Name)["metrics-token"]; got != "theirs" {
		t.Errorf("the other Secret now holds %q", got)
	}

	// Its owner may be about to create it again, so the name stays free.
	deleteAndWait(t, foreign)
	patchSpec(t, node.garageCluster, "maintenance: {suspended: true}")
	cluster.AwaitReason(t, node.garageCluster, "Suspended", "")
	patchSpec(t, node.garageCluster, "maintenance: null")
	cluster.AwaitReady(t, node.garageCluster)
	cluster.Add(t, newSecret(node.namespace, foreign.Name, nil))
}

// tagAsManaged makes the fixture's only node a stand-in for a node that another site's operator runs.
func (f *fixture) tagAsManaged() {
	id, _, _ := strings.Cut(f.knownNodes()[0], "@")
	role := fmt.Sprintf(`{"roles": [{"id": %q, "zone": "west", "capacity": 1000000000, "tags": ["stocktake-store"]}]}`, id)
	staged := f.callAdminAPI(garage.AdminToken, "UpdateClusterLayout", role, nil)
	applied := f.callAdminAPI(garage.AdminToken, "ApplyClusterLayout", `{"version": 2}`, nil)
	if staged != http.StatusOK || applied != http.StatusOK {
		f.Fatalf("staging the tag returned %d, and applying it %d", staged, applied)
	}
}

func TestANodeOfASharedGarageRestartsOnlyInItsTurn(t *testing.T) {
	t.Parallel()
	other := newFixture(t)
	other.tagAsManaged()
	node := newStandInNode(t)
	node.apply("bootstrapPeers: ['" + other.knownNodes()[0] + "']")
	garageCluster := node.garageCluster
	cluster.AwaitReady(t, garageCluster)

	const image = "registry.test/garage:next"
	before := time.Now()
	patchSpec(t, garageCluster, "image: "+image)
	var restarted bool
	testenv.Eventually(t, func() error {
		var set appsv1.StatefulSet
		key := client.ObjectKey{Namespace: node.namespace, Name: "garage-storage-0"}
		testenv.Check(t, cluster.Get(t.Context(), key, &set))
		restarted = set.Spec.Template.Spec.Containers[0].Image == image
		if restarted {
			return nil
		}
		return cluster.Has(t, garageCluster, v1beta2.ConditionStorageRolloutReady, "Waiting", "restarts in its turn")
	})

	// The test cannot set the operator's clock. Every turn lies in the first 15 seconds of a minute.
	mayHaveHadTurn := before.Second() < 15 || time.Now().Truncate(time.Minute).After(before)
	if restarted && !mayHaveHadTurn {
		t.Error("the node did not wait for its turn")
	}
}
