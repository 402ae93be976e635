package query

import (
	"cmp"
	"slices"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// imagesAndGaps returns the distinct images that a namespace's workloads use, sorted by name, and the gaps that any
// search of them has, whatever it looks for. "" means all namespaces.
func (v *View) imagesAndGaps(namespace string) ([]*usedImage, catalogapi.Gaps) {
	if namespace == "" {
		return v.used, v.gaps
	}
	images := slices.DeleteFunc(slices.Clone(v.used), func(image *usedImage) bool { return !image.UsedIn(namespace) })
	return images, v.gapsOf(images, namespace)
}

func (v *View) gapsOf(images []*usedImage, namespace string) catalogapi.Gaps {
	gaps := catalogapi.Gaps{
		Namespace:            namespace,
		UnscannedWorkloads:   workloadsIn(v.unscanned, namespace),
		UnconfirmedWorkloads: workloadsIn(v.unconfirmed, namespace),
	}

	for _, image := range images {
		if !image.isSearchable() {
			gaps.Unsearched++
			gaps.UnsearchedImages = append(gaps.UnsearchedImages, image.inNamespace(namespace))
			continue
		}
		gaps.Searched++
		addContentGaps(&gaps, image)
		addTagScan(&gaps, image, namespace)
		addMovedTags(&gaps, image, namespace)
	}
	sortImageGaps(&gaps)

	v.addScopeGaps(&gaps, namespace)
	return gaps
}

func workloadsIn(all []stocktake.WorkloadImage, namespace string) (entries []stocktake.WorkloadImage) {
	for _, entry := range all {
		if namespace == "" || entry.Namespace == namespace {
			entries = append(entries, entry)
		}
	}
	return entries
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
	for i := range image.Workloads {
		workload := &image.Workloads[i]
		if workload.ScannedByTag != nil && (namespace == "" || workload.Namespace == namespace) {
			gaps.ScannedByTag = append(gaps.ScannedByTag, catalogapi.TagScan{Image: workload.Tag, At: *workload.ScannedByTag})
			return
		}
	}
}

// addMovedTags adds the namespace's tags that no longer point to the image.
func addMovedTags(gaps *catalogapi.Gaps, image *usedImage, namespace string) {
	for _, tag := range image.movedTags {
		moved := catalogapi.MovedTag{Image: tag.image.Name(), Digest: tag.to}
		if tag.image.UsedIn(namespace) && !slices.Contains(gaps.MovedTags, moved) {
			gaps.MovedTags = append(gaps.MovedTags, moved)
		}
	}
}

func sortImageGaps(gaps *catalogapi.Gaps) {
	slices.SortFunc(gaps.ScannedByTag, func(a, b catalogapi.TagScan) int {
		return cmp.Or(a.At.Compare(b.At.Time), cmp.Compare(a.Image, b.Image))
	})

	// Several SBOMs of one image can list the same file.
	slices.SortFunc(gaps.UnreadableFiles, func(a, b catalogapi.UnreadableFile) int {
		return cmp.Or(cmp.Compare(a.Image, b.Image), cmp.Compare(a.Path, b.Path))
	})
	gaps.UnreadableFiles = slices.Compact(gaps.UnreadableFiles)
}
