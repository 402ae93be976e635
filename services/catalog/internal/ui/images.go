package ui

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

func hasSBOM(image *summary.Image) bool { return image.Reason == "" }

// imagesPage applies the parameters sbom, scan, worst and incomplete. image is another name for filter.
func imagesPage(r *request) (*page, error) {
	if name := r.params.Get("image"); name != "" {
		return &page{Redirect: r.with("image", "", "filter", name)}, nil
	}
	s, err := r.view.Summarize(r.ctx, r.scope)
	if err != nil {
		return nil, err
	}
	scan, inScan := r.params.Get("scan"), sets.New[catalogapi.ContentKey]()
	if scan != "" {
		for _, image := range inventory.Filter(r.view.Images(), func(i catalogapi.Image) bool {
			return i.Scan == scan && i.InScope
		}) {
			inScan.Insert(image.ContentKey())
		}
	}

	t := newTable(r, tableSpec[*summary.Image]{
		ID: "images", Noun: "image", Order: "-worst", Empty: emptyBecause(r, len(s.Images), "image"),
		Columns: imageListColumns(r),
		Rows: keep(s.Images, func(image *summary.Image) bool {
			return r.keepsLevel(&image.Counts) && (!r.params.Has("sbom") || r.isSet("sbom") == hasSBOM(image)) &&
				(scan == "" || (r.isPast() && image.Scan == scan) || inScan.Has(image.ContentKey()))
		}),
	})
	t.Choices = append(r.levelChoices(), r.toggle("No SBOM", "sbom", "false"))
	if r.isSet("sbom") {
		t.Choices = append(t.Choices, r.toggle("With an SBOM", "sbom", "true"))
	}
	if scan != "" {
		t.Choices = append(t.Choices, r.toggle("Scan "+scan, "scan", scan))
	}
	return listPage(r, "/images", "Images", s, t), nil
}

func imageListColumns(r *request) []column[*summary.Image] {
	type row = *summary.Image
	inTab := func(tab string) func(row) string {
		return func(image row) string { return r.imageURL(&image.Image, "tab", tab) }
	}
	packages := countColumn("packages", "Packages", func(image row) int { return int(image.SBOM.PackageCount) }, inTab(""))
	return slices.Concat(
		imageColumns(r, func(image row) *catalogapi.Image { return &image.Image }),
		[]column[row]{
			{Key: "platform", Text: func(image row) string { return image.Platform }},
			{
				Key: "scanned", Title: "Scanned", Time: func(image row) time.Time { return scannedAt(&image.Image) },
				Cell: func(image row) cell {
					if !hasSBOM(image) {
						return cellOf(part{Text: image.Reason, Class: "badge unknown", Title: image.Message})
					}
					return dateCell(scannedAt(&image.Image)).below(text(image.Platform))
				},
			},
			{Key: "gap", Text: func(image row) string { return image.Gap }},
			countColumn("workloads", "Workloads", func(image row) int { return len(image.RunBy) }, inTab("workloads")),
			unknownIf(packages, func(image row) bool { return image.SBOM == nil }),
		},
		findingColumns(r, func(image row) *summary.Counts { return &image.Counts }, func(image row, pairs ...string) string {
			return r.imageURL(&image.Image, append(pairs, "tab", "findings")...)
		}))
}

func scannedAt(image *catalogapi.Image) time.Time {
	if image.SBOM == nil {
		return time.Time{}
	}
	return image.SBOM.CompletedAt.Time
}

// imagesNamed returns the images that a parameter can mean: see imageParams.
func imagesNamed(r *request, param string) ([]*query.KnownImage, error) {
	images, err := r.view.LookUpImages(r.params.Get(param), r.params.Get(param+".platform"))
	unscanned := keep(images, func(image *query.KnownImage) bool { return image.Digest == "" })
	if r.isSet(param+".unscanned") && len(unscanned) > 0 {
		return unscanned[:1], nil
	}
	// One image's digest can be that of another's manifest too.
	digest := inventory.DigestIn(r.params.Get(param))
	exact := keep(images, func(image *query.KnownImage) bool { return image.Digest == digest })
	if digest != "" && len(exact) > 0 {
		return exact, nil
	}
	return images, err
}

// choiceTable lets the user choose which of some images a parameter means.
func choiceTable(r *request, param, title string, images []*query.KnownImage) *table {
	type row = *query.KnownImage
	t := newTable(r, tableSpec[row]{
		ID: param + "-choices", Title: title, Noun: "image", IsSecondary: true, Rows: images, Order: "-scanned", PageSize: 20,
		Columns: []column[row]{
			{
				Key: "image", Title: "Image", Class: "wide", Text: func(image row) string { return joined(image.Refs) },
				Cell: func(image row) cell {
					return cellOf(link(imageName(&image.Image), r.with(imageParams(param, &image.Image)...)))
				},
			},
			{
				Key: "digest", Title: "Digest", Text: func(image row) string { return image.Digest },
				Cell: func(image row) cell { return cellOf(digestPart(cmp.Or(image.Digest, "not known"))) },
			},
			{Key: "platform", Title: "Platform", Text: func(image row) string { return image.Platform }},
			{Key: "scanned", Title: "Scanned", Time: func(image row) time.Time { return scannedAt(&image.Image) }},
			{Key: "from", Title: "First ran", Time: func(image row) time.Time { return image.Ran.From }},
			partColumn("to", "Last ran", func(image row) part {
				if image.InScope {
					return badge("in use", "info")
				}
				return endPart(image.Ran)
			}),
		},
	})
	t.Note = fmt.Sprintf("%.200s stands for %s. Choose one.", r.params.Get(param), plural(len(images), "image"))
	return t
}

// imageScanPage leads from an ImageScan to its image.
func imageScanPage(r *request) (*page, error) {
	images, err := r.view.LookUpImages(r.http.PathValue("namespace")+"/"+r.http.PathValue("name"), "")
	if err != nil {
		return nil, err
	}
	if len(images) > 1 {
		return &page{Redirect: r.link("/image", "name", r.http.PathValue("namespace")+"/"+r.http.PathValue("name"))}, nil
	}
	return &page{Redirect: r.imageURL(&images[0].Image)}, nil
}

// DownloadedImage returns the image that a link to /download names.
func DownloadedImage(httpRequest *http.Request, view *query.View) (*query.KnownImage, error) {
	r, err := newRequest(httpRequest, view)
	if err != nil {
		return nil, err
	}
	images, err := imagesNamed(r, "name")
	if err != nil {
		return nil, err
	}
	if len(images) > 1 {
		return nil, badRequest("%.200q stands for %d images: download the SBOM from one image's page", r.params.Get("name"),
			len(images))
	}
	return images[0], nil
}
