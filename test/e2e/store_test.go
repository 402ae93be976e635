package e2e

import (
	"fmt"
	"os"
	"regexp"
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

// scannerImage is the built-in scanner's, which stands in for mikebom: it takes the same command line.
func scannerImage(t *testing.T) string {
	var dispatcher appsv1.Deployment
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: harness.ReleaseNamespace, Name: "stocktake-dispatcher"}, &dispatcher))
	return regexp.MustCompile(`--scanner-image=(\S+)`).FindStringSubmatch(strings.Join(dispatcher.Spec.Template.Spec.Containers[0].Args, " "))[1]
}

func TestTheSpecificationsExamples(t *testing.T) {
	t.Parallel()
	endpoint, host := garage.Start(t, nodeIP, onNode...), startRegistry(t)
	cluster.Add(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "prod"}}, harness.NewPVC(harness.ReleaseNamespace, "sbom-scratch", corev1.ReadWriteMany),
		keySecret("aws-creds", garage.KeySecret), harness.NewPullSecret(harness.ReleaseNamespace, "registry-creds", host, password))
	testenv.Check(t, client.IgnoreAlreadyExists(cluster.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "default"}})))
	ref := push(t, "prod", "app", "1")
	run(t, "prod", ref)

	text := strings.NewReplacer("IMAGE", scannerImage(t), "ENDPOINT", `"`+endpoint+`"`, "REGISTRY", `"`+host+`"`).
		Replace(string(testenv.Must(os.ReadFile("testdata/specification.yaml"))(t)))
	examples, hash := testenv.Must(harness.Decode([]byte(text)))(t), imageref.Hash(ref)
	for _, example := range examples {
		example.SetNamespace(cluster.Namespace(t))
		cluster.Add(t, example)
	}
	for i, specified := range []string{
		"pvc://sbom-scratch/team-a/" + hash + ".cdx.json", "s3://sboms-prod/team-a/" + hash + ".cdx.json", "oci://" + host + "/kusari-oss/sboms:" + hash,
	} {
		scan := &kusari.NamespaceScan{ObjectMeta: metav1.ObjectMeta{Namespace: examples[i].GetNamespace(), Name: "scan-prod"}}
		cluster.Await(t, scan, harness.Completed(1, 1))
		image, checksum := scan.Status.ScannedImages[0], cluster.ImageScans(t, scan)[0].Status.SBOM.Checksum
		for _, location := range []string{image.SBOMLocation, specified} {
			data := fetch(t, endpoint, location, hash+".cdx.json")
			if !strings.Contains(string(data), packageOf(ref)) || !strings.Contains(string(data), image.ResolvedSha) || output.Checksum(data) != checksum {
				t.Errorf("%s holds %.500s", location, data)
			}
		}
		pod := cluster.JobsOf(t, scan)[0].Spec.Template.Spec
		if got := fmt.Sprint(pod.InitContainers[0].Name, " ", pod.InitContainers[1].Name, " ", pod.Containers[0].Name); got != "init-pull mikebom-scan output-upload" {
			t.Errorf("the containers are %s", got)
		}
	}
}

func TestEachFormatOfRealImagesIsValid(t *testing.T) {
	t.Parallel()
	endpoint, host, name := garage.Start(t, nodeIP, onNode...), startRegistry(t), harness.Name(t)
	cluster.Add(t, keySecret(name+"-s3", garage.KeySecret), harness.NewPullSecret(harness.ReleaseNamespace, name+"-oci", host, password))
	for format, store := range map[kusari.ScanFormat]kusari.Output{
		kusari.FormatCycloneDX: {Type: kusari.OutputPVC, PVC: &kusari.PVCOutput{ClaimName: "sboms", PathPrefix: name}},
		kusari.FormatSPDX23:    {Type: kusari.OutputS3, S3: &kusari.S3Output{Bucket: garage.Bucket, Region: garage.Region, Endpoint: endpoint, CredentialsSecretName: name + "-s3"}},
		kusari.FormatSPDX3:     {Type: kusari.OutputOCI, OCI: &kusari.OCIOutput{Registry: host, Repository: "sboms", CredentialsSecretName: name + "-oci"}},
	} {
		scan := harness.NewScan(cluster.Namespace(t))
		scan.Spec.Target.Namespaces, scan.Spec.ScanFormat, scan.Spec.Output = []string{"demo"}, format, store
		cluster.Add(t, scan)
		cluster.Await(t, scan, harness.Completed(1, 3))
		for _, image := range scan.Status.ScannedImages {
			schema.ExpectSBOM(t, format, fetch(t, endpoint, image.SBOMLocation, output.FileName(image.ImageRef, format)))
		}
	}
}

func TestAFailureCarriesItsOwnCause(t *testing.T) {
	t.Parallel()
	endpoint, host, namespace := garage.Start(t, nodeIP, onNode...), startRegistry(t), cluster.Namespace(t)
	cluster.Add(t, keySecret(namespace+"-good", garage.KeySecret), keySecret(namespace+"-bad", "wrong-secret"),
		harness.NewPullSecret(harness.ReleaseNamespace, namespace+"-login", host, "wrong-secret"))
	run(t, namespace, push(t, namespace, "app", "1"))
	// A scanner that exits 0 and writes nothing.
	silent := registryHost + "/" + namespace + "/silent:1"
	testenv.Must(harness.Run("crane", "mutate", registryHost+"/busybox:1", "--entrypoint", "/bin/true", "--tag", silent))(t)

	bucket := func(name, secret string) kusari.Output {
		return kusari.Output{Type: kusari.OutputS3, S3: &kusari.S3Output{Bucket: name, Region: garage.Region, Endpoint: endpoint, CredentialsSecretName: namespace + secret}}
	}
	for cause, edit := range map[string]func(*kusari.NamespaceScanSpec){
		"403 AccessDenied": func(spec *kusari.NamespaceScanSpec) { spec.Output = bucket(garage.Bucket, "-bad") },
		"404 NoSuchBucket": func(spec *kusari.NamespaceScanSpec) { spec.Output = bucket("absent", "-good") },
		"401: unauthorized": func(spec *kusari.NamespaceScanSpec) {
			spec.Output = kusari.Output{Type: kusari.OutputOCI, OCI: &kusari.OCIOutput{Registry: host, Repository: "sboms", CredentialsSecretName: namespace + "-login"}}
		},
		"ScannerFailed: the scanner exited 0, but wrote no SBOM": func(spec *kusari.NamespaceScanSpec) { spec.MikebomImage = silent },
	} {
		scan := harness.NewScan(namespace)
		scan.Name = harness.Name(t)
		edit(&scan.Spec)
		cluster.Add(t, scan)
		cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Message: cause})
		if status := scan.Status; len(status.ScannedImages) > 0 || strings.Contains(status.Ready().Message, "wrong-secret") {
			t.Errorf("got %+v", status)
		}
		cluster.Remove(t, scan)
	}
}
