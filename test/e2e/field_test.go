package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

var loggedIn = remote.WithAuth(&authn.Basic{Username: user, Password: password})

func TestOneDigestEverywhereIsOneRestrictedJob(t *testing.T) {
	t.Parallel()
	scan := harness.NewScan(cluster.Namespace(t))
	scan.Spec.Target.Namespaces = []string{scan.Namespace, cluster.Namespace(t), cluster.Namespace(t)}
	first, second := push(t, scan.Namespace, "app", "1"), push(t, scan.Namespace, "app", "stable")
	for _, namespace := range scan.Spec.Target.Namespaces {
		pod := harness.NewPod(namespace, first)
		pod.Spec.InitContainers = []corev1.Container{{Name: "init", Image: second, Args: []string{"0"}}}
		start(t, pod)
	}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	if cluster.ExpectCreated(t, scan, 1); len(scan.Status.ScannedImages) != 2 {
		t.Fatalf("got %+v, want an entry for each tag", scan.Status.ScannedImages)
	}
	expectFiles(t, scan, packageOf)

	// TestMain has the namespace enforce "restricted".
	file := testenv.Must(os.Stat(volumeOf(t, "sboms") + strings.TrimPrefix(scan.Status.ScannedImages[0].SBOMLocation, "pvc://sboms")))(t)
	upload := cluster.JobsOf(t, scan)[0].Spec.Template.Spec.Containers[0]
	if owner := file.Sys().(*syscall.Stat_t).Uid; owner != 1000630000 || !*upload.SecurityContext.ReadOnlyRootFilesystem {
		t.Errorf("it was written by %d, under %+v", owner, upload.SecurityContext)
	}
}

func TestWhatRunsIsScannedAfterItsTagMoves(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	ref := registryHost + "/" + namespace + "/app:latest"
	packages := map[string]string{registry.Push(t, ref, sleeper(t, namespace+"-old")): "-old@"}
	run(t, namespace, ref)
	packages[registry.Push(t, ref, sleeper(t, namespace+"-new"))] = "-new@"
	scan := harness.NewScan(namespace)
	cluster.Add(t, scan)
	if cluster.Await(t, scan, harness.Completed(1, 1)); packages[scan.Status.ScannedImages[0].ResolvedSha] != "-old@" {
		t.Errorf("got %+v", scan.Status.ScannedImages)
	}
	run(t, namespace, ref)
	cluster.Await(t, scan, harness.Completed(1, 2))
	for _, image := range scan.Status.ScannedImages {
		if !strings.Contains(string(readFile(t, image.SBOMLocation)), namespace+packages[image.ResolvedSha]) {
			t.Errorf("%s does not describe %s", image.SBOMLocation, image.ResolvedSha)
		}
	}
}

func TestEveryPullSecretThatMatchesIsTried(t *testing.T) {
	t.Parallel()
	host, namespace := startRegistry(t), cluster.Namespace(t)
	pod := harness.NewPod(namespace, host+"/a:1", host+"/b:1")
	for _, c := range pod.Spec.Containers {
		registry.Push(t, c.Image, sleeper(t, namespace+c.Name), loggedIn)
	}
	cluster.Add(t, harness.NewPullSecret(namespace, "1-stale", host+"/a", "stale"), harness.NewPullSecret(namespace, "a", host+"/a", password), harness.NewPullSecret(namespace, "b", host+"/b", password))
	pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "0-missing"}, {Name: "1-stale"}, {Name: "a"}, {Name: "b"}}
	start(t, pod)
	for _, scanner := range []string{"", scannerImage(t)} {
		scan := harness.NewScan(namespace)
		scan.Name, scan.Spec.MikebomImage = harness.Name(t), scanner
		cluster.Add(t, scan)
		cluster.Await(t, scan, harness.Completed(1, 2))
		expectFiles(t, scan, func(ref string) string {
			return fmt.Sprint(namespace, "c", slices.Index([]string{host + "/a:1", host + "/b:1"}, ref), "@")
		})
		cluster.AwaitSecrets(t, scan, 0)
	}
}

func TestEachImagesFailureHasItsOwnReason(t *testing.T) {
	t.Parallel()
	private, namespace := startRegistry(t)+"/app:1", cluster.Namespace(t)
	registry.Push(t, private, sleeper(t, namespace), loggedIn)
	absent := registryHost + "/" + namespace + "/absent:1"
	run(t, namespace, push(t, namespace, "app", "1"))
	scan := harness.NewScan(namespace)
	cluster.Add(t, harness.NewPod(namespace, private, absent), scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Failed: 2, Message: "1 of 3 images scanned"})

	var pods corev1.PodList
	testenv.Check(t, cluster.List(t.Context(), &pods, client.MatchingLabels{"app.kubernetes.io/component": "aggregator"}))
	var metrics []byte
	for _, pod := range pods.Items {
		metrics = append(metrics, testenv.Must(harness.Run("kubectl", "get", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/%s:8080/proxy/metrics", pod.Namespace, pod.Name)))(t)...)
	}
	for ref, reason := range map[string]string{private: "Unauthorized", absent: "NotFound"} {
		cluster.AwaitEvent(t, scan, reason, ref)
		if status := cluster.AwaitImageScan(t, scan, ref, stocktake.PhaseFailed).Status; string(status.Reason) != reason {
			t.Errorf("%s is %+v", ref, status)
		}
		if metric := fmt.Sprintf("stocktake_images_failed_total{reason=%q}", reason); !strings.Contains(string(metrics), metric) {
			t.Errorf("there is no %s", metric)
		}
	}
}

func TestAScannerThatRunsOutOfMemoryGetsMoreUpToItsLimit(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	run(t, namespace, push(t, namespace, "app", "1"))
	scan := harness.NewScan(namespace)
	scan.Spec.Job = &kusari.JobSettings{Resources: &kusari.Resources{Limits: map[string]kusari.Quantity{"memory": "8Mi"}}, MaxMemory: "16Mi"}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Message: "OOMKilled: mikebom-scan ran out of memory at 16Mi"})
	cluster.Edit(t, scan, func() { scan.Spec.Job.MaxMemory = "1Gi" })
	cluster.Await(t, scan, harness.Completed(1, 1))
	expectFiles(t, scan, packageOf)
}

// It has the cluster to itself, since its stuck Jobs fill the cap of two.
func TestKeptAndStuckJobsDoNotBlockTheCap(t *testing.T) {
	namespace := cluster.Namespace(t)
	run(t, namespace, push(t, namespace, "app", "1"))
	named := func(name string, job *kusari.JobSettings) *kusari.NamespaceScan {
		scan := harness.NewScan(namespace)
		scan.Name, scan.Spec.Job = name, job
		return scan
	}
	complete, failed := named("complete", nil), named("failed", &kusari.JobSettings{ScannerArgs: []string{"--wrong"}})
	cluster.Add(t, complete, failed)
	cluster.Await(t, complete, harness.Completed(1, 1))
	cluster.Await(t, failed, harness.State{Reason: kusari.ReasonScanFailed, Message: "unknown flag: --wrong"})
	cluster.Edit(t, failed, func() { failed.Spec.Suspend = true })

	cluster.Add(t, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: namespace},
		Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}, ScopeSelector: &corev1.ScopeSelector{
			MatchExpressions: []corev1.ScopedResourceSelectorRequirement{{ScopeName: corev1.ResourceQuotaScopePriorityClass, Operator: corev1.ScopeSelectorOpIn, Values: []string{namespace}}},
		}},
	})
	overQuota, noClaim, next := named("over-quota", &kusari.JobSettings{PriorityClassName: namespace}), named("no-claim", nil), named("next", nil)
	noClaim.Spec.Output.PVC.ClaimName = "absent"
	cluster.Add(t, overQuota, noClaim)
	cluster.AwaitJobs(t, overQuota, 1)
	cluster.AwaitJobs(t, noClaim, 1)
	peak := cluster.Jobs.WatchPeak()
	cluster.Add(t, next)
	for scan, cause := range map[*kusari.NamespaceScan]string{overQuota: "exceeded quota", noClaim: `persistentvolumeclaim "absent" not found`} {
		cluster.Await(t, scan, harness.State{Reason: kusari.ReasonScanFailed, Message: cause})
		cluster.AwaitEvent(t, scan, string(stocktake.ReasonPodNotStarted), cause)
	}
	if cluster.Await(t, next, harness.Completed(1, 1)); peak() > 2 || len(cluster.JobsOf(t, complete)) == 0 || len(cluster.JobsOf(t, failed)) == 0 {
		t.Errorf("%d Jobs were active, or the finished ones were not kept", peak())
	}
}
