package story

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/garage"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// pushImage takes a directory, a package's name and an image. It pushes BusyBox with that one Debian package added.
const pushImage = `
cd %[1]q
mkdir -p var/lib/dpkg
printf 'Package: %[2]s\nStatus: install ok installed\nVersion: 1\n\n' >var/lib/dpkg/status
tar -cf layer.tar var
crane append --base "$REGISTRY/busybox:1" -f layer.tar -t %[3]s`

// outputs are a PVC, a Garage bucket and an OCI repository.
type outputs struct {
	*sandbox
	pvcDir, s3Endpoint, registry string
}

func startOutputs(s *sandbox) outputs {
	onNode := slices.Concat([]string{"env", "SANDBOX=" + s.name}, harness.OnNode)
	o := outputs{
		sandbox:    s,
		s3Endpoint: garage.Start(s.t, s.nodeIP, onNode...),
		registry:   strings.TrimSpace(s.run("echo $REGISTRY")),
	}

	pvc := harness.NewPVC(harness.ReleaseNamespace, "sboms", corev1.ReadWriteOnce)
	s.Add(s.t, pvc, harness.NewPullSecret(harness.ReleaseNamespace, "oci", o.registry, "unused"), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "s3"},
		StringData: map[string]string{"AWS_ACCESS_KEY_ID": garage.KeyID, "AWS_SECRET_ACCESS_KEY": garage.KeySecret},
	})
	o.pvcDir = filepath.Join(s.dir(), "volumes", pvc.Namespace, pvc.Name, string(pvc.UID))
	return o
}

// packageOf names the package that only this scan's image has.
func packageOf(scan *kusari.NamespaceScan) string { return "only-in-" + string(scan.Spec.Output.Type) }

func (o outputs) imageOf(scan *kusari.NamespaceScan) string {
	return fmt.Sprintf("%s/apps/%s:1", o.registry, scan.Spec.Output.Type)
}

// scanAnImageToEach gives each output a namespace, an image and a format of its own, and waits for the scans.
func (o outputs) scanAnImageToEach() (scans []*kusari.NamespaceScan) {
	s3 := kusari.S3Output{
		Bucket: garage.Bucket, Region: garage.Region, Endpoint: o.s3Endpoint, CredentialsSecretName: "s3",
	}
	oci := kusari.OCIOutput{Registry: o.registry, Repository: "sboms", CredentialsSecretName: "oci"}
	for format, output := range map[kusari.ScanFormat]kusari.Output{
		kusari.FormatCycloneDX: harness.PVCOutput("sboms", "team"),
		kusari.FormatSPDX23:    {Type: kusari.OutputS3, S3: &s3},
		kusari.FormatSPDX3:     {Type: kusari.OutputOCI, OCI: &oci},
	} {
		scan := harness.NewScan(o.Namespace(o.t))
		scan.Spec.ScanFormat, scan.Spec.Output = format, output
		o.runImage(scan)
		o.Add(o.t, scan)
		scans = append(scans, scan)
	}

	for _, scan := range scans {
		o.Await(o.t, scan, harness.Completed(1, 1))
	}
	return scans
}

// runImage waits for the pod, so that the scan knows the image by its digest.
func (o outputs) runImage(scan *kusari.NamespaceScan) {
	o.run(fmt.Sprintf(pushImage, o.t.TempDir(), packageOf(scan), o.imageOf(scan)))
	pod := harness.NewPod(scan.Namespace, o.imageOf(scan))
	pod.Spec.Containers[0].Command = []string{"/bin/sleep", "86400"}
	o.Add(o.t, pod)
	o.run(fmt.Sprintf(`: "${KUBECONFIG:?}"; kubectl wait --for=condition=Ready --timeout=5m --namespace %s pod/%s`,
		pod.Namespace, pod.Name))
}

// withdrawImages deletes the scans' images from the registry. Their pods keep running.
func (o outputs) withdrawImages(scans []*kusari.NamespaceScan) (restore func()) {
	var restoreScript string
	for _, scan := range scans {
		image, backup := o.imageOf(scan), o.registry+"/backup:"+packageOf(scan)
		o.run(fmt.Sprintf(`crane copy %[1]s %[2]s; crane delete "$(crane digest --full-ref %[1]s)"`, image, backup))
		restoreScript += fmt.Sprintf("crane copy %s %s\n", backup, image)
	}
	return func() { o.run(restoreScript) }
}

// filesOnPVC lists every file with its checksum.
func (o outputs) filesOnPVC() string {
	return o.run(fmt.Sprintf("find %q -type f -exec sha256sum {} + | sort", o.pvcDir))
}

// verify checks that wantCount events announce an SBOM, and that each location holds what its checksum says.
func (o outputs) verify(events []storedEvent, wantCount int) {
	o.t.Helper()
	var count int
	for _, stored := range events {
		if stored.Type != messages.ImageScanned {
			continue
		}
		var event messages.ImageEvent
		testenv.Check(o.t, json.Unmarshal([]byte(stored.Body), &event))
		count++

		hash, _, _ := strings.Cut(o.run(o.downloadScript(event.Data.Location)+" | sha256sum"), " ")
		if got := "sha256:" + hash; got != event.Data.Checksum {
			o.t.Errorf("%s has the checksum %s, and event %d says %s",
				event.Data.Location, got, stored.Sequence, event.Data.Checksum)
		}
	}
	if count != wantCount {
		o.t.Errorf("%d events announce an SBOM, want %d", count, wantCount)
	}
}

// downloadScript prints a location's content, with clients that share no code with Stocktake.
func (o outputs) downloadScript(location string) string {
	switch scheme, rest, _ := strings.Cut(location, "://"); scheme {
	case "s3":
		return fmt.Sprintf(`curl --fail --silent --show-error --aws-sigv4 aws:amz:%s:s3 --user %s:%s `+
			`--header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' %s/%s`,
			garage.Region, garage.KeyID, garage.KeySecret, o.s3Endpoint, rest)
	case "oci":
		return fmt.Sprintf("oras pull --output %[1]q %[2]s >/dev/null; cat %[1]q/*", o.t.TempDir(), rest)
	default:
		_, path, _ := strings.Cut(rest, "/")
		return fmt.Sprintf("cat %q", filepath.Join(o.pvcDir, path))
	}
}
