package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// idleLinks says which images the idle workloads use. An idle workload has no pod, like a CronJob between runs, but
// could start one at any time.
type idleLinks struct {
	// byImageScan holds the workloads whose templates name an ImageScan's image.
	byImageScan map[*stocktake.ImageScan][]stocktake.WorkloadImage
	// unscanned holds those whose image has no ImageScan, and unconfirmed those whose image is, or may be, withheld.
	unscanned, unconfirmed []stocktake.WorkloadImage
}

// linkIdleWorkloads finds the ImageScans for the image in each idle workload's template.
func (v *View) linkIdleWorkloads() idleLinks {
	inSlices := make([][]stocktake.WorkloadImage, len(v.scans))
	scannedByTag := make([][]stocktake.WorkloadImage, len(v.scans))
	for i, scan := range v.scans {
		inSlices[i], scannedByTag[i] = v.idleWorkloadsInSlices(scan), idleWorkloadsScannedByTag(scan)
	}
	lookup := v.newTemplateLookup(slices.Concat(slices.Concat(inSlices, scannedByTag)...))
	links := idleLinks{byImageScan: map[*stocktake.ImageScan][]stocktake.WorkloadImage{}}

	for i, scan := range v.scans {
		for _, entry := range inSlices[i] {
			linked := v.link(&links, scan, entry, lookup(&entry))
			if !linked {
				v.addUnlinked(&links, scan, entry)
			}
		}
		// These workloads already have an ImageScan. But a pod that has since ended may have shown that the tag moved
		// after it was scanned, and then that pod's image is searched too.
		for _, entry := range scannedByTag[i] {
			v.link(&links, scan, entry, slices.DeleteFunc(lookup(&entry), isInScopeOrUnscanned))
		}
	}
	links.unscanned = distinctWorkloadImages(links.unscanned)
	return links
}

func isInScopeOrUnscanned(imageScan *stocktake.ImageScan) bool {
	return imageScan.Spec.OutOfScopeSince == nil || imageScan.Status.SBOM == nil
}

// link adds a scan's idle workload to the ImageScans that are not withheld, and reports whether there were any. For a
// shared scan's workload, a withheld one is a gap, because the workload may run it next.
func (v *View) link(
	links *idleLinks, scan *visibleScan, entry stocktake.WorkloadImage, imageScans []*stocktake.ImageScan,
) (linked bool) {
	for _, imageScan := range imageScans {
		switch {
		case !v.withheld.Has(imageScan):
			links.byImageScan[imageScan] = append(links.byImageScan[imageScan], entry)
			linked = true
		case scan.hidesNamespaces():
			v.addUnlinked(links, scan, entry)
		}
	}
	return linked
}

// addUnlinked records an idle workload whose image is withheld or has no ImageScan. Both are treated alike, so that the
// caller cannot tell whether another namespace uses the image.
func (v *View) addUnlinked(links *idleLinks, scan *visibleScan, entry stocktake.WorkloadImage) {
	switch {
	case !scan.hidesNamespaces():
		links.unscanned = append(links.unscanned, entry)
	case v.dependsOn(scan, entry.Namespace):
		links.unconfirmed = append(links.unconfirmed, entry)
	}
}

// idleWorkloadsInSlices returns the idle workloads whose templates are not scanned, because their kind is not in the
// scan's target.
func (v *View) idleWorkloadsInSlices(scan *visibleScan) []stocktake.WorkloadImage {
	var entries []stocktake.WorkloadImage
	for _, slice := range scan.WorkloadSlices {
		for _, entry := range slice.Spec.Idle {
			if scan.Allows(entry.Namespace) && !v.isSuperseded(scan, entry.Namespace) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// idleWorkloadsScannedByTag returns the idle workloads whose templates are scanned, by tag.
func idleWorkloadsScannedByTag(scan *visibleScan) []stocktake.WorkloadImage {
	var entries []stocktake.WorkloadImage
	for _, imageScan := range scan.ImageScans {
		if imageScan.Spec.Digest != "" || len(imageScan.Spec.Refs) == 0 {
			continue
		}
		for _, workload := range scan.allowedWorkloads(imageScan) {
			if workload.Running != nil && !*workload.Running {
				ref := slices.Concat(workload.Refs, imageScan.Spec.Refs[:1])[0]
				entries = append(entries, stocktake.WorkloadImage{Workload: workload, Image: ref})
			}
		}
	}
	return entries
}

// newTemplateLookup returns a function that finds the ImageScans of any of the entries. It looks in shared scans only
// for a workload whose pods the caller may list.
func (v *View) newTemplateLookup(
	entries []stocktake.WorkloadImage,
) func(*stocktake.WorkloadImage) []*stocktake.ImageScan {
	var refs, refsWithPods []string
	for i := range entries {
		if entry := &entries[i]; v.permissions.mayListPods(entry.Namespace) {
			refsWithPods = append(refsWithPods, entry.Image)
		} else {
			refs = append(refs, entry.Image)
		}
	}
	readable, all := v.newTemplateIndex(refs, false), v.newTemplateIndex(refsWithPods, true)

	return func(entry *stocktake.WorkloadImage) []*stocktake.ImageScan {
		templates := readable
		if v.permissions.mayListPods(entry.Namespace) {
			templates = all
		}
		imageScans, _ := templates.Lookup(entry.Image)
		return imageScans
	}
}

func (v *View) newTemplateIndex(refs []string, withShared bool) progress.TemplateIndex {
	if len(refs) == 0 {
		return nil
	}
	var imageScans []*stocktake.ImageScan
	for _, scan := range v.scans {
		if withShared || !scan.shared {
			imageScans = append(imageScans, scan.ImageScans...)
		}
	}
	return progress.NewTemplateIndex(refs, slices.Values(imageScans))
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

// addIdleWorkloads adds the source's idle workloads to image, which is a copy of its Image.
func addIdleWorkloads(image *catalogapi.Image, source *visibleImage) {
	if len(source.idle) == 0 {
		return
	}
	unlisted := image.UnlistedWorkloads()

	workloads := slices.Clone(image.Workloads)
	for _, entry := range source.idle {
		tag := entry.Image
		if strings.Contains(tag, "@") {
			tag = "" // the ref pins a digest
		}
		if len(image.Refs) > 1 {
			entry.Refs = []string{entry.Image}
		}
		workload := inventory.WorkloadOf(image, entry.Workload, tag)
		source.setTagTime(&workload)
		workloads = append(workloads, workload)
	}
	image.Workloads = inventory.MergeWorkloads(workloads)
	image.WorkloadCount = int32(len(image.Workloads) + unlisted)
}
