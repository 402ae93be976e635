package imagescan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// PlanSlices compares the watcher's slices, keyed by ID, with the stored WorkloadSlices. In toWrite, a slice
// that already exists has its resource version, and a new one has none.
func PlanSlices(
	scan *kusari.NamespaceScan, desired map[string]*statemsg.WorkloadSlice, stored []stocktake.WorkloadSlice,
) (toWrite, toDelete []*stocktake.WorkloadSlice) {
	unmatched := map[string]*stocktake.WorkloadSlice{}
	for i := range stored {
		unmatched[stored[i].Name] = &stored[i]
	}

	for id, slice := range desired {
		name := names.WorkloadSlice(scan.Name, string(scan.UID), id)
		existing := unmatched[name]
		delete(unmatched, name)
		if existing != nil && existing.Spec.Checksum == slice.Checksum {
			continue
		}

		object := stocktake.WorkloadSlice{Spec: stocktake.WorkloadSliceSpec{
			ScanName: scan.Name,
			Checksum: slice.Checksum,
			Idle:     slice.Idle,
			Overflow: slice.Overflow,
		}}
		if existing != nil {
			object.ObjectMeta = existing.ObjectMeta
		} else {
			object.ObjectMeta = ownedObjectMeta(scan, name)
		}
		toWrite = append(toWrite, object.DeepCopy())
	}
	return toWrite, slices.Collect(maps.Values(unmatched))
}

// neededByIdleWorkloads returns the keys of the out-of-scope ImageScans whose images an idle workload last ran.
// They must not expire, so that the image of a monthly CronJob can be searched all month.
func neededByIdleWorkloads(
	workloadSlices map[string]*statemsg.WorkloadSlice, imageScans progress.ImageScans,
) sets.Set[string] {
	var refs []string
	for _, slice := range workloadSlices {
		for _, idle := range slice.Idle {
			refs = append(refs, idle.Image)
		}
	}
	outOfScope := slices.DeleteFunc(slices.Collect(maps.Values(imageScans)), inScope)
	index := progress.NewTemplateIndex(refs, slices.Values(outOfScope))

	keys := sets.New[string]()
	for _, ref := range refs {
		matches, _ := index.Lookup(ref)
		for _, imageScan := range matches {
			keys.Insert(imageScan.Spec.Key)
		}
	}
	return keys
}
