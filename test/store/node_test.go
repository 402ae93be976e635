package store

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
)

// standInNode is a stand-in for the StatefulSet controller, the kubelet and the garbage collector. It runs the only
// node of a GarageCluster as a real Garage on loopback, with the configuration that the operator wrote.
type standInNode struct {
	*testing.T
	namespace string
	// volumes stands for the node's PVCs, and so outlives a GarageCluster.
	volumes    string
	configFile string

	rpcPort, s3Port, adminPort int

	// extraSpec holds additional fields of the GarageCluster's spec.
	extraSpec string

	garageCluster *v1beta2.GarageCluster
	kill          func()
}

func newStandInNode(t *testing.T) *standInNode {
	n := &standInNode{
		T:          t,
		namespace:  cluster.Namespace(t),
		volumes:    t.TempDir(),
		configFile: filepath.Join(t.TempDir(), "garage.toml"),
		rpcPort:    testenv.Must(testenv.FreePort())(t),
		s3Port:     testenv.Must(testenv.FreePort())(t),
		adminPort:  testenv.Must(testenv.FreePort())(t),
	}
	// Package garage uses the same RPC secret, so the node can connect to a Garage from there.
	cluster.Add(t, newSecret(n.namespace, "rpc", map[string]string{"rpc-secret": garage.KeySecret}))
	return n
}

// apply creates the GarageCluster "garage" and runs its node. network holds additional fields of spec.network.
func (n *standInNode) apply(network string) {
	n.Helper()
	n.garageCluster = addGarageCluster(n.T, n.namespace, "garage", fmt.Sprintf(
		"replication: {factor: 1}, storage: {replicas: 1}, s3Api: {bindPort: %d}, admin: {bindPort: %d}, "+
			"network: {rpcSecretRef: {name: rpc}, rpcBindPort: %d, rpcPublicAddr: '127.0.0.1:%[3]d', %s}, %s",
		n.s3Port, n.adminPort, n.rpcPort, network, n.extraSpec))

	var set appsv1.StatefulSet
	key := client.ObjectKey{Namespace: n.namespace, Name: "garage-storage-0"}
	testenv.Eventually(n.T, func() error { return cluster.Get(n.Context(), key, &set) })

	config := cluster.Secret(n.T, n.namespace, set.Spec.Template.Spec.Volumes[0].Secret.SecretName)["garage.toml"]
	config = strings.NewReplacer("/var/lib/garage", n.volumes, "0.0.0.0", "127.0.0.1").Replace(config)
	testenv.Check(n.T, os.WriteFile(n.configFile, []byte(config), 0o600))
	n.startServer()
	n.addReadyPod(&set)
}

func (n *standInNode) startServer() {
	server := n.command("server")
	process := testenv.Spawn(n.T, server)
	// After SIGTERM alone, Garage would wait ten seconds for the operator's open connection.
	n.kill = func() {
		_ = server.Process.Kill()
		_ = process.Stop()
	}
	n.Cleanup(n.kill)
}

func (n *standInNode) addReadyPod(set *appsv1.StatefulSet) {
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Namespace = n.namespace
	pod.Name = set.Name + "-0"
	owner := metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))
	pod.OwnerReferences = []metav1.OwnerReference{*owner}
	cluster.Add(n.T, pod)

	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.PodIP = "127.0.0.1"
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	testenv.Check(n.T, cluster.Status().Patch(n.Context(), pod, patch))
}

// remove deletes the GarageCluster and all that it owns. The PVCs stay.
func (n *standInNode) remove() {
	n.Helper()
	deleteAndWait(n.T, n.garageCluster)
	n.kill()
	testenv.Must(cluster.ControlPlane.Run("kubectl", "delete", "--namespace", n.namespace,
		"pods,statefulsets,services,secrets,poddisruptionbudgets",
		"--selector", "app.kubernetes.io/managed-by=stocktake-store"))(n.T)
}

func (n *standInNode) command(args string) *exec.Cmd {
	return exec.Command(testenv.NeedTool(n.T, "garage"), append([]string{"-c", n.configFile}, strings.Fields(args)...)...)
}

// cli runs a garage command on the node, and returns its output.
func (n *standInNode) cli(args string) string {
	n.Helper()
	return string(testenv.Must(n.command(args).Output())(n.T))
}

func (n *standInNode) adminURL() string { return fmt.Sprint("http://127.0.0.1:", n.adminPort) }
