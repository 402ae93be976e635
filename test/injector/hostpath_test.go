package injector

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

var deniedHostPaths = []string{
	// NRI and the plugin's cache.
	"/var/run/nri/nri.sock", "//run/./nri/", "/opt/nri/plugins", "/run/vault-db-injector",
	// Parents.
	"/", "/opt", "/etc", "/run", "/var", "/var/run", "/var/lib", "/var/snap",
	// containerd.
	"/run/containerd/containerd.sock", "/var/run/containerd/containerd.sock", "/var/./run//containerd",
	"/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db", "/run/dockershim.sock", "/etc/containerd",
	// Distributions that move containerd.
	"/run/k3s/containerd/containerd.sock", "/var/lib/rancher/k3s", "/var/lib/rancher/rke2/agent/containerd",
	"/run/k0s/containerd.sock", "/var/lib/k0s", "/var/snap/microk8s/common/run/containerd.sock",
	// CRI-O.
	"/var/run/crio/crio.sock", "/run/containers/storage", "/var/lib/containers/storage", "/run/crun",
	// The kubelet.
	"/var/lib/kubelet", "/var/lib/kubelet/pods", "/var/lib/kubelet/pki", "/var/lib/kubelet/plugins-old",
	"/etc/kubernetes/kubelet.conf",
	// The environment of every process.
	"/proc", "/proc/1/root",
	// The fixture's extraPaths.
	"/data", "/data/runtime/meta.db", "/var/lib/kubelet/plugins/vault",
}

var allowedHostPaths = []string{
	"/var/log", "/opt/nright", "/sys", "/etc/machine-id", "/var/run/cilium", "/var/runner", "/data/other",
	"/var/lib/garage-pool/data", "/var/lib/rancher/k3s/storage/pvc", "/var/lib/kubelet/device-plugins",
	"/var/lib/kubelet/plugins/csi.example", "/var/lib/kubelet/plugins_registry", "/var/lib/kubelet/pod-resources",
}

// Every request is a dry run, so nothing is mounted.
func (f *fixture) testHostPathPolicy(t *testing.T) {
	namespace := f.Namespace(t)
	checkDenied := func(path string) error {
		err := f.dryRunWithHostPath(t, namespace, path)
		if err == nil || !strings.Contains(err.Error(), "exemptNamespaces") {
			return fmt.Errorf("want the policy to deny %s, got: %w", path, err)
		}
		return nil
	}
	testenv.Eventually(t, func() error { return checkDenied("/") }) // The API server loads a policy in the background.

	for _, path := range deniedHostPaths {
		if err := checkDenied(path); err != nil {
			t.Error(err)
		}
	}
	for _, path := range allowedHostPaths {
		if err := f.dryRunWithHostPath(t, namespace, path); err != nil {
			t.Errorf("want the policy to allow %s, got: %v", path, err)
		}
	}
	testenv.Check(t, f.dryRunWithHostPath(t, "kube-system", "/"))
	testenv.Check(t, f.dryRunWithHostPath(t, pluginNamespace, "/var/run/nri"))
}

// dryRunWithHostPath also mounts an allowed path, which must not exempt the other one.
func (f *fixture) dryRunWithHostPath(t *testing.T, namespace, path string) error {
	hostPath := func(path string) corev1.VolumeSource {
		return corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}
	}
	pod := harness.NewPod(namespace, "app")
	pod.Spec.Volumes = []corev1.Volume{
		{Name: "plain"},
		{Name: "allowed", VolumeSource: hostPath("/var/lib/kubelet/device-plugins")},
		{Name: "host", VolumeSource: hostPath(path)},
	}
	return f.Create(t.Context(), pod, client.DryRunAll)
}
