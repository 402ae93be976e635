package exposure

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Listing is the part of a catalogapi.FindingsResult that lists findings. Findings and Advisories are never nil.
type Listing struct {
	Counts
	Findings   []catalogapi.Finding
	Advisories []catalogapi.Advisory
	Exceptions []catalogapi.Exception
	// Images has an index into Question.Images for each of the result's images.
	Images []int
}

// List returns the findings, most urgent first.
func (q *Question) List() *Listing {
	l := lister{
		occurrences: map[*Finding]*[]catalogapi.Occurrence{},
		exceptions:  map[*stocktake.VulnerabilityException]int{},
	}
	l.Counts = q.Visit(func(image int, found []Occurrence) {
		isListed := false
		for i := range found {
			if found[i].Open || q.Excepted {
				l.add(&found[i])
				isListed = true
			}
		}
		if isListed {
			l.Images = append(l.Images, image)
		}
	})
	l.sortFindings()
	return &l.Listing
}

type lister struct {
	Listing
	occurrences map[*Finding]*[]catalogapi.Occurrence
	// exceptions holds indexes into Listing.Exceptions.
	exceptions map[*stocktake.VulnerabilityException]int
}

// add adds a finding of the image that will be appended to Images next.
func (l *lister) add(o *Occurrence) {
	occurrence := catalogapi.Occurrence{Image: len(l.Images), FirstSeen: o.FirstSeen.UTC()}
	if len(o.ExceptedIn) > 0 {
		occurrence.ExceptedIn = make(map[string]int, len(o.ExceptedIn))
		for _, namespace := range slices.Sorted(maps.Keys(o.ExceptedIn)) {
			occurrence.ExceptedIn[namespace] = l.indexOf(o.ExceptedIn[namespace])
		}
	}

	list := l.occurrences[o.Finding]
	if list == nil {
		list = new([]catalogapi.Occurrence)
		l.occurrences[o.Finding] = list
	}
	*list = append(*list, occurrence)
}

func (l *lister) indexOf(e *stocktake.VulnerabilityException) int {
	index, ok := l.exceptions[e]
	if !ok {
		index = len(l.Exceptions)
		l.exceptions[e] = index
		l.Exceptions = append(l.Exceptions, Summarize(e))
	}
	return index
}

func (l *lister) sortFindings() {
	l.Findings = make([]catalogapi.Finding, 0, len(l.occurrences))
	l.Advisories = []catalogapi.Advisory{}
	indexes := map[*catalogapi.Advisory]int{}
	for _, f := range slices.SortedFunc(maps.Keys(l.occurrences), compareFindings) {
		index, ok := indexes[f.Advisory]
		if !ok {
			index = len(l.Advisories)
			indexes[f.Advisory] = index
			l.Advisories = append(l.Advisories, *f.Advisory)
		}
		l.Findings = append(l.Findings, catalogapi.Finding{
			Advisory: index, Package: *f.Package, Fix: f.Fix, Uncertain: f.Uncertain, In: *l.occurrences[f],
		})
	}
}

func compareFindings(a, b *Finding) int {
	if order := catalogapi.CompareAdvisories(a.Advisory, b.Advisory); order != 0 {
		return order
	}
	return cmp.Or(
		sbom.Compare(*a.Package, *b.Package),
		cmp.Compare(a.Fix.State, b.Fix.State),
		slices.Compare(a.Fix.Versions, b.Fix.Versions),
	)
}
