// Package inventory builds the catalog API's responses from Kubernetes objects, and decides the verdict
// of a search. The catalog and kubectl sbom share it. It does no I/O of its own.
package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// ImageOf shares memory with the record. overflow holds its workloads that are in WorkloadSlices.
func ImageOf(record *stocktake.ImageScan, overflow ...stocktake.Workload) catalogapi.Image {
	spec, status := &record.Spec, &record.Status
	image := catalogapi.Image{
		ID: record.Namespace + "/" + record.Name, Scan: record.Namespace + "/" + spec.ScanName, Refs: spec.Refs, Digest: spec.Digest, Platform: spec.Platform,
		InScope: spec.OutOfScopeSince == nil, WorkloadCount: spec.WorkloadCount, SBOM: status.SBOM, ByTag: spec.Digest == "",
		Reason: string(status.Reason), Message: status.Message,
	}
	if status.SBOM != nil {
		image.Digest = progress.DigestOf(statemsg.ImageFromSpec(&record.Spec), status.SBOM)
	}
	if image.InScope {
		var tag string
		if image.ByTag {
			tag = image.Name()
		}
		image.Workloads = make([]catalogapi.Workload, 0, len(spec.Workloads)+len(overflow))
		for _, list := range [][]stocktake.Workload{spec.Workloads, overflow} {
			for _, workload := range list {
				image.Workloads = append(image.Workloads, WorkloadEntry(&image, workload, tag))
			}
		}
		image.Workloads = MergeWorkloads(image.Workloads)
	}
	return image
}

// WorkloadEntry returns an entry for Workloads. tag is empty if the workload is known to use this digest.
func WorkloadEntry(i *catalogapi.Image, workload stocktake.Workload, tag string) catalogapi.Workload {
	if tag != "" && i.SBOM != nil {
		return catalogapi.Workload{Workload: workload, Tag: tag, ScannedByTag: &i.SBOM.CompletedAt}
	}
	return catalogapi.Workload{Workload: workload}
}

// CompareImages orders by name.
func CompareImages(a, b catalogapi.Image) int {
	return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Digest, b.Digest), cmp.Compare(a.ID, b.ID))
}

// LookupImages returns the images that a text names: by ID, ref or digest, or else by the end of a ref, with
// or without its tag.
func LookupImages(images []catalogapi.Image, text string) []catalogapi.Image {
	text = strings.TrimSpace(text)
	wanted, err := imageref.Parse(text)
	exact := func(image catalogapi.Image) bool {
		digest := cmp.Or(wanted.Digest, text)
		if strings.HasPrefix(digest, "sha256:") && len(digest) >= len("sha256:")+7 {
			return strings.HasPrefix(image.Digest, digest) || image.SBOM != nil && strings.HasPrefix(image.SBOM.ManifestDigest, digest)
		}
		return image.ID == text || image.ID[strings.Index(image.ID, "/")+1:] == text || slices.ContainsFunc(image.Refs, func(spelled string) bool {
			ref, _ := imageref.Parse(spelled)
			return spelled == text || err == nil && ref.Repository == wanted.Repository && ref.Tag == wanted.Tag
		})
	}
	loose := func(image catalogapi.Image) bool {
		return slices.ContainsFunc(image.Refs, func(spelled string) bool {
			ref, _ := imageref.Parse(spelled)
			return strings.HasSuffix("/"+ref.Repository, "/"+text) || strings.HasSuffix("/"+ref.Repository+":"+ref.Tag, "/"+text)
		})
	}
	if found := Filter(images, exact); len(found) > 0 {
		return found
	}
	return Filter(images, loose)
}

// Filter returns a new list of the images that pass.
func Filter(images []catalogapi.Image, passes func(catalogapi.Image) bool) (kept []catalogapi.Image) {
	for _, image := range images {
		if passes(image) {
			kept = append(kept, image)
		}
	}
	return kept
}

// Distinct keeps one record of each image, with an SBOM if any has one. If some are in scope, it keeps only those.
func Distinct(images []catalogapi.Image) []catalogapi.Image {
	if current := Filter(images, func(image catalogapi.Image) bool { return image.InScope }); len(current) > 0 {
		images = current
	}
	var kept []catalogapi.Image
	at := map[[2]string]int{}
	for _, image := range images {
		if i, seen := at[image.ContentKey()]; !seen {
			at[image.ContentKey()], kept = len(kept), append(kept, image)
		} else if kept[i].SBOM == nil {
			kept[i] = image
		}
	}
	slices.SortFunc(kept, CompareImages)
	return kept
}

// ImagesOf returns an Image for each record.
func ImagesOf(records []stocktake.ImageScan, lists []stocktake.WorkloadSlice) []catalogapi.Image {
	overflow := map[[2]string][]stocktake.Workload{}
	for i := range lists {
		for _, entry := range lists[i].Spec.Overflow {
			key := [2]string{lists[i].Labels[stocktake.ScanUIDLabel], entry.Image}
			overflow[key] = append(overflow[key], entry.Workload)
		}
	}
	images := make([]catalogapi.Image, len(records))
	for i := range records {
		images[i] = ImageOf(&records[i], overflow[[2]string{records[i].Labels[stocktake.ScanUIDLabel], records[i].Spec.Key}]...)
	}
	return images
}
