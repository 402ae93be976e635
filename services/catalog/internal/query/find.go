package query

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

const maxSimilar = 10

// Find says what runs a package, and what could not be searched.
func (v *View) Find(ctx context.Context, asked catalogapi.Query) (*catalogapi.FindResult, error) {
	q, err := match.Parse(asked.Package, asked.Version, asked.Licenses)
	if err = cmp.Or(err, v.checkNamespace(asked.Namespace)); err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	images, gaps := v.survey(asked.Namespace)
	candidates, named, err := v.candidates(ctx, q)
	if err != nil {
		return nil, err
	}
	found := &catalogapi.FindResult{Gaps: gaps, Images: []catalogapi.Image{}}
	found.InScope = asked.InScope
	found.Matches = locate(candidates, q.Match, images)
	if err := q.Check(sync.OnceValue(func() []sbom.Package { return held(candidates, images) })); err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	if q.HasLicenses() {
		found.UnknownLicenses = countUnknownLicenses(q, candidates, named, images)
	}
	for i, file := range found.UnreadableFiles {
		found.UnreadableFiles[i].Similar = q.ResemblesFile(file.Path)
	}
	if len(found.Matches) == 0 {
		if found.Similar, err = v.similar(ctx, q, candidates, images); err != nil {
			return nil, err
		}
	}
	listImages(found, images)
	found.Verdict = inventory.Decide(len(found.Images), found.Gaps)
	return found, nil
}

func (v *View) checkNamespace(name string) error {
	exists := !v.listsAllNamespaces() || slices.ContainsFunc(v.namespaces, func(n corev1.Namespace) bool { return n.Name == name })
	if name != "" && (!exists || len(validation.IsDNS1123Label(name)) > 0) {
		return refuse(http.StatusBadRequest, "there is no namespace %.100q", name)
	}
	return nil
}

// candidates returns all that could match. named is set if they are all the packages of those names, whatever their licences.
func (v *View) candidates(ctx context.Context, q *match.Query) (entries []index.Entry, named bool, err error) {
	packages := v.catalog.Index
	if named = q.HasNames(); named {
		entries, err = packages.Search(ctx, index.ByName, q.Keys(packages.Terms(index.ByName)))
	}
	if q.HasLicenses() && (!named || errors.Is(err, index.ErrTooMany)) {
		named = false
		entries, err = packages.Search(ctx, index.ByLicense, q.Licenses(packages.Terms(index.ByLicense)))
	}
	return entries, named, tooMany(err)
}

func tooMany(err error) error {
	if errors.Is(err, index.ErrTooMany) {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	return err
}

func countUnknownLicenses(q *match.Query, candidates []index.Entry, named bool, images []*used) (count int) {
	if named {
		unknown := slices.DeleteFunc(slices.Clone(candidates), func(entry index.Entry) bool { return len(entry.Licenses) > 0 })
		for _, m := range locate(unknown, q.MatchIgnoringLicense, images) {
			count += len(slices.Compact(slices.Sorted(slices.Values(m.Images))))
		}
		return count
	}
	for _, image := range images {
		if len(image.documents) > 0 {
			count += image.documents[0].UnknownLicenses
		}
	}
	return count
}

// similar takes the packages that have the very name too, since they make others less likely to be meant.
func (v *View) similar(ctx context.Context, q *match.Query, named []index.Entry, images []*used) (names []string, err error) {
	entries, err := v.catalog.Index.Search(ctx, index.ByName, q.SimilarKeys(v.catalog.Index.Terms(index.ByName)))
	if err != nil {
		return nil, tooMany(err)
	}
	entries = append(entries, named...)
	slices.SortFunc(entries, func(a, b index.Entry) int { return cmp.Compare(a.ID, b.ID) })
	entries = slices.CompactFunc(entries, func(a, b index.Entry) bool { return a.ID == b.ID })
	var candidates []match.Candidate
	for _, m := range locate(entries, anything, images) {
		candidates = append(candidates, match.Candidate{Package: m.Package, Images: m.Images})
	}
	for _, p := range q.Similar(candidates) {
		names = append(names, p.Name)
	}
	// The shortest are the closest.
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	names = slices.Compact(names)
	return names[:min(len(names), maxSimilar)], nil
}
