package ui

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

func (r *request) advisoryURL(name string, pairs ...string) string {
	return r.link("/advisories/"+url.PathEscape(name), pairs...)
}

// workloadURL returns "" for a workload whose namespace has been deleted and made again, because its URL is the new
// one's.
func (r *request) workloadURL(w summary.WorkloadKey, pairs ...string) string {
	if w.NamespaceDeleted && r.view.NamespaceExists(w.Namespace) {
		return ""
	}
	path := "/workloads/" + url.PathEscape(w.Namespace) + "/" + url.PathEscape(w.Kind) + "/" + url.PathEscape(w.Name)
	return r.link(path, pairs...)
}

// keyNamed takes a workload as Kind/name.
func keyNamed(namespace, workload string, namespaceDeleted bool) summary.WorkloadKey {
	kind, name, _ := strings.Cut(workload, "/")
	return summary.WorkloadKey{Namespace: namespace, Kind: kind, Name: name, NamespaceDeleted: namespaceDeleted}
}

// workloadColumns returns those that name the workload of a row. A key without a Kind is for unlisted workloads.
func workloadColumns[T any](r *request, of func(T) summary.WorkloadKey) []column[T] {
	return []column[T]{
		{
			Key: "workload", Title: "Workload", Class: "wide",
			Text: func(row T) string { return workloadText(of(row)) },
			Cell: func(row T) cell {
				if w := of(row); w.Kind != "" {
					return cellOf(link(w.String(), r.workloadURL(w)))
				}
				return cellOf(badge(workloadText(of(row)), "unknown"))
			},
		},
		{
			Key: "namespace", Title: "Namespace",
			Text: func(row T) string { return inventory.NamespaceText(of(row).Namespace, of(row).NamespaceDeleted) },
			Cell: func(row T) cell {
				if of(row).NamespaceDeleted {
					return cellOf(text(of(row).Namespace), badge("deleted", "plain"))
				}
				return cellOf(text(of(row).Namespace))
			},
		},
	}
}

func workloadText(w summary.WorkloadKey) string {
	if w.Kind == "" {
		return "Workloads that are not listed yet"
	}
	return w.String()
}

func ownerColumn[T any](r *request, of func(T) []string) column[T] {
	return column[T]{
		Key: "owner", Title: "Owner",
		Text: func(row T) string { return joined(of(row)) },
		Cell: func(row T) cell { return cellOf(r.ownerParts(of(row))...) },
	}
}

const noOwner = "No owner"

func (r *request) ownerParts(owners []string) []part {
	if len(owners) == 0 {
		return []part{faint(noOwner)}
	}
	return firstFew(partsOf(owners, func(owner string) part { return link(owner, r.with("owner", owner)) }), 3)
}

func ownersOf(w *catalogapi.Workload) []string {
	if w.Owner == "" {
		return nil
	}
	return []string{w.Owner}
}

// imageName returns an image's first ref, without a digest.
func imageName(image *catalogapi.Image) string {
	if len(image.Refs) == 0 {
		return cmp.Or(inventory.ShortDigest(image.Digest), "An image whose name you may not see")
	}
	name, _, _ := strings.Cut(image.Refs[0], "@")
	return name
}

// pinnedName returns the name that means only this image, for each of its platforms.
func pinnedName(image *catalogapi.Image) string {
	if image.Digest == "" || len(image.Refs) == 0 {
		return image.Name()
	}
	return imageName(image) + "@" + image.Digest
}

// imageParams returns the parameters that make a request's imageNamed choose an image.
func imageParams(param string, image *catalogapi.Image) []string {
	unscanned := ""
	if image.Digest == "" {
		unscanned = "true"
	}
	return []string{param, pinnedName(image), param + ".platform", image.Platform, param + ".unscanned", unscanned}
}

func (r *request) imageURL(image *catalogapi.Image, pairs ...string) string {
	return r.link("/image", append(imageParams("name", image), pairs...)...)
}

// imageLink is only text for an image that no scan has.
func (r *request) imageLink(image *catalogapi.Image) part {
	if image.ID == "" {
		return text(imageName(image))
	}
	return link(imageName(image), r.imageURL(image))
}

func digestPart(digest string) part {
	return part{Text: inventory.ShortDigest(digest), Class: "code", Title: digest}
}

func imageColumns[T any](r *request, of func(T) *catalogapi.Image) []column[T] {
	return []column[T]{
		{
			Key: "image", Title: "Image", Class: "wide",
			Text: func(row T) string { return joined(of(row).Refs) },
			Cell: func(row T) cell {
				image := of(row)
				c := cellOf(r.imageLink(image)).below(digestPart(image.Digest))
				if others := len(image.Refs) - 1; others > 0 {
					c = c.below(part{Text: "and " + plural(others, "other name"), Title: joined(image.Refs)})
				}
				if image.ByTag {
					c = c.below(badge("known by tag", "unknown"))
				}
				return c
			},
		},
		{Key: "digest", Text: func(row T) string { return of(row).Digest }},
	}
}

// periodColumns returns none unless the request is about the past.
func periodColumns[T any](r *request, of func(T) summary.Span) []column[T] {
	if !r.isPast() {
		return nil
	}
	return ranColumns(r, of)
}

// ranColumns is for a span that covers several periods, which may have pauses between them.
func ranColumns[T any](r *request, of func(T) summary.Span) []column[T] {
	columns := spanColumns(r, of)
	columns[0].Title, columns[1].Title = "First ran", "Last ran"
	return columns
}

func spanColumns[T any](r *request, of func(T) summary.Span) []column[T] {
	return []column[T]{
		{Key: "from", Title: "From", Time: func(row T) time.Time { return of(row).From }},
		{
			Key: "to", Title: "To",
			Time: func(row T) time.Time { return cmp.Or(of(row).To, r.view.Now()) },
			Text: func(row T) string { return formatEnd(of(row).To) },
			Cell: func(row T) cell { return cellOf(endPart(of(row))) },
		},
	}
}

func formatEnd(to time.Time) string {
	if to.IsZero() {
		return "still running"
	}
	return to.UTC().Format(time.RFC3339)
}

func endPart(span summary.Span) part {
	switch {
	case span.From.IsZero():
		return part{}
	case span.To.IsZero():
		return badge("still running", "info")
	}
	return timePart(span.To)
}

func spanOf(period *catalogapi.Period) summary.Span {
	if period == nil {
		return summary.Span{}
	}
	return summary.Span{From: period.From, To: period.To}
}
