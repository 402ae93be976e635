package query

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Image returns the one image that a text names. A record that the caller may not read does not exist.
func (v *View) Image(text string) (catalogapi.Image, error) {
	if record := v.records[text]; record != nil {
		return v.images[slices.IndexFunc(v.images, func(image catalogapi.Image) bool { return image.ID == text })], nil
	}
	switch named := inventory.Distinct(inventory.LookupImages(v.images, text)); len(named) {
	case 0:
		return catalogapi.Image{}, refuse(http.StatusNotFound, "no scan knows the image %.200q", text)
	case 1:
		return named[0], nil
	default:
		var digests []string
		for _, image := range named[:min(len(named), 5)] {
			digests = append(digests, image.Name()+" ("+image.ID+")")
		}
		return catalogapi.Image{}, refuse(http.StatusBadRequest, "%.200q names %d images, such as %s: use one of the names in brackets, or a digest", text, len(named), strings.Join(digests, ", "))
	}
}

// Contents returns an image's packages, and its workloads in every scan. Where it has none to give, the image says why.
func (v *View) Contents(ctx context.Context, text string) (contents catalogapi.ImageDetail, err error) {
	if contents.Image, err = v.Image(text); err != nil {
		return contents, err
	}
	images, _ := v.usedImages()
	if i := slices.IndexFunc(images, func(image *used) bool { return image.ContentKey() == contents.Image.ContentKey() }); i >= 0 {
		all := images[i].in("")
		contents.Image.Refs, contents.Image.Workloads, contents.Image.WorkloadCount = all.Refs, all.Workloads, all.WorkloadCount
	}
	document, reason, message := v.catalog.Records.Document(v.records[contents.Image.ID])
	if reason != "" {
		contents.Image.Reason, contents.Image.Message = reason, message
		return contents, nil
	}
	contents.Unreadable = document.Unreadable
	contents.Packages, err = v.catalog.Index.Packages(ctx, document)
	return contents, err
}

// Diff compares the packages of two images.
func (v *View) Diff(ctx context.Context, from, to string) (catalogapi.DiffResult, error) {
	var sides [2]catalogapi.ImageDetail
	for i, text := range []string{from, to} {
		var err error
		if sides[i], err = v.Contents(ctx, text); err != nil {
			return catalogapi.DiffResult{}, err
		} else if image := sides[i].Image; sides[i].Packages == nil {
			return catalogapi.DiffResult{}, refuse(http.StatusConflict, "the packages of %s are not known: %s: %s", image.Name(), image.Reason, image.Message)
		}
	}
	return catalogapi.DiffResult{From: sides[0].Image, To: sides[1].Image, Changes: sbom.Diff(sides[0].Packages, sides[1].Packages)}, nil
}

// Download writes an image's SBOM as it is stored. What it wrote must not be used if it fails.
func (v *View) Download(ctx context.Context, image catalogapi.Image, to io.Writer) error {
	if image.SBOM == nil {
		return refuse(http.StatusNotFound, "%s has no SBOM", image.Name())
	} else if err := v.catalog.Records.Download(ctx, v.records[image.ID], to); err != nil {
		return refuse(http.StatusBadGateway, "%s", redact.Text(err.Error(), 600))
	}
	return nil
}
