package ui

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

type compareData struct {
	// From and To fill in the form. Sides is set once both mean one image each.
	From, To string
	Sides    []fact
	SwapURL  string
}

func comparePage(r *request) (*page, error) {
	data := &compareData{From: r.params.Get("from"), To: r.params.Get("to")}
	p := &page{Template: "compare.html", Section: "/diff", Title: "Compare two images", Data: data}
	if data.From == "" || data.To == "" {
		return p, nil
	}

	var sides []*query.KnownImage
	for _, side := range [][2]string{{"from", "From which image?"}, {"to", "To which image?"}} {
		images, err := imagesNamed(r, side[0])
		switch {
		case err != nil:
			p.Problem, p.Tables = newProblem(r, httperror.From(err)), nil
			return p, nil
		case len(images) > 1:
			p.Tables = append(p.Tables, choiceTable(r, side[0], side[1], images))
		}
		sides = append(sides, images[0])
	}
	if len(p.Tables) == 0 {
		if err := data.compare(r, p, sides[0], sides[1]); err != nil {
			p.Problem = newProblem(r, httperror.From(err))
		}
	}
	return p, nil
}

func (d *compareData) compare(r *request, p *page, from, to *query.KnownImage) error {
	var (
		packages [2][]sbom.Package
		answer   catalogapi.Verdict
	)
	for i, image := range []*query.KnownImage{from, to} {
		contents, err := r.view.Contents(r.ctx, image)
		if err != nil {
			return err
		}
		if contents == nil {
			message := fmt.Sprintf("the packages of %s are not known: %s: %s", imageName(&image.Image), image.Reason,
				image.Message)
			return &httperror.Error{Status: http.StatusConflict, Message: message}
		}
		packages[i] = contents.Packages
		for _, file := range contents.Unreadable {
			message := fmt.Sprintf("%s: %s could not be read: %s", imageName(&image.Image), cmp.Or(file.Path, "a file"),
				file.Reason)
			answer.Missing = append(answer.Missing, catalogapi.Reason{Kind: "FileUnreadable", Message: message})
		}
		d.Sides = append(d.Sides, fact{[]string{"From", "To"}[i], []part{
			r.imageLink(&image.Image), digestPart(image.Digest), text(image.Platform),
			faint("scanned " + formatTime(scannedAt(&image.Image))),
		}})
	}
	d.From, d.To = pinnedName(&from.Image), pinnedName(&to.Image)
	d.SwapURL = r.link("/diff", append(imageParams("from", &to.Image), imageParams("to", &from.Image)...)...)

	changes := sbom.Diff(packages[0], packages[1])
	switch {
	case len(changes) > 0:
		answer.Answer, answer.Summary = catalogapi.Yes, "They differ in "+plural(len(changes), "package")+"."
	case len(answer.Missing) > 0:
		answer.Answer, answer.Summary = catalogapi.NotCertain, "The packages that could be read are the same."
	default:
		answer.Answer, answer.Summary = catalogapi.No, "They have the same packages, with the same licences."
	}
	p.Verdict = newVerdict(r, answer, headlines{yes: "Different", no: "The same"})
	p.Tables = []*table{changesTable(r, changes)}
	return nil
}

var changeTones = map[string]string{
	catalogapi.Added: "good", catalogapi.Removed: "critical", catalogapi.Changed: "info", catalogapi.Relicensed: "high",
}

func changesTable(r *request, changes []catalogapi.Change) *table {
	type row = *catalogapi.Change
	licenses := func(c row) string {
		if c.Licenses == nil {
			return ""
		}
		return cmp.Or(joined(c.Licenses.From), "not known") + " → " + cmp.Or(joined(c.Licenses.To), "not known")
	}
	return newTable(r, tableSpec[row]{
		ID: "changes", Noun: "change", Rows: pointersTo(changes),
		Empty: "There is no difference to list. Choose another image above.",
		Columns: []column[row]{
			{
				Key: "package", Title: "Package", Class: "wide", Text: func(c row) string { return c.Name },
				Cell: func(c row) cell { return cellOf(link(c.Name, r.link("/find", "package", c.Name)), faint(c.Type)) },
			},
			{Key: "type", Text: func(c row) string { return c.Type }},
			partColumn("change", "Change", func(c row) part { return badge(c.Change, changeTones[c.Change]) }),
			partColumn("from", "From", func(c row) part { return code(joined(slices.Concat(c.From, c.Version))) }),
			partColumn("to", "To", func(c row) part { return code(joined(slices.Concat(c.To, c.Version))) }),
			{Key: "licenses", Title: "Licences", Class: "wide", Text: licenses},
		},
	})
}
