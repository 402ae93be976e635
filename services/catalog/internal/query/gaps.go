package query

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// survey returns the distinct images that a namespace's workloads use, or with "" any's, and the gaps in that.
func (v *View) survey(namespace string) (images []*used, gaps catalogapi.Gaps) {
	images, unscanned := v.usedImages()
	images = slices.DeleteFunc(images, func(image *used) bool { return !image.UsedIn(namespace) })
	gaps.UnscannedWorkloads = slices.DeleteFunc(unscanned, func(w stocktake.WorkloadImage) bool { return namespace != "" && w.Namespace != namespace })
	for _, image := range images {
		if len(image.documents) == 0 {
			gaps.UnsearchedImages = append(gaps.UnsearchedImages, image.in(namespace))
		} else {
			addContentGaps(&gaps, image, namespace)
		}
	}
	slices.SortFunc(gaps.UnsearchedImages, inventory.CompareImages)
	slices.SortFunc(gaps.ScannedByTag, func(a, b catalogapi.TagScan) int {
		return cmp.Or(a.At.Compare(b.At.Time), cmp.Compare(a.Image, b.Image))
	})
	slices.SortFunc(gaps.UnreadableFiles, func(a, b catalogapi.UnreadableFile) int {
		return cmp.Or(cmp.Compare(a.Image, b.Image), cmp.Compare(a.Path, b.Path))
	})
	slices.Sort(gaps.EmptyImages)
	gaps.UnreadableFiles = slices.Compact(gaps.UnreadableFiles)
	gaps.Unsearched = len(gaps.UnsearchedImages)
	gaps.Searched = len(images) - gaps.Unsearched
	v.addScopeGaps(&gaps, namespace)
	return images, gaps
}

func addContentGaps(gaps *catalogapi.Gaps, image *used, namespace string) {
	empty := true
	for _, document := range image.documents {
		empty = empty && len(document.Packages) == 0
		for _, file := range document.Unreadable {
			gaps.UnreadableFiles = append(gaps.UnreadableFiles, catalogapi.UnreadableFile{Image: image.Name(), Unreadable: file})
		}
	}
	if empty {
		gaps.EmptyImages = append(gaps.EmptyImages, image.Name())
	}
	byTag := func(w catalogapi.Workload) bool { return w.ScannedByTag != nil }
	if slices.ContainsFunc(image.Workloads, byTag) {
		// A pod of the same workload may have confirmed the digest.
		workloads := image.in(namespace).Workloads
		if i := slices.IndexFunc(workloads, byTag); i >= 0 {
			gaps.ScannedByTag = append(gaps.ScannedByTag, catalogapi.TagScan{Image: workloads[i].Tag, At: *workloads[i].ScannedByTag})
		}
	}
}
