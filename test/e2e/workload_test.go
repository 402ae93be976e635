package e2e

import (
	"bytes"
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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// registryHost is the sandbox's registry, which needs no credentials.
var registryHost = os.Getenv("REGISTRY")

// sleeperImage returns an image that sleeps for a day, and lists one Debian package.
func sleeperImage(t *testing.T, packageName string) v1.Image {
	busybox := testenv.Must(os.ReadFile(testenv.Must(exec.LookPath("busybox"))(t)))(t)
	config := v1.Config{User: "1000", Entrypoint: []string{"/busybox", "sleep"}, Cmd: []string{"86400"}}
	baseLayer := []ociimage.File{{Name: "busybox", Mode: 0o755, Data: busybox}}
	return testenv.Must(ociimage.New(runtime.GOARCH, config, baseLayer, registry.Debian(packageName)))(t)
}

// pushImage pushes a sleeperImage with the package <namespace>-<name> as <namespace>/<name>:<tag>, and returns its
// reference.
func pushImage(t *testing.T, namespace, name, tag string) string {
	ref := fmt.Sprintf("%s/%s/%s:%s", registryHost, namespace, name, tag)
	registry.Push(t, ref, sleeperImage(t, namespace+"-"+name))
	return ref
}

// packageOf returns the URL of the package in an image from pushImage.
func packageOf(ref string) string {
	repository := strings.TrimPrefix(ref[:strings.LastIndex(ref, ":")], registryHost+"/")
	return "pkg:deb/debian/" + strings.ReplaceAll(repository, "/", "-") + "@1.0"
}

// runImages creates a pod with a container for each image, and waits until it runs.
func runImages(t *testing.T, namespace string, images ...string) {
	t.Helper()
	runPod(t, harness.NewPod(namespace, images...))
}

// runPod creates a pod, and waits until it runs.
func runPod(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	cluster.Add(t, pod)
	testenv.Eventually(t, func() error {
		if err := cluster.Get(t.Context(), client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		if pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("the pod is not running: %+v", pod.Status)
		}
		return nil
	})
}

const deploymentManifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: app, %[2]s}]
`

// addDeployment creates a Deployment with the label app=<name>. container holds flow-style YAML fields.
func addDeployment(t *testing.T, namespace, name, container string) *unstructured.Unstructured {
	t.Helper()
	return cluster.AddYAML(t, namespace, fmt.Sprintf(deploymentManifest, name, container))
}

// readFromPVC reads a pvc:// location.
func readFromPVC(t *testing.T, location string) []byte {
	t.Helper()
	pvc, path, _ := strings.Cut(strings.TrimPrefix(location, "pvc://"), "/")
	return testenv.Must(os.ReadFile(filepath.Join(volumeDir(t, pvc), path)))(t)
}

// sandboxDir returns the directory in which the sandbox keeps its volumes and its etcd.
func sandboxDir() string { return filepath.Dir(os.Getenv("KUBECONFIG")) }

// volumeDir returns the host directory behind a PVC in the release namespace.
func volumeDir(t *testing.T, name string) string {
	t.Helper()
	pvc := get[corev1.PersistentVolumeClaim](t, harness.ReleaseNamespace, name)
	return filepath.Join(sandboxDir(), "volumes", pvc.Namespace, pvc.Name, string(pvc.UID))
}

// expectSBOMsOnPVC checks each SBOM of a scan, both at its digest path and at the path named after the image
// reference. wantPackage returns the start of a package URL that the SBOM of a reference must list.
func expectSBOMsOnPVC(t *testing.T, scan *kusari.NamespaceScan, wantPackage func(ref string) string) {
	t.Helper()
	var checksums []string
	for _, imageScan := range cluster.ImageScans(t, scan) {
		if imageScan.Status.SBOM != nil {
			checksums = append(checksums, imageScan.Status.SBOM.Checksum)
		}
	}

	pvc := scan.Spec.Output.PVC
	for _, image := range scan.Status.ScannedImages {
		byDigest := readFromPVC(t, image.SBOMLocation)
		fileName := output.FileName(image.ImageRef, scan.Spec.ScanFormat)
		byRef := readFromPVC(t, "pvc://"+filepath.Join(pvc.ClaimName, pvc.PathPrefix, fileName))
		for _, data := range [][]byte{byDigest, byRef} {
			expectPackage(t, data, scan.Spec.ScanFormat, wantPackage(image.ImageRef))
			expectDigest(t, data, image.ResolvedSha)
		}
		if !slices.Contains(checksums, output.Checksum(byDigest)) {
			t.Errorf("no ImageScan has the checksum of %s", image.SBOMLocation)
		}
	}
}

// expectPackage checks that an SBOM lists a package whose URL starts with purlPrefix.
func expectPackage(t *testing.T, data []byte, format kusari.ScanFormat, purlPrefix string) {
	t.Helper()
	packages := testenv.Must(sbom.Packages(data, format))(t)
	hasPrefix := func(p sbom.Package) bool { return strings.HasPrefix(p.PURL, purlPrefix) }
	if purlPrefix == "" || !slices.ContainsFunc(packages, hasPrefix) {
		t.Errorf("the SBOM has no package %q: %.500s", purlPrefix, data)
	}
}

// expectDigest checks that an SBOM names the image's digest, which each format keeps in a different field.
func expectDigest(t *testing.T, data []byte, digest string) {
	t.Helper()
	if !bytes.Contains(data, []byte(digest)) {
		t.Errorf("the SBOM does not name the digest %s: %.500s", digest, data)
	}
}

func expectChecksum(t *testing.T, location, want string, data []byte) {
	t.Helper()
	if output.Checksum(data) != want {
		t.Errorf("%s does not have the checksum %s: %.500s", location, want, data)
	}
}
