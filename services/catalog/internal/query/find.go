package query

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/anchore/packageurl-go"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/versions"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

const maxSimilar = 10

// Find says what runs a package now, and what it could not search.
func (v *View) Find(ctx context.Context, q inventory.Query) (*inventory.Found, error) {
	within, err := versions.Parse(q.Version)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	if err := v.check(q); err != nil {
		return nil, err
	}
	entries, err := v.search(ctx, q)
	if err != nil {
		return nil, err
	}
	images, gaps := v.survey(q.Namespace)
	found := join(entries, within, images, q.Namespace)
	found.Gaps = gaps
	if found.Near, err = v.near(ctx, q, entries, within, images); err != nil {
		return nil, err
	}
	if len(entries) == 0 && len(q.Package) >= 3 && !strings.ContainsAny(q.Package, "*:") {
		similar, _ := v.catalog.Index.Search(ctx, q.Package+"*", "") // with too many, none is suggested
		for _, match := range join(similar, nil, images, q.Namespace).Matches {
			found.Similar = append(found.Similar, match.Name)
		}
		found.Similar = slices.Compact(found.Similar)
		found.Similar = found.Similar[:min(len(found.Similar), maxSimilar)]
	}
	return found, nil
}

var (
	withVersion = regexp.MustCompile(`.@v?[0-9]|^[^:]+:[^:]+:[0-9]`)
	expression  = regexp.MustCompile(` (AND|OR) `)
)

// check refuses what could only ever be answered "no".
func (v *View) check(q inventory.Query) error {
	switch {
	case !isURL(q.Package) && withVersion.MatchString(q.Package):
		return refuse(http.StatusBadRequest, "%.200q holds a version: give the name and the version apart", q.Package)
	case expression.MatchString(q.License):
		return refuse(http.StatusBadRequest, "%.200q is an expression: ask for one licence at a time", q.License)
	case q.Namespace != "" && v.allNamespaces && !slices.ContainsFunc(v.namespaces, func(n corev1.Namespace) bool { return n.Name == q.Namespace }):
		return refuse(http.StatusBadRequest, "there is no namespace %.100q", q.Namespace)
	}
	return nil
}

func isURL(text string) bool { return strings.HasPrefix(strings.ToLower(text), "pkg:") }

func (v *View) search(ctx context.Context, q inventory.Query) ([]index.Entry, error) {
	if q.Package == "" && q.License == "" {
		return nil, refuse(http.StatusBadRequest, "give a package's name or URL, or a licence")
	}
	name, byURL := q.Package, isURL(q.Package)
	url, err := packageurl.FromString(strings.Replace(q.Package, "/@", "/%40", 1)) // as people write an npm scope
	if byURL && err != nil {
		return nil, refuse(http.StatusBadRequest, "%.200q is not a package URL, such as pkg:npm/lodash@4.17.21: %v", q.Package, err)
	} else if byURL {
		name = url.Name
	}
	entries, err := v.catalog.Index.Search(ctx, name, q.License)
	if errors.Is(err, index.ErrTooMany) {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	return slices.DeleteFunc(entries, func(entry index.Entry) bool { return byURL && !describes(url, entry.URL()) }), err
}

// describes reports whether a package has all that a URL gives.
func describes(wanted, has packageurl.PackageURL) bool {
	qualifiers := has.Qualifiers.Map()
	return wanted.Type == has.Type && (strings.Contains(wanted.Name, "*") || index.Fold(wanted.Name) == index.Fold(has.Name)) &&
		strings.EqualFold(cmp.Or(wanted.Namespace, has.Namespace), has.Namespace) && sameVersion(wanted, has) &&
		!slices.ContainsFunc(wanted.Qualifiers, func(q packageurl.Qualifier) bool { return qualifiers[q.Key] != q.Value })
}

func sameVersion(wanted, has packageurl.PackageURL) bool {
	exact, err := versions.Parse(wanted.Version)
	same, _ := exact.Holds(has.Type, has.Version)
	return wanted.Version == has.Version || same && err == nil
}

// join finds the images that hold the entries which are within a range, or may be.
func join(entries []index.Entry, within versions.Range, images []*running, namespace string) *inventory.Found {
	slices.SortFunc(entries, func(a, b index.Entry) int { return cmp.Compare(a.ID, b.ID) })
	var (
		ids   []index.ID
		found = &inventory.Found{Matches: []inventory.Match{}, Images: []inventory.Image{}}
	)
	for _, entry := range entries {
		var kind string
		if within != nil { // reading a URL takes longer than all the rest
			kind = entry.URL().Type
		}
		if holds, err := within.Holds(kind, entry.Version); holds || err != nil {
			ids, found.Matches = append(ids, entry.ID), append(found.Matches, inventory.Match{Package: entry.Package, Uncertain: err != nil})
		}
	}
	holders := slices.DeleteFunc(slices.Clone(images), func(image *running) (lacks bool) {
		lacks = true
		for _, document := range image.documents {
			document.Shared(ids, func(int) { lacks = false })
		}
		return lacks
	})
	slices.SortFunc(holders, func(a, b *running) int { return inventory.CompareImages(a.Image, b.Image) })
	for at, image := range holders {
		found.Images = append(found.Images, narrowed(image.Image, namespace))
		for _, document := range image.documents {
			document.Shared(ids, func(i int) { found.Matches[i].Images = append(found.Matches[i].Images, at) })
		}
	}
	found.Matches = merged(found.Matches)
	return found
}

func narrowed(image inventory.Image, namespace string) inventory.Image {
	listed := len(image.Workloads)
	image.Workloads = slices.DeleteFunc(slices.Clone(image.Workloads), func(w stocktake.Workload) bool { return namespace != "" && w.Namespace != namespace })
	slices.SortFunc(image.Workloads, func(a, b stocktake.Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	image.WorkloadCount -= int32(listed - len(image.Workloads))
	image.SBOM = nil
	return image
}

// merged sorts the matches that some image holds, and joins those that differ only in how a format spells their licences.
func merged(matches []inventory.Match) []inventory.Match {
	matches = slices.DeleteFunc(matches, func(m inventory.Match) bool { return m.Images == nil })
	slices.SortFunc(matches, func(a, b inventory.Match) int { return sbom.Compare(a.Package, b.Package) })
	kept := matches[:0]
	for _, match := range matches {
		if last := len(kept) - 1; last >= 0 && kept[last].Name == match.Name && kept[last].Version == match.Version && kept[last].PURL == match.PURL {
			match.Images = slices.Sorted(slices.Values(append(kept[last].Images, match.Images...)))
			match.Licenses = slices.Compact(slices.Sorted(slices.Values(append(kept[last].Licenses, match.Licenses...))))
			kept = kept[:last]
		}
		match.Images = slices.Compact(match.Images)
		kept = append(kept, match)
	}
	return kept
}
