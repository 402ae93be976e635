package integration

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// resolvedFromPod is the ResolvedFrom of an image whose digest a pod has reported.
const resolvedFromPod = ""

// expectScannedImages checks that the status lists exactly these references, all resolved in the same way.
func expectScannedImages(t *testing.T, scan *kusari.NamespaceScan, resolvedFrom string, refs ...string) {
	t.Helper()
	var got []string
	for _, image := range scan.Status.ScannedImages {
		got = append(got, image.ImageRef)
		expectEqual(t, "resolvedFrom of "+image.ImageRef, resolvedFrom, image.ResolvedFrom)
	}
	expectEqual(t, "scanned images", slices.Sorted(slices.Values(refs)), got)
}

func TestThePodTemplateOfEachKindIsRead(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.kubectl(t, "apply --filename testdata/pipeline-crd.yaml")
	testenv.Check(t, cluster.ControlPlane.AwaitCRDs())
	cluster.kubectl(t, "apply --filename testdata/workloads.yaml --namespace "+namespace)
	cluster.runImages(t, namespace, "reg.test/pod:1")
	scan.Spec.Target.Kinds = []string{
		"Deployments", "statefulset", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pipeline",
	}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 8))
	expectScannedImages(t, scan, stocktake.ResolvedFromTag,
		"reg.test/deployment:1", "reg.test/init:1", "reg.test/statefulset:1", "reg.test/daemonset:1",
		"reg.test/replicaset:1", "reg.test/job:1", "reg.test/cronjob:1", "reg.test/pipeline:1")

	pipeline := cluster.AwaitImageScan(t, scan, "reg.test/pipeline:1", stocktake.PhaseScanned).Spec
	wantWorkload := stocktake.Workload{Namespace: namespace, Kind: "Pipeline", Name: "build", Containers: []string{"c"}}
	expectEqual(t, "workloads", []stocktake.Workload{wantWorkload}, pipeline.Workloads)
	expectEqual(t, "pull secrets", []string{namespace + "/registry"}, pipeline.Pull.Secrets)
	expectEqual(t, "the platform", "linux/arm64", pipeline.Platform)

	cluster.Edit(t, scan, func() { scan.Spec.Target.LabelSelector = "app=deployment" })
	cluster.Await(t, scan, harness.Completed(1, 2))

	cluster.Edit(t, scan, func() { scan.Spec.Target.Kinds = []string{"Rollout"} })
	cluster.AwaitMessage(t, scan, kusari.ReasonInvalidSpec, `"Rollout"`, "workloadMappings")
}

// The image "auto" is a placeholder, which a mutating webhook such as Istio's replaces in the pod.
func TestATemplateAndItsPodShareAJobAndAPlaceholderImageGetsNone(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.kubectl(t, "create deployment web --image reg.test/app:1,auto --namespace "+namespace)
	cluster.runImages(t, namespace, "reg.test/app:1", "reg.test/sidecar:1")
	scan.Spec.Target.Kinds = []string{"Pod", "Deployment"}
	cluster.Add(t, scan)
	for run := 1; run <= 2; run++ {
		cluster.Await(t, scan, harness.Completed(int64(run), 2))
		cluster.ExpectCreated(t, scan, 2*run)
		expectScannedImages(t, scan, resolvedFromPod, "reg.test/app:1", "reg.test/sidecar:1")
		cluster.Rescan(t, scan)
	}
}

func TestOneIndexOnNodesOfTwoArchitecturesIsScannedForEach(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	for _, arch := range []string{"amd64", "arm64"} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name:   namespace + "-" + arch,
			Labels: map[string]string{corev1.LabelArchStable: arch},
		}}
		cluster.Add(t, node)
		pod := harness.NewPod(namespace, "reg.test/app:1")
		pod.Spec.NodeName = node.Name
		cluster.runPod(t, pod)
	}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 2))

	var platforms []string
	for _, image := range scan.Status.ScannedImages {
		platforms = append(platforms, image.Platform)
	}
	expectEqual(t, "platforms", []string{"linux/amd64", "linux/arm64"}, platforms)
}

func TestADigestThatIsReportedLateReusesTheScanOfItsTag(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	release := cluster.Node.Hold(namespace)
	pendingPod := harness.NewPod(namespace, "reg.test/app:1")
	cluster.Add(t, pendingPod, scan)
	cluster.AwaitJobs(t, scan, 1)

	testenv.Check(t, standin.Run(t.Context(), cluster, pendingPod))
	cluster.AwaitImageScan(t, scan, "reg.test/app:1", stocktake.PhasePending)
	release()
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.ExpectCreated(t, scan, 1)
	expectScannedImages(t, scan, resolvedFromPod, "reg.test/app:1")
}

func TestALabelSelectorAloneSearchesEveryNamespace(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	scan.Spec.Target = kusari.Target{LabelSelector: "test=" + namespace}
	selected := harness.NewPod(cluster.Namespace(t), "reg.test/main:1")
	selected.Labels = map[string]string{"test": namespace}
	selected.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "reg.test/init:1"}}
	cluster.runPod(t, selected)
	cluster.runImages(t, namespace, "reg.test/unlabelled:1")

	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 2))
	expectScannedImages(t, scan, resolvedFromPod, "reg.test/init:1", "reg.test/main:1")
}

func TestANamespaceSelectorFollowsLabelChanges(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	listed, scan := cluster.newScan(t)
	other := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cluster.Namespace(t)}}
	cluster.runImages(t, listed, "reg.test/listed:1", "registry.k8s.io/sig/pause:3")
	cluster.runImages(t, other.Name, "reg.test/labelled:1")
	scan.Spec.Target.NamespaceSelector = "test=" + listed
	scan.Spec.Target.ExcludeImages = []string{"registry.k8s.io/*"}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))

	cluster.Edit(t, other, func() { other.Labels["test"] = listed })
	cluster.Await(t, scan, harness.Completed(1, 2))
	cluster.runImages(t, other.Name, "reg.test/later:1")
	cluster.Await(t, scan, harness.Completed(1, 3))

	cluster.Edit(t, other, func() { delete(other.Labels, "test") })
	cluster.Await(t, scan, harness.Completed(1, 1))
	expectScannedImages(t, scan, resolvedFromPod, "reg.test/listed:1")
}

func TestAllNamespacesLeavesOutTheScanJobs(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t) // The scan would see the pods of other tests.
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/here:1")
	cluster.runImages(t, cluster.Namespace(t), "reg.test/there:1")
	cluster.Node.Hold(namespace)
	scan.Spec.Target = kusari.Target{AllNamespaces: true, Kinds: []string{"Pod", "Job"}}
	cluster.Add(t, scan)
	cluster.AwaitJobs(t, scan, 2)

	// Once the watcher has seen this later pod, it has also seen the first Jobs' pods.
	cluster.runImages(t, namespace, "reg.test/last:1")
	cluster.AwaitImageScan(t, scan, "reg.test/last:1", stocktake.PhaseScanning)
	if imageScans := cluster.ImageScans(t, scan); len(imageScans) != 3 {
		t.Errorf("want 3 ImageScans, got %+v", imageScans)
	}
}
