package integration

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const ownedWorkloads = `
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "reg.test/idle:1"}]}}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: {owner: storage}}
    spec: {containers: [{name: c, image: "reg.test/app:1"}]}
`

func TestAnOwnerFollowsLabelsAndAnnotationsWithoutAScan(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	scan.Spec.Target.Kinds = []string{"Pod"}
	cluster.AddYAML(t, namespace, ownedWorkloads)
	for _, controller := range []metav1.OwnerReference{
		{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "db", UID: "db", Controller: new(true)},
		{APIVersion: "example.com/v1", Kind: "Unwatched", Name: "custom", UID: "custom", Controller: new(true)},
	} {
		pod := harness.NewPod(namespace, "reg.test/app:1")
		pod.Name, pod.OwnerReferences = controller.Name, []metav1.OwnerReference{controller}
		cluster.runPod(t, pod)
	}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.awaitOwners(t, scan, map[string]string{"db": "storage", "custom": "", "nightly": ""})

	cluster.kubectl(t, "annotate namespace "+namespace+" team=shop@example.com")
	cluster.awaitOwners(t, scan,
		map[string]string{"db": "storage", "custom": "shop@example.com", "nightly": "shop@example.com"})

	cluster.kubectl(t, "label statefulset/db cronjob/nightly pod/custom team=billing --namespace "+namespace)
	cluster.awaitOwners(t, scan, map[string]string{"db": "billing", "custom": "billing", "nightly": "billing"})

	cluster.kubectl(t, "annotate statefulset/db owner=alice --namespace "+namespace)
	cluster.awaitOwners(t, scan, map[string]string{"db": "alice", "custom": "billing", "nightly": "billing"})
	cluster.ExpectCreated(t, scan, 1)
}

// expectNamespaceGivesOwner labels a namespace in which a scan has found one pod.
func (c testCluster) expectNamespaceGivesOwner(t *testing.T, scan *kusari.NamespaceScan, pod client.Object) {
	t.Helper()
	c.kubectl(t, "label namespace "+pod.GetNamespace()+" team=shop")
	c.awaitOwners(t, scan, map[string]string{pod.GetName(): "shop"})
}

// awaitOwners waits until the scan's ImageScans and WorkloadSlices give these owners, by the workload's name.
func (c testCluster) awaitOwners(t *testing.T, scan *kusari.NamespaceScan, want map[string]string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		got := map[string]string{}
		for _, imageScan := range c.ImageScans(t, scan) {
			for _, workload := range imageScan.Spec.Workloads {
				got[workload.Name] = workload.Owner
			}
		}
		var list stocktake.WorkloadSliceList
		testenv.Check(t, c.List(t.Context(), &list, client.MatchingLabels{stocktake.ScanUIDLabel: string(scan.UID)}))
		for _, slice := range list.Items {
			for _, idle := range slice.Spec.Idle {
				got[idle.Name] = idle.Owner
			}
		}

		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("owners (-want +got):\n%s", diff)
		}
		return nil
	})
}
