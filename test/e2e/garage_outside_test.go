package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// unmanagedNode takes an image and an RPC secret.
const unmanagedNode = `
{apiVersion: v1, kind: Service, metadata: {name: unmanaged}, spec: {selector: {app: unmanaged}, ports: [{port: 3901}]}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: unmanaged}
data:
  garage.toml: |
    metadata_dir = "/state/meta"
    data_dir = "/state/data"
    db_engine = "sqlite"
    replication_factor = 3
    rpc_bind_addr = "0.0.0.0:3901"
    rpc_secret = "%[2]s"
    s3_api = {s3_region = "garage", api_bind_addr = "0.0.0.0:3900"}
---
apiVersion: v1
kind: Pod
metadata: {name: unmanaged-0, labels: {app: unmanaged}}
spec:
  volumes: [{name: state, emptyDir: {}}, {name: config, configMap: {name: unmanaged}}]
  containers:
    - name: garage
      image: %[1]s
      command: [/garage, server]
      env: [{name: GARAGE_CONFIG_FILE, value: /config/garage.toml}]
      volumeMounts: [{name: state, mountPath: /state}, {name: config, mountPath: /config}]
`

// startUnmanagedNode runs a Garage node that no operator knows behind the Service "unmanaged", and returns its ID.
func startUnmanagedNode(t *testing.T, namespace string) string {
	cluster.AddYAML(t, namespace, fmt.Sprintf(unmanagedNode, sandboxGarageImage(), sampleRPCSecret))
	return awaitGarageOutput(t, namespace, "unmanaged", "node id --quiet", "")[:64]
}

// awaitGarageOutput runs the garage CLI on a node until its output contains want, and returns that output.
func awaitGarageOutput(t *testing.T, namespace, node, command, want string) (output string) {
	t.Helper()
	args := strings.Fields(fmt.Sprintf("exec --namespace %s %s-0 -- /garage %s", namespace, node, command))
	testenv.Eventually(t, func() error {
		data, err := harness.Run("kubectl", args...)
		output = string(data)
		if err == nil && !strings.Contains(output, want) {
			return fmt.Errorf("garage %s does not print %q:\n%s", command, want, output)
		}
		return err
	})
	return output
}

// assignLoadBalancer is a stand-in for a cloud's controller. It gives a node's RPC Service the address of a second
// Service, which it returns as host:port.
func assignLoadBalancer(t *testing.T, namespace, node string) string {
	t.Helper()
	name := node + "-rpc"
	cluster.AwaitField(t, harness.Named("v1", "Service", namespace, name), "spec.type", "LoadBalancer")
	rpc := get[corev1.Service](t, namespace, name)
	balancer := &corev1.Service{
		ObjectMeta: objectMeta(namespace, node+"-balancer"),
		Spec: corev1.ServiceSpec{
			Selector:                 rpc.Spec.Selector,
			Ports:                    []corev1.ServicePort{{Port: rpc.Spec.Ports[0].Port}},
			PublishNotReadyAddresses: true,
		},
	}
	cluster.Add(t, balancer)

	kubectlIn(t, namespace, "patch", "service/"+name, "--subresource=status", "--patch",
		"status: {loadBalancer: {ingress: [{ip: "+balancer.Spec.ClusterIP+", ipMode: Proxy}]}}")
	return fmt.Sprint(balancer.Spec.ClusterIP, ":", rpc.Spec.Ports[0].Port)
}
