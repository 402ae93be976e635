package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// jobUserID is jobs.pod.runAsUser in values.yaml.
const jobUserID = 1000630000

func TestOneDigestInManyNamespacesGetsOneRestrictedJob(t *testing.T) {
	t.Parallel()
	scan := harness.NewScan(cluster.Namespace(t))
	scan.Spec.Target.Namespaces = []string{scan.Namespace, cluster.Namespace(t), cluster.Namespace(t)}
	firstTag := pushImage(t, scan.Namespace, "app", "1")
	secondTag := pushImage(t, scan.Namespace, "app", "stable")
	for _, namespace := range scan.Spec.Target.Namespaces {
		pod := harness.NewPod(namespace, firstTag)
		pod.Spec.InitContainers = []corev1.Container{{Name: "init", Image: secondTag, Args: []string{"0"}}}
		runPod(t, pod)
	}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.ExpectCreated(t, scan, 1)
	if len(scan.Status.ScannedImages) != 2 {
		t.Fatalf("got %+v, want an entry for each tag", scan.Status.ScannedImages)
	}
	expectSBOMsOnPVC(t, scan, packageOf)

	// The Job's pod has passed the "restricted" Pod Security Standard, which TestMain enforces.
	path := volumeDir(t, "sboms") + strings.TrimPrefix(scan.Status.ScannedImages[0].SBOMLocation, "pvc://sboms")
	file := testenv.Must(os.Stat(path))(t)
	expectEqual(t, "the SBOM's owner", jobUserID, file.Sys().(*syscall.Stat_t).Uid)
	uploader := cluster.JobsOf(t, scan)[0].Spec.Template.Spec.Containers[0]
	expectEqual(t, "readOnlyRootFilesystem", true, *uploader.SecurityContext.ReadOnlyRootFilesystem)
}

func TestTheRunningDigestIsScannedAfterItsTagMoves(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	ref := registryHost + "/" + namespace + "/app:latest"
	oldDigest := registry.Push(t, ref, sleeperImage(t, namespace+"-old"))
	runImages(t, namespace, ref)
	newDigest := registry.Push(t, ref, sleeperImage(t, namespace+"-new"))
	scan := harness.NewScan(namespace)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	expectEqual(t, "the scanned digest", oldDigest, scan.Status.ScannedImages[0].ResolvedSha)

	runImages(t, namespace, ref)
	cluster.Await(t, scan, harness.Completed(1, 2))
	packageByDigest := map[string]string{oldDigest: namespace + "-old@", newDigest: namespace + "-new@"}
	for _, image := range scan.Status.ScannedImages {
		want := "pkg:deb/debian/" + packageByDigest[image.ResolvedSha]
		expectPackage(t, readFromPVC(t, image.SBOMLocation), scan.Spec.ScanFormat, want)
	}
}

func TestEveryPullSecretThatMatchesIsTried(t *testing.T) {
	t.Parallel()
	host := startPrivateRegistry(t)
	namespace := cluster.Namespace(t)
	pod := harness.NewPod(namespace, host+"/a:1", host+"/b:1")
	packageByRef := map[string]string{}
	for _, container := range pod.Spec.Containers {
		packageByRef[container.Image] = namespace + container.Name
		registry.Push(t, container.Image, sleeperImage(t, packageByRef[container.Image]), registryAuth)
	}
	cluster.Add(t,
		harness.NewPullSecret(namespace, "1-stale", host+"/a", "stale"),
		harness.NewPullSecret(namespace, "a", host+"/a", registryPassword),
		harness.NewPullSecret(namespace, "b", host+"/b", registryPassword),
	)
	pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{
		{Name: "0-missing"}, {Name: "1-stale"}, {Name: "a"}, {Name: "b"},
	}
	runPod(t, pod)

	// The built-in scanner pulls the image itself. For an external one, an init container pulls it.
	for _, mikebomImage := range []string{"", scannerImage(t)} {
		scan := harness.NewScan(namespace)
		scan.Name = harness.Name(t)
		scan.Spec.MikebomImage = mikebomImage
		cluster.Add(t, scan)
		cluster.Await(t, scan, harness.Completed(1, 2))
		expectSBOMsOnPVC(t, scan, func(ref string) string { return "pkg:deb/debian/" + packageByRef[ref] + "@" })
		cluster.AwaitSecrets(t, scan, 0)
	}
}

func TestEachImagesFailureHasItsOwnReason(t *testing.T) {
	t.Parallel()
	privateImage := startPrivateRegistry(t) + "/app:1"
	namespace := cluster.Namespace(t)
	registry.Push(t, privateImage, sleeperImage(t, namespace), registryAuth)
	absentImage := registryHost + "/" + namespace + "/absent:1"
	runImages(t, namespace, pushImage(t, namespace, "app", "1"))
	scan := harness.NewScan(namespace)
	cluster.Add(t, harness.NewPod(namespace, privateImage, absentImage), scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Scanned: 1, Failed: 2, Message: "1 of 3"})

	// Any replica may be the leader.
	var metrics harness.Metrics
	for _, pod := range cluster.ComponentPods(t, harness.ReleaseNamespace, "aggregator") {
		metrics = append(metrics, harness.PodMetrics(t, &pod)...)
	}
	for ref, reason := range map[string]stocktake.Reason{
		privateImage: stocktake.ReasonUnauthorized,
		absentImage:  stocktake.ReasonNotFound,
	} {
		cluster.AwaitEvent(t, scan, string(reason), ref)
		imageScan := cluster.AwaitImageScan(t, scan, ref, stocktake.PhaseFailed)
		expectEqual(t, "the reason of "+ref, reason, imageScan.Status.Reason)
		if metrics.Select("stocktake_images_failed_total", "reason", string(reason)).Sum() == 0 {
			t.Errorf("no aggregator has counted a failure with the reason %s", reason)
		}
	}
}

func TestAScannerThatRunsOutOfMemoryGetsMoreUpToItsLimit(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	runImages(t, namespace, pushImage(t, namespace, "app", "1"))
	scan := harness.NewScan(namespace)
	scan.Spec.Job = &kusari.JobSettings{
		Resources: &kusari.Resources{Limits: map[string]kusari.Quantity{"memory": "8Mi"}},
		MaxMemory: "16Mi",
	}
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonScanFailed, "OOMKilled", "mikebom-scan", "at 16Mi")

	cluster.Edit(t, scan, func() { scan.Spec.Job.MaxMemory = "1Gi" })
	cluster.Await(t, scan, harness.Completed(1, 1))
	expectSBOMsOnPVC(t, scan, packageOf)
}
