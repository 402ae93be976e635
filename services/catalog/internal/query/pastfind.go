package query

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
)

// maxPastImages limits the entries of an answer about the past, and so its memory.
const maxPastImages = 100_000

var errTooManyPeriods = errorf(Invalid,
	"more than %d periods match: ask about a shorter time, or about one namespace", maxPastImages)

// pastCorpus is the runs of a selection. Its images are their indexes.
type pastCorpus struct {
	*archive.Archive
	selection *past.Selection
	finder    *past.Finder
}

func (p *pastView) newCorpus(s *past.Selection) *pastCorpus {
	return &pastCorpus{Archive: p.catalog.Archive, selection: s, finder: s.PackageFinder()}
}

func (c *pastCorpus) Search(ctx context.Context, kind index.TermKind, terms []string) ([]index.Entry, error) {
	entries, err := c.Archive.Search(ctx, kind, terms)
	if errors.Is(err, index.ErrTooManyMatches) {
		return c.searchSelected(ctx, kind, sets.New(terms...))
	}
	ids := make([]index.ID, len(entries))
	for i := range entries {
		ids[i] = entries[i].ID
	}
	return entries, errors.Join(err, c.finder.Load(ctx, ids))
}

// searchSelected reads every package of the selected runs, which can be far fewer than the history has.
func (c *pastCorpus) searchSelected(
	ctx context.Context, kind index.TermKind, terms sets.Set[string],
) (found []index.Entry, _ error) {
	ids, err := c.finder.LoadAll(ctx)
	if err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(ids, index.MaxMatches) {
		entries, err := c.Packages(ctx, chunk)
		if err != nil {
			return nil, err
		}
		isOther := func(entry index.Entry) bool { return !terms.HasAny(index.TermsOf(&entry.Package, kind)...) }
		if found = append(found, slices.DeleteFunc(entries, isOther)...); len(found) > index.MaxMatches {
			return nil, index.ErrTooManyMatches
		}
	}
	return found, nil
}

func (c *pastCorpus) imagesWith(id index.ID) []int { return c.finder.RunsWith(id) }

func (c *pastCorpus) size() int { return len(c.selection.Runs) }

func (c *pastCorpus) unknownLicenses() (count int) {
	counted := sets.New[uint64]()
	for i := range c.selection.Runs {
		if run := &c.selection.Runs[i]; len(run.Sources) > 0 && !counted.Has(run.Image.Content) {
			counted.Insert(run.Image.Content)
			count += int(run.Sources[0].UnknownLicenses)
		}
	}
	return count
}

// findPast is Find for a question about the past.
func (v *View) findPast(ctx context.Context, request catalogapi.Query) (*catalogapi.FindResult, error) {
	query, err := match.Parse(request.Package, request.Version, request.Licenses)
	if err != nil {
		return nil, badRequest(err)
	}
	p := v.past()
	s, err := p.selectRuns(scopeOf(request), past.Request{})
	if err != nil {
		return nil, err
	}
	result, err := v.search(ctx, &search{corpus: p.newCorpus(s.Selection), query: query}, s.gaps)
	if err != nil {
		return nil, err
	}

	matching := newRunSet(s.Selection)
	for i := range result.Matches {
		result.Matches[i].Images = sortedUnique(result.Matches[i].Images)
		matching.add(result.Matches[i].Images...)
	}
	lister := s.NewLister(len(matching.list))
	for i := range result.Matches {
		if result.Matches[i].Images = lister.Add(result.Matches[i].Images, past.Always); len(lister.Images) > maxPastImages {
			return nil, errTooManyPeriods
		}
	}
	result.Images, result.Joined = lister.Images, lister.Joined
	result.Verdict = inventory.Decide(s.CountImages(matching.list), result.Gaps)
	return result, nil
}

// runSet holds distinct indexes of runs.
type runSet struct {
	has  []bool
	list []int
}

func newRunSet(s *past.Selection) *runSet { return &runSet{has: make([]bool, len(s.Runs))} }

func (s *runSet) add(runs ...int) {
	for _, run := range runs {
		if !s.has[run] {
			s.has[run], s.list = true, append(s.list, run)
		}
	}
}
