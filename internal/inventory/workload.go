package inventory

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Workload uses an image.
type Workload struct {
	stocktake.Workload
	// Tag is set if only that ref ties the image to this workload, and ScannedByTag is then when it was scanned.
	Tag          string       `json:"tag,omitempty"`
	ScannedByTag *metav1.Time `json:"scannedByTag,omitempty"`
}

// String is Kind/name.
func (w Workload) String() string { return w.Kind + "/" + w.Name }

func compareWorkloads(a, b Workload) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// MergeWorkloads sorts the list in place, and joins the entries of one workload.
func MergeWorkloads(workloads []Workload) []Workload {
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
