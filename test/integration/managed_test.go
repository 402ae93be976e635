package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/harness/has"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// defaultScanToPVC gives the default scan an output, so that it needs no catalog.
const defaultScanToPVC = "defaultScan.spec.output.type=pvc,defaultScan.spec.output.pvc.claimName=sboms"

const podlessWorkloads = `
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "@daily"
  jobTemplate:
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: reg.test/nightly:1}]}}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: spare}
spec:
  replicas: 0
  selector: {matchLabels: {app: spare}}
  template:
    metadata: {labels: {app: spare}}
    spec: {containers: [{name: spare, image: reg.test/spare:1}, {name: shared, image: reg.test/app:1}]}
`

func defaultScan() *kusari.NamespaceScan {
	return &kusari.NamespaceScan{
		ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "stocktake-default"},
	}
}

// awaitReplacement waits until another object has the name of this one, and reads it.
func (c testCluster) awaitReplacement(t *testing.T, object client.Object) {
	t.Helper()
	old := object.GetUID()
	testenv.Eventually(t, func() error {
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		if object.GetUID() == old {
			return fmt.Errorf("%s has not been replaced", object.GetName())
		}
		return nil
	})
}

func TestTheWatcherMaintainsTheDefaultScan(t *testing.T) {
	t.Parallel()
	// No pod of the chart runs in a rig, so its own images are left out.
	cluster := installedCluster(t, "--set", "defaultScan.enabled=true,defaultScan.excludeImages={stocktake-*}",
		"--set", defaultScanToPVC)
	namespace := cluster.Namespace(t)
	scan := defaultScan()
	cluster.runImages(t, namespace, "reg.test/app:1")
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.AddYAML(t, namespace, podlessWorkloads)
	cluster.Await(t, scan, harness.Completed(1, 3))
	cluster.ExpectCreated(t, scan, 3)
	expectEqual(t, "the owner", "stocktake-watcher", scan.OwnerReferences[0].Name)

	// What belongs to users causes no write, and an edit of the rest is undone.
	cluster.Rescan(t, scan)
	cluster.Await(t, scan, harness.Completed(2, 3))
	cluster.Edit(t, scan, func() { scan.Spec.Suspend = true })
	cluster.Edit(t, scan, func() { scan.Spec.Target.Kinds = []string{"Pod"} })
	live := harness.Named(kusari.GroupVersion.String(), kusari.NamespaceScanKind, scan.Namespace, scan.Name)
	cluster.AwaitField(t, live, "spec.target.kinds", "[*]")
	expectEqual(t, "suspend", "true", harness.Field(live, "spec.suspend"))
	expectEqual(t, "the rescan annotation", scan.Annotations, live.GetAnnotations())
	writes := testenv.Must(cluster.ControlPlane.Writes())(t)
	applies := slices.DeleteFunc(writes, func(write string) bool { return write != "patch namespacescans" })
	expectEqual(t, "the watcher's writes", 2, len(applies))

	testenv.Check(t, cluster.Upgrade("--set", "defaultScan.namespaces={"+namespace+"}"))
	cluster.AwaitField(t, live, "spec.target.namespaces", "["+namespace+"]")
	expectEqual(t, "allNamespaces", "<nil>", harness.Field(live, "spec.target.allNamespaces"))

	cluster.Remove(t, live)
	cluster.awaitReplacement(t, live)

	testenv.Check(t, cluster.Upgrade("--set", "defaultScan.enabled=false"))
	cluster.AwaitGone(t, live)
	cluster.expectUsersScanIsLeftAlone(t, namespace)
}

func (c testCluster) expectUsersScanIsLeftAlone(t *testing.T, namespace string) {
	t.Helper()
	own := harness.NewScan(namespace)
	own.ObjectMeta = defaultScan().ObjectMeta
	c.Add(t, own)
	const leftAlone = "Leaving alone a user's scan"
	for _, enabled := range []bool{false, true} {
		seen := 0
		if enabled {
			seen = strings.Count(c.Services["watcher"].Log(), leftAlone)
			testenv.Check(t, c.Upgrade("--set", "defaultScan.enabled=true"))
		}
		testenv.Eventually(t, func() error {
			if strings.Count(c.Services["watcher"].Log(), leftAlone) == seen {
				return fmt.Errorf("the watcher has not seen the scan with defaultScan.enabled=%t", enabled)
			}
			return nil
		})
	}
	c.Await(t, own, harness.Completed(1, 1))
	expectEqual(t, "the generation of the user's scan", 1, own.Generation)
	c.plugin().AwaitDoctor(t, "-A", harness.ExitNo, has.Check(harness.DoctorWarning, "default scan"))
}

func (c testCluster) plugin() harness.Plugin {
	return harness.Plugin{rig.Binaries + "/kubectl-sbom", "--kubeconfig", c.ControlPlane.Kubeconfig}
}

// A rig has no StorageClass, and no controller that removes a PVC's finalizer.
func TestTheAdviceAboutPVCsWorksAndALostOneIsReplaced(t *testing.T) {
	t.Parallel()
	cluster := installedCluster(t, "--set", "nats.persistence.enabled=false")
	err := cluster.Upgrade("--set", "nats.persistence.enabled=true")
	cluster.kubectl(t, commandIn(t, fmt.Sprint(err), "kubectl"))
	testenv.Check(t, cluster.Upgrade("--set", "nats.persistence.enabled=true"))

	pvc := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: "stocktake-catalog"},
	}
	cluster.Edit(t, pvc, func() { pvc.Finalizers = nil })
	cluster.Remove(t, pvc)
	cluster.awaitReplacement(t, pvc)

	// The Deployment controller would create this pod.
	pod := harness.NewPod(pvc.Namespace)
	var catalog appsv1.Deployment
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(pvc), &catalog))
	pod.Labels, pod.Spec = catalog.Spec.Template.Labels, catalog.Spec.Template.Spec
	cluster.Add(t, pod)
	cluster.plugin().Await(t, "doctor", harness.ExitNo, "no default StorageClass", "catalog.persistence.storageClass=")

	// Helm accepts the new PVC as its own, and the steps in the notes give it a class.
	steps := string(testenv.Must(cluster.ControlPlane.Run("helm", "get", "notes", "stocktake", "-n", pvc.Namespace))(t))
	cluster.kubectl(t, commandIn(t, steps, "kubectl"))
	replacer := strings.NewReplacer("CHART", harness.Chart(), "CLASS", "fast")
	upgrade := strings.Fields(replacer.Replace(commandIn(t, steps, "helm")))
	testenv.Must(cluster.ControlPlane.Run("helm", upgrade...))(t)
	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(pvc), pvc))
	expectEqual(t, "the class", new("fast"), pvc.Spec.StorageClassName)
}

// commandIn returns the arguments of the first indented command of a program in a text.
func commandIn(t *testing.T, text, program string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^ +` + program + ` (.*)$`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %s command is in: %s", program, text)
	}
	return match[1]
}
