package inventory

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// WorkloadOf returns an entry for image.Workloads. tag is the ref that links the workload to the image, or "" if the
// workload is known to use the image's digest.
func WorkloadOf(image *catalogapi.Image, workload stocktake.Workload, tag string) catalogapi.Workload {
	if tag != "" && image.SBOM != nil {
		return catalogapi.Workload{Workload: workload, Tag: tag, ScannedByTag: &image.SBOM.CompletedAt}
	}
	return catalogapi.Workload{Workload: workload}
}

// MergeWorkloads sorts the workloads in place, and merges the entries that describe the same workload.
func MergeWorkloads(workloads []catalogapi.Workload) []catalogapi.Workload {
	slices.SortStableFunc(workloads, compareWorkloads)

	merged := workloads[:0]
	for _, workload := range workloads {
		last := len(merged) - 1
		if last >= 0 && compareWorkloads(merged[last], workload) == 0 {
			mergeWorkload(&merged[last], &workload)
			continue
		}
		merged = append(merged, workload)
	}
	return merged
}

func mergeWorkload(into, other *catalogapi.Workload) {
	containers := slices.Concat(into.Containers, other.Containers)
	slices.Sort(containers)
	into.Containers = slices.Compact(containers)
	into.Owner = cmp.Or(into.Owner, other.Owner)
	into.Refs = mergeRefs(into.Refs, other.Refs)

	// "Running" takes precedence over "not running", which takes precedence over "unknown".
	if other.Running != nil && !ptr.Deref(into.Running, false) {
		into.Running = other.Running
	}

	// A confirmed digest takes precedence over a tag, and a later scan of a tag over an earlier one.
	if into.ScannedByTag == nil {
		return
	}
	if other.ScannedByTag == nil || !other.ScannedByTag.Before(into.ScannedByTag) {
		into.Tag = other.Tag
		into.ScannedByTag = other.ScannedByTag
	}
}

// mergeRefs returns none if either has none, which means that the workload may use any of its image's refs.
func mergeRefs(a, b []string) []string {
	if len(a) == 0 || len(b) == 0 {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// WorkloadNamed returns a function that recognises the workloads that a user means by KIND/NAME, as in deploy/shop.
func WorkloadNamed(text string) func(*stocktake.Workload) bool {
	kindText, name, _ := strings.Cut(text, "/")
	kind, _ := podspec.SplitKind(kindText)
	return func(w *stocktake.Workload) bool {
		if w.Name != name {
			return false
		}
		plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: w.Kind})
		return podspec.IsNameOf(kind, plural.Resource)
	}
}

func compareWorkloads(a, b catalogapi.Workload) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}
