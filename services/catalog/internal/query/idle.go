package query

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// idleWorkload is a workload that has no pod, such as a CronJob between runs, but could start one at any time.
type idleWorkload struct {
	stocktake.Workload
	// tag is the ref in the workload's template. It is empty if that ref pins a digest.
	tag string
}

// idleWorkloadLinks maps an ImageScan to the idle workloads whose templates name its image.
type idleWorkloadLinks map[*stocktake.ImageScan][]idleWorkload

func (l idleWorkloadLinks) add(imageScan *stocktake.ImageScan, entry *stocktake.WorkloadImage, byTag bool) {
	workload := idleWorkload{Workload: entry.Workload}
	if byTag {
		workload.tag = entry.Image
	}
	l[imageScan] = append(l[imageScan], workload)
}

// linkIdleWorkloads finds the ImageScans for the image in each idle workload's template. It also returns the workloads
// for which there is none.
func (v *View) linkIdleWorkloads() (links idleWorkloadLinks, unscanned []stocktake.WorkloadImage) {
	inSlices := v.idleWorkloadsInSlices()
	scannedByTag := v.idleWorkloadsScannedByTag()
	if len(inSlices)+len(scannedByTag) == 0 {
		return nil, nil
	}
	templates := v.newTemplateIndex(inSlices, scannedByTag)
	links = idleWorkloadLinks{}

	for _, entry := range inSlices {
		imageScans, byTag := templates.Lookup(entry.Image)
		if len(imageScans) == 0 {
			unscanned = append(unscanned, entry)
		}
		for _, imageScan := range imageScans {
			links.add(imageScan, &entry, byTag)
		}
	}

	// These workloads already have an ImageScan. But a pod that has since ended may have shown that the tag moved after
	// it was scanned, and then that pod's image is searched too.
	for _, entry := range scannedByTag {
		imageScans, byTag := templates.Lookup(entry.Image)
		for _, imageScan := range imageScans {
			if imageScan.Spec.OutOfScopeSince != nil && imageScan.Status.SBOM != nil {
				links.add(imageScan, &entry, byTag)
			}
		}
	}
	return links, distinctWorkloadImages(unscanned)
}

// idleWorkloadsInSlices returns the idle workloads whose templates are not scanned, because their kind is not in the
// scan's target.
func (v *View) idleWorkloadsInSlices() []stocktake.WorkloadImage {
	var entries []stocktake.WorkloadImage
	for _, scan := range v.scans {
		for _, slice := range v.workloadSlices[scan.UID] {
			for _, entry := range slice.Spec.Idle {
				if !v.isSuperseded(scan.UID, entry.Namespace) {
					entries = append(entries, entry)
				}
			}
		}
	}
	return entries
}

// idleWorkloadsScannedByTag returns the idle workloads whose templates are scanned, by tag.
func (v *View) idleWorkloadsScannedByTag() []stocktake.WorkloadImage {
	var entries []stocktake.WorkloadImage
	for i := range v.images {
		image := &v.images[i]
		if !image.ByTag {
			continue
		}
		for _, workload := range image.Workloads {
			if workload.Running != nil && !*workload.Running {
				entries = append(entries, stocktake.WorkloadImage{Workload: workload.Workload, Image: image.Name()})
			}
		}
	}
	return entries
}

// newTemplateIndex returns an index that can look up the images of the given workloads.
func (v *View) newTemplateIndex(lists ...[]stocktake.WorkloadImage) progress.TemplateIndex {
	var refs []string
	for _, entries := range lists {
		refs = slices.Grow(refs, len(entries))
		for i := range entries {
			refs = append(refs, entries[i].Image)
		}
	}
	return progress.NewTemplateIndex(refs, maps.Values(v.imageScans))
}

// distinctWorkloadImages sorts the entries in place, and removes those that more than one scan has listed.
func distinctWorkloadImages(entries []stocktake.WorkloadImage) []stocktake.WorkloadImage {
	compare := func(a, b stocktake.WorkloadImage) int {
		return cmp.Or(
			cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Image, b.Image),
		)
	}
	slices.SortFunc(entries, compare)
	return slices.CompactFunc(entries, func(a, b stocktake.WorkloadImage) bool { return compare(a, b) == 0 })
}

func addIdleWorkloads(image *catalogapi.Image, workloads []idleWorkload) {
	if len(workloads) == 0 {
		return
	}
	unlisted := image.UnlistedWorkloads()

	// Clip makes append copy the list, which is shared with View.images.
	image.Workloads = slices.Clip(image.Workloads)
	for _, workload := range workloads {
		image.Workloads = append(image.Workloads, inventory.WorkloadOf(image, workload.Workload, workload.tag))
	}
	image.WorkloadCount = int32(len(image.Workloads) + unlisted)
}
