package query

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// usedImage is a distinct image that workloads use. It merges the ImageScans that different scans have for it.
type usedImage struct {
	catalogapi.Image
	// documents holds the image's indexed SBOMs. There can be several, because scans may use different scanners.
	documents []*index.Document
}

func (u *usedImage) isSearchable() bool { return len(u.documents) > 0 }

// usedImages returns the distinct images of all workloads, and the idle workloads whose image has no ImageScan.
func (v *View) usedImages() (images []*usedImage, unscanned []stocktake.WorkloadImage) {
	idleByImageScan, unscanned := v.linkIdleWorkloads()
	set := imageSet{view: v, byContent: make(map[catalogapi.ContentKey]*usedImage, len(v.images))}

	var unused []catalogapi.Image
	for _, image := range v.images {
		imageScan := v.imageScans[image.ID]
		v.dropSupersededWorkloads(&image, scanindex.UID(imageScan))
		addIdleWorkloads(&image, idleByImageScan[imageScan])

		if image.InScope || len(image.Workloads) > 0 {
			set.add(&image)
		} else {
			unused = append(unused, image)
		}
	}

	// A digest's packages do not depend on which scan read them, or when. So an ImageScan that has left its scope can
	// provide the SBOM for a used image that has none.
	for _, image := range unused {
		used := set.byContent[image.ContentKey()]
		if used != nil && !used.isSearchable() && image.SBOM != nil {
			image.Refs = nil // no workload uses these refs any more
			set.add(&image)
		}
	}
	return set.images, unscanned
}

// dropSupersededWorkloads removes the workloads that a blocked scan last saw in namespaces for which another scan has
// current data.
func (v *View) dropSupersededWorkloads(image *catalogapi.Image, scan types.UID) {
	isSuperseded := func(w catalogapi.Workload) bool { return v.isSuperseded(scan, w.Namespace) }
	if !slices.ContainsFunc(image.Workloads, isSuperseded) {
		return
	}

	image.Workloads = slices.DeleteFunc(slices.Clone(image.Workloads), isSuperseded)
	image.WorkloadCount = int32(len(image.Workloads))
	image.InScope = len(image.Workloads) > 0
}

// imageSet groups the Images of ImageScans by their content.
type imageSet struct {
	view      *View
	images    []*usedImage
	byContent map[catalogapi.ContentKey]*usedImage
}

// add merges an image into the set. It overwrites the image's Reason and Message with why it cannot be searched.
func (s *imageSet) add(image *catalogapi.Image) {
	document, reason, message := s.view.catalog.Ingester.Document(s.view.imageScans[image.ID])
	image.Reason = reason
	image.Message = message

	key := image.ContentKey()
	used := s.byContent[key]
	if used == nil {
		used = &usedImage{Image: *image}
		s.byContent[key] = used
		s.images = append(s.images, used)
	} else {
		used.merge(image)
	}

	if document != nil && !slices.Contains(used.documents, document) {
		used.documents = append(used.documents, document)
	}
}

// merge adds the refs and workloads of another ImageScan of the same image. The list of workloads may then contain
// duplicates, which inNamespace removes.
func (u *usedImage) merge(other *catalogapi.Image) {
	refs := sortedUnique(slices.Concat(u.Refs, other.Refs))
	workloads := slices.Concat(u.Workloads, other.Workloads)
	unlisted := max(u.UnlistedWorkloads(), other.UnlistedWorkloads())

	if isBetterRepresentative(other, &u.Image) {
		u.Image = *other
	}
	u.Refs = refs
	u.Workloads = workloads
	u.WorkloadCount = int32(len(workloads) + unlisted)
}

// isBetterRepresentative decides which ImageScan a merged image takes its ID and other fields from. It prefers one
// that can be searched, and then the lower ID so that the result is stable.
func isBetterRepresentative(candidate, current *catalogapi.Image) bool {
	candidateSearchable := candidate.Reason == ""
	currentSearchable := current.Reason == ""
	if candidateSearchable != currentSearchable {
		return candidateSearchable
	}
	return candidate.ID < current.ID
}

// inNamespace returns the image with each of a namespace's workloads listed once. "" means all namespaces.
func (u *usedImage) inNamespace(namespace string) catalogapi.Image {
	workloads := slices.Clone(u.Workloads)
	if namespace != "" {
		workloads = slices.DeleteFunc(workloads, func(w catalogapi.Workload) bool { return w.Namespace != namespace })
	}

	image := u.Image
	image.Workloads = inventory.MergeWorkloads(workloads)
	image.WorkloadCount = int32(len(image.Workloads) + u.UnlistedWorkloads())
	return image
}
