package query

import (
	"context"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxListedImages limits the images that the error for an ambiguous name lists.
const maxListedImages = 5

// Images returns an Image for every ImageScan, sorted by name. The slice is never nil.
func (v *View) Images() []catalogapi.Image {
	images := make([]catalogapi.Image, len(v.images))
	for i, image := range v.images {
		images[i] = image.Image
	}
	return images
}

// imageByID returns nil if the caller sees no such ImageScan.
func (v *View) imageByID(id string) *visibleImage {
	i := slices.IndexFunc(v.images, func(image *visibleImage) bool { return image.ID == id })
	if i < 0 {
		return nil
	}
	return v.images[i]
}

// Image returns the one image that name refers to: see inventory.LookupImages. An ImageScan that the caller may not
// read is reported as not found.
func (v *View) Image(name string) (catalogapi.Image, error) {
	if image := v.imageByID(name); image != nil {
		return image.Image, nil
	}

	matches := inventory.Distinct(inventory.LookupImages(v.Images(), name))
	switch len(matches) {
	case 0:
		return catalogapi.Image{}, errorf(NotFound, "no scan knows the image %.200q", name)
	case 1:
		return matches[0], nil
	}

	var examples []string
	for _, image := range matches[:min(len(matches), maxListedImages)] {
		examples = append(examples, image.Name()+" ("+image.ID+")")
	}
	return catalogapi.Image{}, errorf(Invalid,
		"%.200q names %d images, such as %s: use one of the names in brackets, or a digest",
		name, len(matches), strings.Join(examples, ", "))
}

// ImageDetail returns an image's packages, and its workloads from every scan. If the packages are not known, they are
// nil and the image's Reason says why.
func (v *View) ImageDetail(ctx context.Context, name string) (catalogapi.ImageDetail, error) {
	image, err := v.Image(name)
	if err != nil {
		return catalogapi.ImageDetail{}, err
	}
	v.addWorkloadsFromAllScans(&image)

	document, reason, message := v.document(v.imageByID(image.ID))
	if document == nil {
		image.Reason = reason
		image.Message = message
		return catalogapi.ImageDetail{Image: image}, nil
	}

	packages, err := v.catalog.Index.Packages(ctx, document)
	detail := catalogapi.ImageDetail{Image: image, Packages: packages, Unreadable: document.Unreadable}
	detail.Distro = document.Distro
	return detail, err
}

func (v *View) addWorkloadsFromAllScans(image *catalogapi.Image) {
	key := image.ContentKey()
	i := slices.IndexFunc(v.used, func(other *usedImage) bool { return other.ContentKey() == key })
	if i < 0 {
		return
	}

	merged := v.used[i]
	image.Refs = merged.Refs
	image.Workloads = merged.Workloads
	image.WorkloadCount = merged.WorkloadCount
}

// Diff compares the packages of two images.
func (v *View) Diff(ctx context.Context, fromName, toName string) (catalogapi.DiffResult, error) {
	from, err := v.imageWithPackages(ctx, fromName)
	if err != nil {
		return catalogapi.DiffResult{}, err
	}
	to, err := v.imageWithPackages(ctx, toName)
	if err != nil {
		return catalogapi.DiffResult{}, err
	}
	return catalogapi.DiffResult{From: from.Image, To: to.Image, Changes: sbom.Diff(from.Packages, to.Packages)}, nil
}

// imageWithPackages is like ImageDetail, but fails if the packages are not known.
func (v *View) imageWithPackages(ctx context.Context, name string) (catalogapi.ImageDetail, error) {
	detail, err := v.ImageDetail(ctx, name)
	if err != nil || detail.Packages != nil {
		return detail, err
	}
	return detail, errorf(NotSearchable, "the packages of %s are not known: %s: %s",
		detail.Image.Name(), detail.Image.Reason, detail.Image.Message)
}
