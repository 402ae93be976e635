package e2e

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

func TestASharedBaseIsFetchedOnceAndAScheduledRescanPullsNothing(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	shared := ociimage.File{Name: "data", Mode: 0o644, Data: make([]byte, 20<<20)}
	testenv.Must(rand.Read(shared.Data))(t)
	base := testenv.Must(testenv.Must(ociimage.New("amd64", v1.Config{}, []ociimage.File{shared}))(t).Layers())(t)[0]

	var refs []string
	for _, name := range []string{"first", "second"} {
		refs = append(refs, fmt.Sprintf("%s/%s/%s:1", registryHost, namespace, name))
		image := testenv.Must(mutate.AppendLayers(sleeperImage(t, namespace+"-"+name), base))(t)
		registry.Push(t, refs[len(refs)-1], registry.Index(t, image))
	}
	runImages(t, namespace, refs...)

	traffic := harness.WatchRegistry(t, "^"+namespace+"/")
	scan := harness.NewScan(namespace)
	scan.Spec.Schedule = kusari.Schedule{Interval: "1m"}
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 2))
	expectSBOMsOnPVC(t, scan, packageOf)
	first := traffic()
	expectEqual(t, "downloads of the base", 1, first.BlobGETs[testenv.Must(base.Digest())(t).String()])
	expectEqual(t, "pulls of two indexes and their manifests", 4, first.ManifestGETs)

	traffic = harness.WatchRegistry(t, "^"+namespace+"/")
	time.Sleep(time.Until(scan.Status.NextScheduledScanAt.Time))
	cluster.Await(t, scan, harness.Completed(2, 2))
	expectSBOMsOnPVC(t, scan, packageOf)
	if second := traffic(); second.Requests == 0 || second.ManifestGETs > 0 || len(second.BlobGETs) > 0 {
		t.Errorf("the rescan made %+v, want only HEAD requests", second)
	}
}
