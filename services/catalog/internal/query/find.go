package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

const maxSimilarNames = 10

// corpus is the images of a question that the caller may see, now or in the past. They are numbered from zero.
type corpus interface {
	Terms(kind index.TermKind) []string
	// Search may also return packages that are in none of the images.
	Search(ctx context.Context, kind index.TermKind, terms []string) ([]index.Entry, error)
	// imagesWith returns the images that contain a package which Search has returned. They are not sorted, and may repeat.
	imagesWith(id index.ID) []int
	size() int
	// unknownLicenses counts the packages that have no licence, once per image.
	unknownLicenses() int
}

// search holds the intermediate results of one call to Find.
type search struct {
	corpus corpus
	query  *match.Query

	// candidates holds the packages in the index that could match. They may be in any image, visible or not.
	candidates []index.Entry
	// candidatesByName is true if candidates has every package with a requested name, whatever its licence.
	candidatesByName bool
}

// Find returns the workloads that run a matching package, what could not be searched, and the verdict.
func (v *View) Find(ctx context.Context, request catalogapi.Query) (*catalogapi.FindResult, error) {
	if !request.IsZero() {
		return v.findPast(ctx, request)
	}
	result, matching, err := v.find(ctx, request)
	if err != nil {
		return nil, err
	}
	result.Images = make([]catalogapi.Image, len(matching.images))
	for i, image := range matching.images {
		result.Images[i] = matching.asMatch(image)
	}
	return result, nil
}

// SharedFind is Find with a result that other requests share.
func (v *View) SharedFind(ctx context.Context, request catalogapi.Query) (*catalogapi.FindResult, error) {
	return memoized(ctx, v, "find "+request.Encode(), scopeOf(request),
		func(ctx context.Context) (*catalogapi.FindResult, error) {
			return v.Find(ctx, request)
		})
}

// find returns the result without its Images, and the images that belong there.
func (v *View) find(ctx context.Context, request catalogapi.Query) (*catalogapi.FindResult, *selection, error) {
	query, err := match.Parse(request.Package, request.Version, request.Licenses)
	if err != nil {
		return nil, nil, badRequest(err)
	}
	s, err := v.selectImages(scopeOf(request))
	if err != nil {
		return nil, nil, err
	}

	searched := &currentCorpus{Index: v.catalog.Index, images: s.images, imageFinder: v.finder}
	if s.keeps != nil {
		searched.imageFinder = newImageFinder(v.postings, s.images)
	}
	result, err := v.search(ctx, &search{corpus: searched, query: query}, s.gaps)
	if err != nil {
		return nil, nil, err
	}
	s.images = keepMatching(s.images, result.Matches)
	result.Verdict = inventory.Decide(len(s.images), result.Gaps)
	return result, s, nil
}

// scopeOf returns the part of a search that selects workloads.
func scopeOf(q catalogapi.Query) catalogapi.FindingsQuery {
	return catalogapi.FindingsQuery{Namespace: q.Namespace, Owner: q.Owner, InScope: q.InScope, When: q.When}
}

// search returns the matches, with the corpus's numbers for their images, and all gaps.
func (v *View) search(ctx context.Context, s *search, gaps catalogapi.Gaps) (*catalogapi.FindResult, error) {
	if err := s.loadCandidates(ctx); err != nil {
		return nil, err
	}
	// A query that looks mistaken gets an error, so that it cannot be answered with "no".
	if err := s.query.Check(sync.OnceValue(s.visibleCandidates)); err != nil {
		return nil, badRequest(err)
	}

	result := &catalogapi.FindResult{Matches: s.findMatches(s.candidates, s.query.Match), Gaps: gaps}
	if len(result.Matches) == 0 {
		if err := s.query.CheckNotAdvisory(v.catalog.Findings.Snapshot().Knows); err != nil {
			return nil, badRequest(err)
		}
	}
	return result, s.addQueryGaps(ctx, result)
}

// validateNamespace rejects a mistyped namespace. It reveals whether a namespace exists only to a caller who may list
// namespaces.
func (v *View) validateNamespace(name string) error {
	if name == "" {
		return nil
	}

	isValid := len(validation.IsDNS1123Label(name)) == 0
	if !isValid || (v.seesAllNamespaces() && v.namespace(name) == nil) {
		return errorf(Invalid, "there is no namespace %.100q", name)
	}
	return nil
}

// loadCandidates searches the index by name. It searches by licence if the query has no names, or if its names match
// too many packages.
func (s *search) loadCandidates(ctx context.Context) error {
	var err error
	if s.query.HasNames() {
		s.candidates, err = s.corpus.Search(ctx, index.ByName, s.query.Keys(s.corpus.Terms(index.ByName)))
		s.candidatesByName = !errors.Is(err, index.ErrTooManyMatches)
	}
	if s.query.HasLicenses() && !s.candidatesByName {
		s.candidates, err = s.corpus.Search(ctx, index.ByLicense, s.query.Licenses(s.corpus.Terms(index.ByLicense)))
	}
	return searchError(err)
}

// visibleCandidates returns the candidates that the corpus contains. Using the others could reveal what runs in scans
// that the caller may not read.
func (s *search) visibleCandidates() []sbom.Package {
	var packages []sbom.Package
	for _, m := range s.findMatches(s.candidates, matchAll) {
		packages = append(packages, m.Package)
	}
	return packages
}

// addQueryGaps adds the gaps that depend on what the query looks for.
func (s *search) addQueryGaps(ctx context.Context, result *catalogapi.FindResult) error {
	if s.query.HasLicenses() {
		result.UnknownLicenses = s.countUnknownLicenses()
	}
	result.UnreadableFiles = slices.Clone(result.UnreadableFiles) // other requests share the view's list
	for i := range result.UnreadableFiles {
		file := &result.UnreadableFiles[i]
		file.Similar = s.query.ResemblesFile(file.Path)
	}
	if len(result.Matches) > 0 {
		return nil
	}

	var err error
	result.Similar, err = s.similarNames(ctx)
	return err
}

// countUnknownLicenses counts the packages that have no licence and could otherwise match, once per image.
func (s *search) countUnknownLicenses() int {
	count := 0
	if s.candidatesByName {
		hasLicense := func(entry index.Entry) bool { return len(entry.Licenses) > 0 }
		unlicensed := slices.DeleteFunc(slices.Clone(s.candidates), hasLicense)
		for _, m := range s.findMatches(unlicensed, s.query.MatchIgnoringLicense) {
			count += len(sortedUnique(m.Images))
		}
		return count
	}

	// A search by licence returns no unlicensed packages, so every one of them has to count.
	return s.corpus.unknownLicenses()
}

// similarNames returns the names of the packages in the corpus that the user may have meant, closest first.
func (s *search) similarNames(ctx context.Context) ([]string, error) {
	candidates, err := s.similarCandidates(ctx, s.query.SimilarKeys(s.corpus.Terms(index.ByName)))
	if err != nil {
		return nil, err
	}
	return closestNames(s.query.Similar(candidates)), nil
}

// similarCandidates returns the packages in the corpus that are stored under the keys.
func (s *search) similarCandidates(ctx context.Context, keys []string) ([]match.Candidate, error) {
	entries, err := s.corpus.Search(ctx, index.ByName, keys)
	if err != nil {
		return nil, searchError(err)
	}

	// The packages with the exact name are included, because they make it less likely that a similar one was meant.
	entries = append(entries, s.candidates...)
	slices.SortFunc(entries, compareEntryIDs)
	entries = slices.CompactFunc(entries, func(a, b index.Entry) bool { return a.ID == b.ID })

	var candidates []match.Candidate
	for _, m := range s.findMatches(entries, matchAll) {
		candidates = append(candidates, match.Candidate{Package: m.Package, Images: m.Images})
	}
	return candidates, nil
}

func closestNames(similar []sbom.Package) []string {
	var names []string
	for _, p := range similar {
		names = append(names, p.Name)
	}

	// The shortest names are the closest to the query.
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	names = slices.Compact(names)
	return names[:min(len(names), maxSimilarNames)]
}

// searchError reports a search that is too broad as the caller's mistake, and returns any other error unchanged.
func searchError(err error) error {
	if errors.Is(err, index.ErrTooManyMatches) {
		return badRequest(err)
	}
	return err
}

func badRequest(err error) error { return errorf(Invalid, "%v", err) }
