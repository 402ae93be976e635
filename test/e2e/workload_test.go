package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// sleeper returns an image that runs for ever, and holds a Debian package of the given name.
func sleeper(t *testing.T, name string) v1.Image {
	busybox := testenv.Must(os.ReadFile(testenv.Must(exec.LookPath("busybox"))(t)))(t)
	config := v1.Config{User: "1000", Entrypoint: []string{"/busybox", "sleep"}, Cmd: []string{"86400"}}
	return testenv.Must(ociimage.New(runtime.GOARCH, config, []ociimage.File{{Name: "busybox", Mode: 0o755, Data: busybox}}, registry.Debian(name)))(t)
}

// push stores sleeper(name) as <namespace>/<name>:<tag>, and returns that ref.
func push(t *testing.T, namespace, name, tag string) string {
	ref := fmt.Sprintf("%s/%s/%s:%s", registryHost, namespace, name, tag)
	registry.Push(t, ref, sleeper(t, namespace+"-"+name))
	return ref
}

// run adds a pod, and waits until it runs.
func run(t *testing.T, namespace string, images ...string) {
	t.Helper()
	start(t, harness.NewPod(namespace, images...))
}

func start(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	cluster.Add(t, pod)
	testenv.Eventually(t, func() error {
		if err := cluster.Get(t.Context(), client.ObjectKeyFromObject(pod), pod); err != nil || pod.Status.Phase == corev1.PodRunning {
			return err
		}
		return fmt.Errorf("the pod is %+v", pod.Status)
	})
}

// readFile reads a pvc:// location from the directory behind its claim.
func readFile(t *testing.T, location string) []byte {
	t.Helper()
	name, path, _ := strings.Cut(strings.TrimPrefix(location, "pvc://"), "/")
	return testenv.Must(os.ReadFile(filepath.Join(volumeOf(t, name), path)))(t)
}

func volumeOf(t *testing.T, name string) string {
	var claim corev1.PersistentVolumeClaim
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: harness.ReleaseNamespace, Name: name}, &claim))
	return filepath.Join(filepath.Dir(os.Getenv("KUBECONFIG")), "volumes", claim.Namespace, claim.Name, string(claim.UID))
}

// packageOf is the package URL that is known to be in an image of push's.
func packageOf(ref string) string {
	repository := strings.TrimPrefix(ref[:strings.LastIndex(ref, ":")], registryHost+"/")
	return "pkg:deb/debian/" + strings.ReplaceAll(repository, "/", "-") + "@1.0"
}

// expectFiles reads each SBOM of a scan under both of its names. known gives a ref's package.
func expectFiles(t *testing.T, scan *kusari.NamespaceScan, known func(ref string) string) {
	t.Helper()
	var checksums []string
	for _, record := range cluster.ImageScans(t, scan) {
		if record.Status.SBOM != nil {
			checksums = append(checksums, record.Status.SBOM.Checksum)
		}
	}
	pvc := scan.Spec.Output.PVC
	for _, image := range scan.Status.ScannedImages {
		own := readFile(t, image.SBOMLocation)
		specified := readFile(t, "pvc://"+filepath.Join(pvc.ClaimName, pvc.PathPrefix, output.FileName(image.ImageRef, scan.Spec.ScanFormat)))
		for _, data := range [][]byte{own, specified} {
			if !strings.Contains(string(data), known(image.ImageRef)) || !strings.Contains(string(data), image.ResolvedSha) {
				t.Errorf("an SBOM of %s lacks %s or %s: %.500s", image.ImageRef, known(image.ImageRef), image.ResolvedSha, data)
			}
		}
		if !slices.Contains(checksums, output.Checksum(own)) {
			t.Errorf("no ImageScan has the checksum of %s", image.SBOMLocation)
		}
	}
}
