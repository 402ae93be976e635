package harness

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// OnNode is a command prefix that runs a server in the sandbox node's network, where both pods and the test reach it.
var OnNode = []string{filepath.Join(testenv.Root(), "deploy", "sandbox", "sandbox.sh"), "net"}

// StartNodeVault runs Vault and PostgreSQL on the sandbox node. Vault listens on the fixed port that the sandbox's
// chart values name, so only one test at a time can call this.
func (c *Cluster) StartNodeVault(t testing.TB) *Vault {
	t.Helper()
	ip := os.Getenv("NODE_IP")
	db := StartPostgres(t, ip, OnNode...)
	pkiDir := filepath.Dir(os.Getenv("REGISTRY_CA"))
	return c.StartVault(t, db, net.JoinHostPort(ip, "8200"), pkiDir, OnNode...)
}

// Metric returns the value of one series from a component's first pod. See [Metrics.Select] for the labels.
func (c *Cluster) Metric(t testing.TB, namespace, component, name string, labels ...string) float64 {
	t.Helper()
	samples := PodMetrics(t, &c.ComponentPods(t, namespace, component)[0]).Select(name, labels...)
	if len(samples) != 1 {
		t.Fatalf("the %s has %d series of %s%q, want one", component, len(samples), name, labels)
	}
	return samples.Sum()
}

// ComponentPods returns the pods of one of the chart's components, such as "watcher".
func (c *Cluster) ComponentPods(t testing.TB, namespace, component string) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	selector := client.MatchingLabels{"app.kubernetes.io/component": component}
	testenv.Check(t, c.List(t.Context(), &pods, client.InNamespace(namespace), selector))
	return pods.Items
}

// PodMetrics scrapes a pod through the API server's proxy.
func PodMetrics(t testing.TB, pod *corev1.Pod) Metrics {
	t.Helper()
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s:8080/proxy/metrics", pod.Namespace, pod.Name)
	text := testenv.Must(Run("kubectl", "get", "--raw", path))(t)
	return testenv.Must(ParseMetrics(string(text)))(t)
}
