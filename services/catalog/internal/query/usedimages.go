package query

import (
	"slices"
	"sync"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// usedImage is a distinct image that workloads use. It merges the ImageScans that different scans have for it.
type usedImage struct {
	catalogapi.Image
	// shared is true if the Image's ID is that of an ImageScan in a shared scan.
	shared bool
	// documents holds the image's indexed SBOMs. There can be several, because scans may use different scanners.
	documents []*index.Document
	// documentNumbers holds their numbers in the view's postings.
	documentNumbers []int32
	// firstSeenLimits says what the caller may see of each one's past.
	firstSeenLimits []firstSeenLimit
	// movedTags holds the merged images whose tag has moved to an image that has not been scanned yet.
	movedTags []movedTag

	// encoded caches the result of listItem.
	encodeOnce sync.Once
	encoded    []byte
}

type movedTag struct {
	image catalogapi.Image
	to    string
}

func (u *usedImage) isSearchable() bool { return len(u.documents) > 0 }

// usedImages returns the distinct images of all workloads, sorted by name.
func (v *View) usedImages() []*usedImage {
	set := imageSet{view: v, byContent: make(map[catalogapi.ContentKey]*usedImage, len(v.images))}

	var unused []*visibleImage
	for _, source := range v.images {
		image := source.Image
		v.dropSupersededWorkloads(&image, source.scan)
		addIdleWorkloads(&image, source)

		if image.InScope || len(image.Workloads) > 0 {
			set.add(image, source).noteMovedTag(&image, source)
		} else {
			unused = append(unused, source)
		}
	}

	// A digest's packages do not depend on which scan read them, or when. So an ImageScan that has left its scope can
	// provide the SBOM for a used image that has none.
	for _, source := range unused {
		image := source.Image
		used := set.byContent[image.ContentKey()]
		if used != nil && !used.isSearchable() && image.SBOM != nil {
			// No workload uses these refs any more.
			image.Refs, image.Workloads, image.WorkloadCount = nil, nil, 0
			set.add(image, source)
		}
	}

	slices.SortFunc(set.images, func(a, b *usedImage) int { return inventory.CompareImages(a.Image, b.Image) })
	return set.images
}

// dropSupersededWorkloads removes the workloads that a blocked scan last saw in namespaces for which another scan has
// current data.
func (v *View) dropSupersededWorkloads(image *catalogapi.Image, scan *visibleScan) {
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

// add merges an image into the set. It replaces the image's Reason and Message with why it cannot be searched.
func (s *imageSet) add(image catalogapi.Image, source *visibleImage) *usedImage {
	var document *index.Document
	document, image.Reason, image.Message = s.view.document(source)
	added := &usedImage{Image: image, shared: source.scan.shared}

	key := image.ContentKey()
	used := s.byContent[key]
	if used == nil {
		used = added
		s.byContent[key] = used
		s.images = append(s.images, used)
	} else {
		used.merge(added)
	}

	if i := slices.Index(used.documents, document); i >= 0 {
		used.firstSeenLimits[i].include(s.view.firstSeenLimitOf(source))
	} else if document != nil {
		used.firstSeenLimits = append(used.firstSeenLimits, s.view.firstSeenLimitOf(source))
		used.documents = append(used.documents, document)
		used.documentNumbers = append(used.documentNumbers, s.view.postings.add(document))
	}
	return used
}

func (u *usedImage) noteMovedTag(image *catalogapi.Image, source *visibleImage) {
	to := source.imageScan.Status.TagMovedTo
	if to == "" {
		return
	}
	if source.scan.hidesNamespaces() {
		to = "" // another namespace's credentials may have looked it up
	}
	u.movedTags = append(u.movedTags, movedTag{image: *image, to: to})
}

// merge adds the refs and workloads of another ImageScan of the same image.
func (u *usedImage) merge(other *usedImage) {
	refs := sortedUnique(slices.Concat(u.Refs, other.Refs))
	workloads := inventory.MergeWorkloads(slices.Concat(u.workloadsAmong(refs), other.workloadsAmong(refs)))
	unlisted := max(u.UnlistedWorkloads(), other.UnlistedWorkloads())

	if isBetterRepresentative(other, u) {
		u.Image = other.Image
		u.shared = other.shared
	}
	u.Refs = refs
	u.Workloads = workloads
	u.WorkloadCount = int32(len(workloads) + unlisted)
}

// workloadsAmong returns the workloads for an image that has more refs. A workload has none while its image has only
// one, and exceptions need to know which it uses.
func (u *usedImage) workloadsAmong(refs []string) []catalogapi.Workload {
	if len(u.Refs) != 1 || len(refs) == 1 {
		return u.Workloads
	}
	workloads := slices.Clone(u.Workloads)
	for i := range workloads {
		workloads[i].Refs = u.Refs
	}
	return workloads
}

// isBetterRepresentative decides which ImageScan a merged image takes its ID and other fields from. It prefers one
// that can be searched, then one that is not redacted, and then the lower ID so that the result is stable.
func isBetterRepresentative(candidate, current *usedImage) bool {
	candidateSearchable := candidate.Reason == ""
	currentSearchable := current.Reason == ""
	switch {
	case candidateSearchable != currentSearchable:
		return candidateSearchable
	case candidate.shared != current.shared:
		return current.shared
	}
	return candidate.ID < current.ID
}

// inNamespace returns the image with only a namespace's workloads. "" means all namespaces.
func (u *usedImage) inNamespace(namespace string) catalogapi.Image {
	if namespace == "" {
		return u.Image
	}
	return keepWorkloads(u.Image, inNamespace(namespace))
}
