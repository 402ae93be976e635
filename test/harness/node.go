package harness

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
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

// Metric returns the value of one series from a component's first pod.
func (c *Cluster) Metric(t testing.TB, namespace, component, series string) (value float64) {
	t.Helper()
	metrics := PodMetrics(t, &c.ComponentPods(t, namespace, component)[0])
	_, rest, _ := strings.Cut(metrics, "\n"+series+" ")
	testenv.Must(fmt.Sscan(rest, &value))(t)
	return value
}

// ComponentPods returns the pods of one of the chart's components, such as "watcher".
func (c *Cluster) ComponentPods(t testing.TB, namespace, component string) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	selector := client.MatchingLabels{"app.kubernetes.io/component": component}
	testenv.Check(t, c.List(t.Context(), &pods, client.InNamespace(namespace), selector))
	return pods.Items
}

// PodMetrics returns the text of a pod's /metrics, read through the API server's proxy.
func PodMetrics(t testing.TB, pod *corev1.Pod) string {
	t.Helper()
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s:8080/proxy/metrics", pod.Namespace, pod.Name)
	return string(testenv.Must(Run("kubectl", "get", "--raw", path))(t))
}
