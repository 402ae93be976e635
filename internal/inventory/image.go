package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// ImagesOf returns an Image for each ImageScan, in the same order. It adds the workloads that did not fit into an
// ImageScan from workloadSlices. The Images share memory with the arguments.
func ImagesOf(imageScans []stocktake.ImageScan, workloadSlices []stocktake.WorkloadSlice) []catalogapi.Image {
	type overflowKey struct{ scanUID, imageKey string }
	overflow := map[overflowKey][]stocktake.Workload{}
	for i := range workloadSlices {
		slice := &workloadSlices[i]
		for _, entry := range slice.Spec.Overflow {
			key := overflowKey{scanUID: slice.Labels[stocktake.ScanUIDLabel], imageKey: entry.Image}
			overflow[key] = append(overflow[key], entry.Workload)
		}
	}

	images := make([]catalogapi.Image, len(imageScans))
	for i := range imageScans {
		imageScan := &imageScans[i]
		key := overflowKey{scanUID: imageScan.Labels[stocktake.ScanUIDLabel], imageKey: imageScan.Spec.Key}
		images[i] = ImageOf(imageScan, overflow[key])
	}
	return images
}

// ImageOf returns the Image of one ImageScan. overflow lists the workloads that did not fit into it.
func ImageOf(imageScan *stocktake.ImageScan, overflow []stocktake.Workload) catalogapi.Image {
	spec := &imageScan.Spec
	status := &imageScan.Status
	image := catalogapi.Image{
		ID:            imageScan.Namespace + "/" + imageScan.Name,
		Scan:          imageScan.Namespace + "/" + spec.ScanName,
		Refs:          spec.Refs,
		Digest:        spec.Digest,
		Platform:      spec.Platform,
		InScope:       spec.OutOfScopeSince == nil,
		WorkloadCount: spec.WorkloadCount,
		SBOM:          status.SBOM,
		ByTag:         spec.Digest == "",
		Reason:        string(status.Reason),
		Message:       status.Message,
	}
	if status.SBOM != nil {
		image.Digest = progress.DigestOf(statemsg.ImageFromSpec(spec), status.SBOM)
	}
	if !image.InScope {
		return image
	}

	var tag string
	if image.ByTag {
		tag = image.Name()
	}
	workloads := make([]catalogapi.Workload, 0, len(spec.Workloads)+len(overflow))
	for _, workload := range spec.Workloads {
		workloads = append(workloads, WorkloadOf(&image, workload, tag))
	}
	for _, workload := range overflow {
		workloads = append(workloads, WorkloadOf(&image, workload, tag))
	}
	image.Workloads = MergeWorkloads(workloads)
	return image
}

// CompareImages orders images by name, digest and ID.
func CompareImages(a, b catalogapi.Image) int {
	if order := strings.Compare(a.Name(), b.Name()); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Digest, b.Digest), cmp.Compare(a.ID, b.ID))
}

// Filter returns a new slice with the images for which keep returns true.
func Filter(images []catalogapi.Image, keep func(catalogapi.Image) bool) []catalogapi.Image {
	var kept []catalogapi.Image
	for _, image := range images {
		if keep(image) {
			kept = append(kept, image)
		}
	}
	return kept
}

// InScope returns the images that are in their scan's scope.
func InScope(images []catalogapi.Image) []catalogapi.Image {
	return Filter(images, func(image catalogapi.Image) bool { return image.InScope })
}

// Distinct returns one Image for each ContentKey, sorted by name, and prefers an Image that has an SBOM. It ignores
// the images that are out of scope, unless all of them are.
func Distinct(images []catalogapi.Image) []catalogapi.Image {
	if inScope := InScope(images); len(inScope) > 0 {
		images = inScope
	}

	var distinct []catalogapi.Image
	indexByKey := map[catalogapi.ContentKey]int{}
	for _, image := range images {
		key := image.ContentKey()
		i, seen := indexByKey[key]
		switch {
		case !seen:
			indexByKey[key] = len(distinct)
			distinct = append(distinct, image)
		case distinct[i].SBOM == nil:
			distinct[i] = image
		}
	}
	slices.SortFunc(distinct, CompareImages)
	return distinct
}

// CanPull reports whether one of some namespaces is known to be able to pull an ImageScan's image. It relies only on
// records of pulls that happened. spec.pull and a workload's Running prove nothing: the first may have changed since
// the SBOM was made, and the second is true if any container of the pod has started.
func CanPull(imageScan *stocktake.ImageScan, isOwn func(namespace string) bool) bool {
	if slices.ContainsFunc(imageScan.Spec.PulledIn, isOwn) {
		return true
	}
	stored := imageScan.Status.SBOM
	return stored != nil && (stored.Public || slices.ContainsFunc(stored.PulledWith, isOwn))
}
