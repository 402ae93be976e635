package record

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

// PlanSlices returns the WorkloadSlices to write and to delete. One that exists keeps its resource version.
func PlanSlices(scan *kusari.NamespaceScan, wanted map[string]*statemsg.WorkloadSlice, existing []stocktake.WorkloadSlice) (put, remove []*stocktake.WorkloadSlice) {
	unwanted := map[string]*stocktake.WorkloadSlice{}
	for i := range existing {
		unwanted[existing[i].Name] = &existing[i]
	}
	for id, slice := range wanted {
		meta := ownedBy(scan, names.WorkloadSlice(scan.Name, string(scan.UID), id))
		before := unwanted[meta.Name]
		if delete(unwanted, meta.Name); before != nil && before.Spec.Checksum == slice.Checksum {
			continue
		} else if before != nil {
			meta = before.ObjectMeta
		}
		after := stocktake.WorkloadSlice{ObjectMeta: meta, Spec: stocktake.WorkloadSliceSpec{
			ScanName: scan.Name, Checksum: slice.Checksum, Idle: slice.Idle, Overflow: slice.Overflow,
		}}
		put = append(put, after.DeepCopy())
	}
	return put, slices.Collect(maps.Values(unwanted))
}

// neededByIdleWorkloads returns the keys of the ImageScans that must not expire, so that a monthly
// CronJob can be searched all month.
func neededByIdleWorkloads(in Input) sets.Set[string] {
	var refs []string
	for _, slice := range in.View.Slices {
		for _, idle := range slice.Idle {
			refs = append(refs, idle.Image)
		}
	}
	left, keys := slices.DeleteFunc(slices.Collect(maps.Values(in.Records)), inScope), sets.New[string]()
	latest := progress.NewTemplateIndex(refs, slices.Values(left))
	for _, ref := range refs {
		records, _ := latest.Lookup(ref)
		for _, record := range records {
			keys.Insert(record.Spec.Key)
		}
	}
	return keys
}
