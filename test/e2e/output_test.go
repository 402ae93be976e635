package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	"github.com/stocktake-k8s/stocktake/internal/testenv/schema"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// scannerImage returns the built-in scanner's image. It takes the same command line as mikebom, so tests use it as an
// external scanner too.
func scannerImage(t *testing.T) string {
	t.Helper()
	dispatcher := get[appsv1.Deployment](t, harness.ReleaseNamespace, "stocktake-dispatcher")
	for _, arg := range dispatcher.Spec.Template.Spec.Containers[0].Args {
		if image, ok := strings.CutPrefix(arg, "--scanner-image="); ok {
			return image
		}
	}
	t.Fatal("the dispatcher has no --scanner-image")
	return ""
}

func TestAnExternalScannerWritesToEachOutputUnderBothNames(t *testing.T) {
	t.Parallel()
	servers := startOutputServers(t)
	cluster.Add(t,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "prod"}},
		harness.NewPVC(harness.ReleaseNamespace, "sbom-scratch", corev1.ReadWriteMany),
		newS3Secret("aws-creds", garage.KeySecret),
		harness.NewPullSecret(harness.ReleaseNamespace, "registry-creds", servers.registry, registryPassword),
	)
	account := &corev1.ServiceAccount{ObjectMeta: objectMeta("prod", "default")}
	testenv.Check(t, client.IgnoreAlreadyExists(cluster.Create(t.Context(), account)))
	ref := pushImage(t, "prod", "app", "1")
	runImages(t, "prod", ref)

	manifests := strings.NewReplacer(
		"IMAGE", scannerImage(t),
		"ENDPOINT", strconv.Quote(servers.s3Endpoint),
		"REGISTRY", strconv.Quote(servers.registry),
	).Replace(string(testenv.Must(os.ReadFile("testdata/outputs.yaml"))(t)))
	objects := testenv.Must(harness.Decode([]byte(manifests)))(t)
	for _, object := range objects {
		object.SetNamespace(cluster.Namespace(t))
		cluster.Add(t, object)
	}

	// Besides its digest path, each SBOM has a location that is named after the hash of the image reference.
	hash := imageref.Hash(ref)
	fileName := hash + ".cdx.json"
	for i, locationByRef := range []string{
		"pvc://sbom-scratch/team-a/" + fileName,
		"s3://sboms-prod/team-a/" + fileName,
		"oci://" + servers.registry + "/kusari-oss/sboms:" + hash,
	} {
		scan := &kusari.NamespaceScan{ObjectMeta: objectMeta(objects[i].GetNamespace(), "scan-prod")}
		cluster.Await(t, scan, harness.Completed(1, 1))
		image := scan.Status.ScannedImages[0]
		checksum := cluster.ImageScans(t, scan)[0].Status.SBOM.Checksum
		for _, location := range []string{image.SBOMLocation, locationByRef} {
			sbom := servers.download(t, location, fileName)
			expectPackage(t, sbom, kusari.FormatCycloneDX, packageOf(ref))
			expectDigest(t, sbom, image.ResolvedSha)
			expectChecksum(t, location, checksum, sbom)
		}

		pod := cluster.JobsOf(t, scan)[0].Spec.Template.Spec
		containers := []string{pod.InitContainers[0].Name, pod.InitContainers[1].Name, pod.Containers[0].Name}
		expectEqual(t, "the Job's containers", []string{"init-pull", "mikebom-scan", "output-upload"}, containers)
	}
}

func TestEachFormatOfRealImagesIsValid(t *testing.T) {
	t.Parallel()
	servers := startOutputServers(t)
	name := harness.Name(t)
	s3, oci := servers.addSecrets(t, name)
	for format, destination := range map[kusari.ScanFormat]kusari.Output{
		kusari.FormatCycloneDX: harness.PVCOutput("sboms", name),
		kusari.FormatSPDX23:    s3,
		kusari.FormatSPDX3:     oci,
	} {
		scan := harness.NewScan(cluster.Namespace(t))
		scan.Spec.Target.Namespaces = []string{"demo"}
		scan.Spec.ScanFormat = format
		scan.Spec.Output = destination
		cluster.Add(t, scan)
		cluster.Await(t, scan, harness.Completed(1, 3))
		for _, image := range scan.Status.ScannedImages {
			schema.ExpectSBOM(t, format, servers.download(t, image.SBOMLocation, output.FileName(image.ImageRef, format)))
		}
	}
}

func TestAFailedUploadOrScanReportsItsCause(t *testing.T) {
	t.Parallel()
	const wrongSecret = "wrong-secret"
	servers := startOutputServers(t)
	namespace := cluster.Namespace(t)
	validKey := newS3Secret(namespace+"-good", garage.KeySecret)
	wrongKey := newS3Secret(namespace+"-bad", wrongSecret)
	wrongPassword := harness.NewPullSecret(harness.ReleaseNamespace, namespace+"-oci", servers.registry, wrongSecret)
	cluster.Add(t, validKey, wrongKey, wrongPassword)
	runImages(t, namespace, pushImage(t, namespace, "app", "1"))

	// This scanner exits with 0 and writes nothing.
	silentScanner := registryHost + "/" + namespace + "/silent:1"
	args := []string{"mutate", registryHost + "/busybox:1", "--entrypoint", "/bin/true", "--tag", silentScanner}
	testenv.Must(harness.Run("crane", args...))(t)

	for _, test := range []struct {
		output      kusari.Output
		scanner     string
		wantMessage []string
	}{
		{output: servers.s3Output(garage.Bucket, wrongKey.Name), wantMessage: []string{"403 AccessDenied"}},
		{output: servers.s3Output("absent", validKey.Name), wantMessage: []string{"404 NoSuchBucket"}},
		{output: servers.ociOutput(wrongPassword.Name), wantMessage: []string{"401: unauthorized"}},
		{
			output:      harness.PVCOutput("sboms", namespace),
			scanner:     silentScanner,
			wantMessage: []string{"ScannerFailed", "no SBOM"},
		},
	} {
		scan := harness.NewScan(namespace)
		scan.Name = harness.Name(t)
		scan.Spec.Output = test.output
		scan.Spec.MikebomImage = test.scanner
		cluster.Add(t, scan)
		cluster.AwaitMessage(t, scan, kusari.ReasonScanFailed, test.wantMessage...)
		if len(scan.Status.ScannedImages) > 0 {
			t.Errorf("the failed scan lists %+v", scan.Status.ScannedImages)
		}
		if message := scan.Status.Ready().Message; strings.Contains(message, wrongSecret) {
			t.Errorf("the status leaks the secret: %s", message)
		}
		cluster.Remove(t, scan)
	}
}
