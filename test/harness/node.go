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

// OnNode goes before a command that runs a server where both the sandbox's pods and the test reach it.
var OnNode = []string{filepath.Join(testenv.Root(), "deploy", "sandbox", "sandbox.sh"), "net"}

// StartNodeVault runs Vault, and a PostgreSQL, where the sandbox's chart values look for it. Only one can run at a time.
func (c *Cluster) StartNodeVault(t testing.TB) *Vault {
	t.Helper()
	ip := os.Getenv("NODE_IP")
	return c.StartVault(t, StartPostgres(t, ip, OnNode...), net.JoinHostPort(ip, "8200"), filepath.Dir(os.Getenv("REGISTRY_CA")), OnNode...)
}

// Metric reads one series of a component's first pod, through the API server.
func (c *Cluster) Metric(t testing.TB, namespace, component, series string) (value float64) {
	t.Helper()
	var pods corev1.PodList
	testenv.Check(t, c.List(t.Context(), &pods, client.InNamespace(namespace), client.MatchingLabels{"app.kubernetes.io/component": component}))
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s:8080/proxy/metrics", namespace, pods.Items[0].Name)
	_, rest, _ := strings.Cut(string(testenv.Must(Run("kubectl", "get", "--raw", path))(t)), "\n"+series+" ")
	testenv.Must(fmt.Sscan(rest, &value))(t)
	return value
}
