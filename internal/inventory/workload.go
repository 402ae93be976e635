package inventory

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func compareWorkloads(a, b catalogapi.Workload) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// MergeWorkloads sorts the list in place, and joins the entries of one workload.
func MergeWorkloads(workloads []catalogapi.Workload) []catalogapi.Workload {
	slices.SortStableFunc(workloads, compareWorkloads)
	merged := workloads[:0]
	for _, w := range workloads {
		if last := len(merged) - 1; last >= 0 && compareWorkloads(merged[last], w) == 0 {
			other := merged[last]
			w.Containers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.Containers, other.Containers))))
			if w.Running == nil || other.Running != nil && *other.Running {
				w.Running = other.Running
			}
			if other.ScannedByTag == nil || other.ScannedByTag.Compare(cmp.Or(w.ScannedByTag, other.ScannedByTag).Time) > 0 {
				w.Tag, w.ScannedByTag = other.Tag, other.ScannedByTag
			}
			merged = merged[:last]
		}
		merged = append(merged, w)
	}
	return merged
}
