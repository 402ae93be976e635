package query

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Anyone can name any image in a workload, and a shared scan pulls it with the credentials of every namespace that
// names it. So a caller sees an ImageScan of a shared scan only if its own namespaces are known to be able to pull
// that image. The others are withheld: they are not in the View at all, and each of the caller's workloads that names
// one is a gap. That gap is the same whether the image is another team's, is waiting for its scan, or does not exist.

// findWithheld returns the ImageScans that the caller's namespaces are not known to be able to pull.
func (s *visibleScan) findWithheld() []*stocktake.ImageScan {
	if !s.hidesNamespaces() {
		return nil
	}

	// A template's tag and a pod's digest have separate ImageScans, and what proves one proves the other. Other scans
	// prove nothing, because a tenant's own scanner can report any digest.
	manifests := sets.New[string]()
	var unproven []*stocktake.ImageScan
	for _, imageScan := range s.ImageScans {
		if inventory.CanPull(imageScan, s.Allows) {
			manifests.Insert(manifestOf(imageScan))
		} else {
			unproven = append(unproven, imageScan)
		}
	}
	manifests.Delete("")

	isProven := func(imageScan *stocktake.ImageScan) bool { return manifests.Has(manifestOf(imageScan)) }
	return slices.DeleteFunc(unproven, isProven)
}

// hidesNamespaces reports whether the scan is shared with a caller who may list pods in only some namespaces.
func (s *visibleScan) hidesNamespaces() bool { return s.Only != nil }

func manifestOf(imageScan *stocktake.ImageScan) string {
	if imageScan.Status.SBOM == nil {
		return ""
	}
	return imageScan.Status.SBOM.ManifestDigest
}

// unconfirmedWorkloads returns the workloads that name a withheld image, together with the given idle ones.
func (v *View) unconfirmedWorkloads(idle []stocktake.WorkloadImage) []stocktake.WorkloadImage {
	entries := idle
	for _, scan := range v.scans {
		for _, imageScan := range scan.withheld {
			for _, workload := range scan.allowedWorkloads(imageScan) {
				if v.dependsOn(scan, workload.Namespace) {
					entries = appendRefs(entries, workload, imageScan.Spec.Refs)
				}
			}
		}
	}

	// The other fields would show by which path an entry came, and so whether another namespace uses the image.
	for i, entry := range entries {
		entries[i].Workload = stocktake.Workload{Namespace: entry.Namespace, Kind: entry.Kind, Name: entry.Name}
	}
	return distinctWorkloadImages(entries)
}

// dependsOn reports whether a search of a namespace would be incomplete without a shared scan's workloads.
func (v *View) dependsOn(scan *visibleScan, namespace string) bool {
	return !v.coveredByReadable[namespace] && !v.isSuperseded(scan, namespace)
}

// appendRefs appends an entry for each ref by which a workload names an image. It has no ref if none is known.
func appendRefs(
	entries []stocktake.WorkloadImage, workload stocktake.Workload, imageRefs []string,
) []stocktake.WorkloadImage {
	refs := workload.Refs
	if len(imageRefs) == 1 {
		refs = imageRefs
	}
	if len(refs) == 0 {
		refs = []string{""}
	}
	for _, ref := range refs {
		entries = append(entries, stocktake.WorkloadImage{Workload: workload, Image: ref})
	}
	return entries
}
