package query

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// used is one image that workloads use, with what every scan knows of it.
type used struct {
	catalogapi.Image
	// documents is empty if it cannot be searched. Scans with different scanners can each have one.
	documents []*index.Document
}

// usedImages returns the distinct images of all workloads, and the idle workloads whose images have no ImageScan.
func (v *View) usedImages() (images []*used, unscanned []stocktake.WorkloadImage) {
	idle, unscanned := v.idleWorkloads()
	byContent := make(map[[2]string]*used, len(v.images))
	add := func(image catalogapi.Image) {
		document, reason, message := v.catalog.Records.Document(v.records[image.ID])
		image.Reason, image.Message = reason, message
		known := byContent[image.ContentKey()]
		if known == nil {
			known = &used{Image: image}
			byContent[image.ContentKey()], images = known, append(images, known)
		} else {
			known.join(image)
		}
		if reason == "" && !slices.Contains(known.documents, document) {
			known.documents = append(known.documents, document)
		}
	}
	var left []catalogapi.Image
	for _, image := range v.images {
		image = v.withoutSuperseded(image)
		for _, entry := range idle[v.records[image.ID]] {
			unlisted := image.UnlistedWorkloads()
			image.Workloads = append(slices.Clip(image.Workloads), inventory.WorkloadEntry(&image, entry.Workload, entry.tag))
			image.WorkloadCount = int32(len(image.Workloads) + unlisted)
		}
		if image.InScope || len(image.Workloads) > 0 {
			add(image)
		} else {
			left = append(left, image)
		}
	}
	// A digest's packages do not depend on which scan read them, or when.
	for _, image := range left {
		if known := byContent[image.ContentKey()]; known != nil && len(known.documents) == 0 && image.SBOM != nil {
			image.Refs = nil
			add(image)
		}
	}
	return images, unscanned
}

// withoutSuperseded drops what a blocked scan last saw, where a working scan sees what is there now.
func (v *View) withoutSuperseded(image catalogapi.Image) catalogapi.Image {
	scan := scanindex.UID(v.records[image.ID])
	outdated := func(w catalogapi.Workload) bool { return v.superseded(scan, w.Namespace) }
	if slices.ContainsFunc(image.Workloads, outdated) {
		image.Workloads = slices.DeleteFunc(slices.Clone(image.Workloads), outdated)
		image.InScope, image.WorkloadCount = len(image.Workloads) > 0, int32(len(image.Workloads))
	}
	return image
}

type idleWorkload struct {
	stocktake.Workload
	// tag is the ref that ties it to the image, unless that has a digest.
	tag string
}

// idleWorkloads gives each to the ImageScans that stand for the image in its template.
func (v *View) idleWorkloads() (known map[*stocktake.ImageScan][]idleWorkload, unscanned []stocktake.WorkloadImage) {
	var idle, templates []stocktake.WorkloadImage
	for _, scan := range v.scans {
		for _, list := range v.slices[scan.UID] {
			for _, entry := range list.Spec.Idle {
				if !v.superseded(scan.UID, entry.Namespace) {
					idle = append(idle, entry)
				}
			}
		}
	}
	// A pod may have shown that a template's tag has moved since it was scanned.
	for _, image := range v.images {
		for _, workload := range image.Workloads {
			if image.ByTag && workload.Running != nil && !*workload.Running {
				templates = append(templates, stocktake.WorkloadImage{Workload: workload.Workload, Image: image.Name()})
			}
		}
	}
	entries := slices.Concat(idle, templates)
	if len(entries) == 0 {
		return nil, nil
	}
	refs := make([]string, len(entries))
	for i, entry := range entries {
		refs[i] = entry.Image
	}
	known = map[*stocktake.ImageScan][]idleWorkload{}
	latest := progress.NewTemplateIndex(refs, maps.Values(v.records))
	for i, entry := range entries {
		records, byTag := latest.Lookup(entry.Image)
		if len(records) == 0 && i < len(idle) {
			unscanned = append(unscanned, entry)
		}
		workload := idleWorkload{Workload: entry.Workload}
		if byTag {
			workload.tag = entry.Image
		}
		for _, record := range records {
			if i < len(idle) || record.Spec.OutOfScopeSince != nil && record.Status.SBOM != nil {
				known[record] = append(known[record], workload)
			}
		}
	}
	compare := func(a, b stocktake.WorkloadImage) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Image, b.Image))
	}
	slices.SortFunc(unscanned, compare)
	return known, slices.CompactFunc(unscanned, func(a, b stocktake.WorkloadImage) bool { return compare(a, b) == 0 })
}

// join keeps a record that can be searched, and the workloads of both.
func (u *used) join(other catalogapi.Image) {
	workloads, unlisted := slices.Concat(u.Workloads, other.Workloads), max(u.UnlistedWorkloads(), other.UnlistedWorkloads())
	refs := slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.Refs, other.Refs))))
	if u.Reason != "" && other.Reason == "" || (u.Reason == "") == (other.Reason == "") && other.ID < u.ID {
		u.Image = other
	}
	u.Refs, u.Workloads, u.WorkloadCount = refs, workloads, int32(len(workloads)+unlisted)
}

// in returns the image with each of a namespace's workloads once, or with "" all of them.
func (u *used) in(namespace string) catalogapi.Image {
	image, unlisted := u.Image, u.UnlistedWorkloads()
	image.Workloads = slices.DeleteFunc(slices.Clone(image.Workloads), func(w catalogapi.Workload) bool { return namespace != "" && w.Namespace != namespace })
	image.Workloads = inventory.MergeWorkloads(image.Workloads)
	image.WorkloadCount = int32(len(image.Workloads) + unlisted)
	return image
}
