package clusterstate

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// oneInformer returns the same informer for every kind.
type oneInformer struct {
	cache.Informers
	informer toolscache.SharedIndexInformer
}

func (o oneInformer) GetInformer(context.Context, client.Object, ...cache.InformerGetOption) (cache.Informer, error) {
	return o.informer, nil
}

// The informer does not run, so it calls no event handler.
func TestTheGenerationChangesTogetherWithTheCache(t *testing.T) {
	object := &stocktake.ImageScan{ObjectMeta: metav1.ObjectMeta{Name: "app"}}
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{}, object, 0, toolscache.Indexers{})
	reader := New(nil, nil)
	testenv.Check(t, reader.countChanges(t.Context(), oneInformer{informer: informer}, object))

	store := informer.GetStore()
	relist := func(object any) error { return store.Replace([]any{object}, "2") }
	for i, change := range []func(any) error{store.Add, store.Update, relist, store.Delete} {
		before := reader.Generation()
		testenv.Check(t, change(object))
		if reader.Generation() == before {
			t.Errorf("change %d left the generation at %d", i, before)
		}
	}
}

func TestAnObjectInAnotherNamespaceDoesNotBelongToAScan(t *testing.T) {
	labelled := func(namespace string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace, Labels: map[string]string{stocktake.ScanUIDLabel: "uid"}}
	}
	scan := groupByScan(
		[]kusari.NamespaceScan{{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", UID: "uid"}}},
		[]stocktake.WorkloadSlice{{ObjectMeta: labelled("prod")}, {ObjectMeta: labelled("dev")}},
		[]stocktake.ImageScan{{ObjectMeta: labelled("prod")}, {ObjectMeta: labelled("dev")}},
	)[0]
	if len(scan.WorkloadSlices) != 1 || len(scan.ImageScans) != 1 {
		t.Errorf("got %d WorkloadSlices and %d ImageScans, want one of each", len(scan.WorkloadSlices), len(scan.ImageScans))
	}
}
