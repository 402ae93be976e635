package integration

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestChangingTheShardsMidRunLosesNothing(t *testing.T) {
	t.Parallel()
	const images = 2
	cluster := installedCluster(t)
	namespace := cluster.Namespace(t)
	cluster.runImages(t, namespace, distinctImages(images)...)
	release := cluster.Node.Hold(namespace)
	scans, scansPerShard := cluster.addScansForTwoShards(t, namespace)

	// reshard changes the number of shards during a run, and then starts the next run with its Jobs held.
	reshard := func(run int64, shards int) {
		cluster.Await(t, scans[0], harness.State{Reason: kusari.ReasonScanning, Run: run})
		testenv.Check(t, cluster.Upgrade("--set", fmt.Sprintf("scheduler.shards=%d,aggregator.shards=%[1]d", shards)))
		release()
		for _, scan := range scans {
			cluster.Await(t, scan, harness.Completed(run, images))
			cluster.ExpectCreated(t, scan, images*int(run))
		}

		release = cluster.Node.Hold(namespace)
		for _, scan := range scans {
			cluster.Rescan(t, scan)
		}
	}

	reshard(1, 2)
	for shard, name := range []string{"aggregator", "aggregator-1"} {
		got := cluster.Services[name].Metric("stocktake_images_scanned_total")
		expectEqual(t, "images scanned by "+name, float64(images*scansPerShard[shard]), got)
	}
	reshard(2, 1)
}

// addScansForTwoShards creates scans until each of two shards would own at least two. The API server chooses the
// UID, which decides the shard.
func (c testCluster) addScansForTwoShards(t *testing.T, namespace string) ([]*kusari.NamespaceScan, map[int]int) {
	t.Helper()
	var scans []*kusari.NamespaceScan
	scansPerShard := map[int]int{}
	secondShard := statemsg.Shard{Index: 1, Count: 2}
	for scansPerShard[0] < 2 || scansPerShard[1] < 2 {
		scan := harness.NewScan(namespace)
		scan.Name = fmt.Sprint("scan-", len(scans))
		c.Add(t, scan)
		scans = append(scans, scan)
		if secondShard.Contains(string(scan.UID)) {
			scansPerShard[1]++
		} else {
			scansPerShard[0]++
		}
	}
	return scans, scansPerShard
}

func TestAnUpgradeAddsTheFieldsOfANewerCRD(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	release := cluster.Node.Hold(namespace)
	cluster.Add(t, scan)
	cluster.AwaitJobs(t, scan, 1)

	// Make the CRD look as if an older chart, without spec.suspend, had installed it.
	crd := harness.Named("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "namespacescans.kusari.dev")
	const suspend = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/suspend"
	removeField := client.RawPatch(types.JSONPatchType, []byte(`[{"op": "remove", "path": "`+suspend+`"}]`))
	testenv.Check(t, cluster.Patch(t.Context(), crd, removeField, client.FieldOwner("helm")))

	testenv.Check(t, cluster.Upgrade(forceConflictsFlags(t)...))
	release()
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.ExpectCreated(t, scan, 1)

	testenv.Check(t, cluster.Get(t.Context(), client.ObjectKeyFromObject(crd), crd))
	version := firstItem(t, crd, "spec", "versions")
	got := harness.Field(version, "schema.openAPIV3Schema.properties.spec.properties.suspend.type")
	expectEqual(t, "the type of spec.suspend", "boolean", got)
}

// firstItem returns the first object in the list at a path.
func firstItem(t *testing.T, object *unstructured.Unstructured, path ...string) *unstructured.Unstructured {
	t.Helper()
	items, _, err := unstructured.NestedSlice(object.Object, path...)
	if err != nil || len(items) == 0 {
		t.Fatalf("%s has no items at %v: %v", object.GetName(), path, err)
	}
	return &unstructured.Unstructured{Object: items[0].(map[string]any)}
}
