package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

func expectRefs(t *testing.T, scan *kusari.NamespaceScan, want ...string) {
	t.Helper()
	var got []string
	for _, image := range scan.Status.ScannedImages {
		got = append(got, image.ImageRef+image.ResolvedFrom)
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEachKindsTemplateIsRead(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	testenv.Must(cluster.ControlPlane.Run("kubectl", "apply", "--filename", "testdata/pipeline-crd.yaml"))(t)
	testenv.Check(t, cluster.ControlPlane.AwaitCRDs())
	testenv.Must(cluster.ControlPlane.Run("kubectl", "apply", "--namespace", namespace, "--filename", "testdata/workloads.yaml"))(t)
	run(t, namespace, "reg.test/pod:1")
	scan.Spec.Target.Kinds = []string{"Deployments", "statefulset", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pipeline"}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 8))
	var want []string
	for _, name := range []string{"deployment", "init", "statefulset", "daemonset", "replicaset", "job", "cronjob", "pipeline"} {
		want = append(want, "reg.test/"+name+":1"+stocktake.ResolvedFromTag)
	}
	expectRefs(t, scan, want...)
	spec := cluster.AwaitImageScan(t, scan, "reg.test/pipeline:1", stocktake.PhaseScanned).Spec
	if got := fmt.Sprint(spec.Workloads, spec.Pull.Secrets, " ", spec.Platform); got != fmt.Sprintf("[{%[1]s Pipeline build [c] <nil>}] [%[1]s/login] linux/arm64", namespace) {
		t.Errorf("got %s", got)
	}

	cluster.Edit(t, scan, func() { scan.Spec.Target.LabelSelector = "app=deployment" })
	cluster.Await(t, scan, harness.Completed(1, 2))
	cluster.Edit(t, scan, func() { scan.Spec.Target.Kinds = []string{"Rollout"} })
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonInvalidSpec, Message: `"Rollout": that kind is not known; add it to the chart's workloadMappings`})
}

func TestATemplateAndItsPodShareAJobAndAPlaceholderGetsNone(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	testenv.Must(cluster.ControlPlane.Run("kubectl", "create", "deployment", "web", "--namespace", namespace, "--image", "reg.test/app:1,auto"))(t)
	run(t, namespace, "reg.test/app:1", "reg.test/sidecar:1")
	scan.Spec.Target.Kinds = []string{"Pod", "Deployment"}
	cluster.Add(t, scan)
	for run := range int64(2) {
		cluster.Await(t, scan, harness.Completed(run+1, 2))
		cluster.ExpectCreated(t, scan, 2*int(run+1))
		expectRefs(t, scan, "reg.test/app:1", "reg.test/sidecar:1")
		cluster.Rescan(t, scan)
	}
}

func TestOneIndexOnNodesOfTwoArchitecturesIsScannedForEach(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	for _, arch := range []string{"amd64", "arm64"} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: namespace + "-" + arch, Labels: map[string]string{corev1.LabelArchStable: arch}}}
		cluster.Add(t, node)
		pod := harness.NewPod(namespace, "reg.test/app:1")
		pod.Spec.NodeName = node.Name
		start(t, pod)
	}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 2))
	if listed := scan.Status.ScannedImages; len(listed) != 2 || listed[0].Platform != "linux/amd64" || listed[1].Platform != "linux/arm64" {
		t.Errorf("got %+v", listed)
	}
}

func TestADigestAdoptsTheScanOfItsTag(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	release, slow := cluster.Node.Hold(namespace), harness.NewPod(namespace, "reg.test/app:1")
	cluster.Add(t, slow, scan)
	cluster.AwaitJobs(t, scan, 1)
	testenv.Check(t, standin.Run(t.Context(), cluster, slow))
	cluster.AwaitImageScan(t, scan, "reg.test/app:1", stocktake.PhasePending)
	release()
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.ExpectCreated(t, scan, 1)
	expectRefs(t, scan, "reg.test/app:1")
}

func TestNamespacesAreFollowedByLabel(t *testing.T) {
	t.Parallel()
	listed, scan := newScan(t)
	other := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cluster.Namespace(t)}}
	run(t, listed, "reg.test/listed:1", "registry.k8s.io/sig/pause:3")
	run(t, other.Name, "reg.test/labelled:1")
	scan.Spec.Target.NamespaceSelector, scan.Spec.Target.ExcludeImages = "test="+listed, []string{"registry.k8s.io/*"}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))

	cluster.Edit(t, other, func() { other.Labels["test"] = listed })
	cluster.Await(t, scan, harness.Completed(1, 2))
	run(t, other.Name, "reg.test/later:1")
	cluster.Await(t, scan, harness.Completed(1, 3))
	cluster.Edit(t, other, func() { delete(other.Labels, "test") })
	cluster.Await(t, scan, harness.Completed(1, 1))
	expectRefs(t, scan, "reg.test/listed:1")
}

// It has the cluster to itself, since it sees every pod.
func TestAllNamespacesLeavesOutOurOwnJobs(t *testing.T) {
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/here:1")
	run(t, cluster.Namespace(t), "reg.test/there:1")
	cluster.Node.Hold(namespace)
	scan.Spec.Target = kusari.Target{AllNamespaces: true, Kinds: []string{"Pod", "Job"}}
	cluster.Add(t, scan)
	cluster.AwaitJobs(t, scan, 2)
	run(t, namespace, "reg.test/last:1")
	cluster.AwaitImageScan(t, scan, "reg.test/last:1", stocktake.PhaseScanning)
	if records := cluster.ImageScans(t, scan); len(records) != 3 {
		t.Errorf("got %+v", records)
	}
}

func TestAPodThatHasGoneIsStillScannedWithItsSecret(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	logins := noteLogins(t, namespace)
	cluster.Add(t, harness.NewPullSecret(namespace, "login", "reg.test", "password"), scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonNoImagesInScope})
	brief := harness.NewPod(namespace, "reg.test/brief:1")
	brief.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "login"}}
	cluster.Remove(t, start(t, brief))
	if record := cluster.AwaitImageScan(t, scan, "reg.test/brief:1", stocktake.PhaseScanned); logins("reg.test/brief:1") != "password" {
		t.Errorf("the Job had the logins %q for %+v", logins("reg.test/brief:1"), record.Spec)
	}
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonNoImagesInScope})
}
