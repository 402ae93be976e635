package query

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// imagesAndGaps returns the distinct images that a namespace's workloads use, and the gaps that any search of them
// has, whatever it looks for. "" means all namespaces.
func (v *View) imagesAndGaps(namespace string) ([]*usedImage, catalogapi.Gaps) {
	images, unscanned := v.usedImages()
	if namespace != "" {
		images = slices.DeleteFunc(images, func(image *usedImage) bool { return !image.UsedIn(namespace) })
		unscanned = slices.DeleteFunc(unscanned, func(w stocktake.WorkloadImage) bool { return w.Namespace != namespace })
	}

	gaps := catalogapi.Gaps{Namespace: namespace, UnscannedWorkloads: unscanned}
	for _, image := range images {
		if !image.isSearchable() {
			gaps.Unsearched++
			gaps.UnsearchedImages = append(gaps.UnsearchedImages, image.inNamespace(namespace))
			continue
		}
		gaps.Searched++
		addContentGaps(&gaps, image)
		addTagScan(&gaps, image, namespace)
	}
	sortImageGaps(&gaps)

	v.addScopeGaps(&gaps, namespace)
	return images, gaps
}

// addContentGaps adds the files that the scanner could not read, and the image itself if it has no packages.
func addContentGaps(gaps *catalogapi.Gaps, image *usedImage) {
	hasPackages := false
	for _, document := range image.documents {
		hasPackages = hasPackages || len(document.Packages) > 0
		for _, file := range document.Unreadable {
			unreadable := catalogapi.UnreadableFile{Image: image.Name(), Unreadable: file}
			gaps.UnreadableFiles = append(gaps.UnreadableFiles, unreadable)
		}
	}
	if !hasPackages {
		gaps.EmptyImages = append(gaps.EmptyImages, image.Name())
	}
}

// addTagScan adds the image if only a tag links one of the namespace's workloads to it.
func addTagScan(gaps *catalogapi.Gaps, image *usedImage, namespace string) {
	isLinkedByTag := func(w catalogapi.Workload) bool { return w.ScannedByTag != nil }
	if !slices.ContainsFunc(image.Workloads, isLinkedByTag) {
		return // this avoids the copy in inNamespace for most images
	}

	// Check again after merging, because another scan may have confirmed the digest for the same workload.
	workloads := image.inNamespace(namespace).Workloads
	if i := slices.IndexFunc(workloads, isLinkedByTag); i >= 0 {
		tagScan := catalogapi.TagScan{Image: workloads[i].Tag, At: *workloads[i].ScannedByTag}
		gaps.ScannedByTag = append(gaps.ScannedByTag, tagScan)
	}
}

func sortImageGaps(gaps *catalogapi.Gaps) {
	slices.SortFunc(gaps.UnsearchedImages, inventory.CompareImages)
	slices.Sort(gaps.EmptyImages)
	slices.SortFunc(gaps.ScannedByTag, func(a, b catalogapi.TagScan) int {
		return cmp.Or(a.At.Compare(b.At.Time), cmp.Compare(a.Image, b.Image))
	})

	// Several SBOMs of one image can list the same file.
	slices.SortFunc(gaps.UnreadableFiles, func(a, b catalogapi.UnreadableFile) int {
		return cmp.Or(cmp.Compare(a.Image, b.Image), cmp.Compare(a.Path, b.Path))
	})
	gaps.UnreadableFiles = slices.Compact(gaps.UnreadableFiles)
}
