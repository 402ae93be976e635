// Package inventory is what people are told of scans, images and packages: the answers of the
// catalog's API, which the command line also prints. It does no I/O of its own.
package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/imageref"
	"github.com/stocktake-k8s/stocktake/internal/progress"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Image is an ImageScan, for a person.
type Image struct {
	// ID and Scan are the ImageScan and its NamespaceScan, each as namespace/name.
	ID       string   `json:"id"`
	Scan     string   `json:"scan"`
	Refs     []string `json:"refs"`
	Digest   string   `json:"digest,omitempty"`
	Platform string   `json:"platform"`
	InScope  bool     `json:"inScope"`
	// Workloads holds fewer than WorkloadCount only without the scan's WorkloadSlices.
	Workloads     []Workload      `json:"workloads,omitempty"`
	WorkloadCount int32           `json:"workloadCount"`
	SBOM          *stocktake.SBOM `json:"sbom,omitempty"`
	// ByTag is set if no pod has reported its digest.
	ByTag bool `json:"byTag,omitempty"`
	// Reason and Message say why its latest scan failed, or why it cannot be searched.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// ImageOf shares memory with the record. overflow holds its workloads that are in WorkloadSlices.
func ImageOf(record *stocktake.ImageScan, overflow ...stocktake.Workload) Image {
	spec, status := &record.Spec, &record.Status
	image := Image{
		ID: record.Namespace + "/" + record.Name, Scan: record.Namespace + "/" + spec.ScanName, Refs: spec.Refs, Digest: spec.Digest, Platform: spec.Platform,
		InScope: spec.OutOfScopeSince == nil, WorkloadCount: spec.WorkloadCount, SBOM: status.SBOM, ByTag: spec.Digest == "",
		Reason: string(status.Reason), Message: status.Message,
	}
	if status.SBOM != nil {
		image.Digest = progress.DigestOf(progress.ImageOf(record), status.SBOM)
	}
	if image.InScope {
		var tag string
		if image.ByTag {
			tag = image.Name()
		}
		image.Workloads = make([]Workload, 0, len(spec.Workloads)+len(overflow))
		for _, list := range [][]stocktake.Workload{spec.Workloads, overflow} {
			for _, workload := range list {
				image.Workloads = append(image.Workloads, image.UsedBy(workload, tag))
			}
		}
		image.Workloads = MergeWorkloads(image.Workloads)
	}
	return image
}

// UsedBy returns an entry for Workloads. tag is empty if the workload is known to use this digest.
func (i Image) UsedBy(workload stocktake.Workload, tag string) Workload {
	if tag != "" && i.SBOM != nil {
		return Workload{Workload: workload, Tag: tag, ScannedByTag: &i.SBOM.CompletedAt}
	}
	return Workload{Workload: workload}
}

// Unlisted counts the workloads whose names are not known.
func (i Image) Unlisted() int { return max(int(i.WorkloadCount)-len(i.Workloads), 0) }

// Name is its first ref.
func (i Image) Name() string {
	if len(i.Refs) == 0 {
		return i.ID
	}
	return i.Refs[0]
}

// Content is the same for the records of one image, in any scan.
func (i Image) Content() [2]string { return [2]string{cmp.Or(i.Digest, i.Name()), i.Platform} }

// CompareImages orders by name.
func CompareImages(a, b Image) int {
	return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Digest, b.Digest), cmp.Compare(a.ID, b.ID))
}

// In reports whether a workload of the namespace uses it, or may. "" is any namespace.
func (i Image) In(namespace string) bool {
	return namespace == "" || i.Unlisted() > 0 || slices.ContainsFunc(i.Workloads, func(w Workload) bool { return w.Namespace == namespace })
}

// Named returns the images that a text names: by ID, ref or digest, or else by the end of a ref, with
// or without its tag.
func Named(images []Image, text string) []Image {
	text = strings.TrimSpace(text)
	wanted, err := imageref.Parse(text)
	exact := func(image Image) bool {
		digest := cmp.Or(wanted.Digest, text)
		if strings.HasPrefix(digest, "sha256:") && len(digest) >= len("sha256:")+7 {
			return strings.HasPrefix(image.Digest, digest) || image.SBOM != nil && strings.HasPrefix(image.SBOM.ManifestDigest, digest)
		}
		return image.ID == text || image.ID[strings.Index(image.ID, "/")+1:] == text || slices.ContainsFunc(image.Refs, func(spelled string) bool {
			ref, _ := imageref.Parse(spelled)
			return spelled == text || err == nil && ref.Repository == wanted.Repository && ref.Tag == wanted.Tag
		})
	}
	loose := func(image Image) bool {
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
func Filter(images []Image, passes func(Image) bool) (kept []Image) {
	for _, image := range images {
		if passes(image) {
			kept = append(kept, image)
		}
	}
	return kept
}

// Distinct keeps one record of each image, with an SBOM if any has one. If some are in scope, it keeps only those.
func Distinct(images []Image) []Image {
	if current := Filter(images, func(image Image) bool { return image.InScope }); len(current) > 0 {
		images = current
	}
	var kept []Image
	at := map[[2]string]int{}
	for _, image := range images {
		if i, seen := at[image.Content()]; !seen {
			at[image.Content()], kept = len(kept), append(kept, image)
		} else if kept[i].SBOM == nil {
			kept[i] = image
		}
	}
	slices.SortFunc(kept, CompareImages)
	return kept
}

// ImagesOf returns an Image for each record.
func ImagesOf(records []stocktake.ImageScan, lists []stocktake.WorkloadSlice) []Image {
	overflow := map[[2]string][]stocktake.Workload{}
	for i := range lists {
		for _, entry := range lists[i].Spec.Overflow {
			key := [2]string{lists[i].Labels[stocktake.ScanUIDLabel], entry.Image}
			overflow[key] = append(overflow[key], entry.Workload)
		}
	}
	images := make([]Image, len(records))
	for i := range records {
		images[i] = ImageOf(&records[i], overflow[[2]string{records[i].Labels[stocktake.ScanUIDLabel], records[i].Spec.Key}]...)
	}
	return images
}
