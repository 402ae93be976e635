package query

import (
	"context"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/vuln/osv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

const sourcesNotNamed = "Another scanner's SBOM may not name the source packages."

// AffectedBy is like Affected for an OSV record. It searches the index, so it needs no matcher and no database.
func (v *View) AffectedBy(
	ctx context.Context, record *osv.Record, request catalogapi.FindingsQuery,
) (*FindingsAnswer, error) {
	// A record does not say whether it is exploited, and often has no severity. These filters would then give "no".
	if request.Advisory != "" || request.KnownExploited || len(request.Severities) > 0 {
		return nil, errorf(Invalid, "advisory, kev and severity do not apply to an OSV record: leave them out")
	}
	if !request.IsZero() {
		return v.pastAffectedBy(ctx, record, request)
	}
	s, err := v.selectImages(request)
	if err != nil {
		return nil, err
	}
	finder := newImageFinder(v.postings, s.images)
	found := &search{corpus: &currentCorpus{Index: v.catalog.Index, images: s.images, imageFinder: finder}}
	outcomes, err := found.evaluate(ctx, record)
	if err != nil {
		return nil, err
	}

	in := v.newInquiry(request, s)
	outcomes.addTo(in, record)
	if answer := in.list(); answer.Answer == catalogapi.Yes {
		return answer, nil
	}
	if err := found.addSimilarToRecord(ctx, record, &in.result); err != nil {
		return nil, err
	}
	return in.list(), nil
}

// evaluate returns what a record says of the packages in the corpus.
func (s *search) evaluate(ctx context.Context, record *osv.Record) (_ *recordOutcomes, err error) {
	if s.candidates, err = s.corpus.Search(ctx, index.ByName, record.Keys()); err != nil {
		return nil, searchError(err)
	}
	outcomes := &recordOutcomes{
		advisory: &record.Advisory,
		findings: map[recordFindingKey]*exposure.Finding{},
		entries:  make([][]exposure.Entry, s.corpus.size()),
		gaps:     make([][]string, s.corpus.size()),
	}
	for i := range s.candidates {
		images := s.corpus.imagesWith(s.candidates[i].ID)
		if len(images) == 0 {
			continue
		}
		outcome, err := record.Evaluate(ctx, s.candidates[i].Package)
		if err != nil {
			return nil, badRequest(err)
		}
		outcomes.add(&s.candidates[i].Package, outcome, images)
	}
	return outcomes, nil
}

// addSimilarToRecord adds the names of the packages in the corpus that the record's author may have meant.
func (s *search) addSimilarToRecord(ctx context.Context, record *osv.Record, result *catalogapi.FindingsResult) error {
	if !record.CanFindSimilar() {
		result.Matching.Gaps = append(result.Matching.Gaps, catalogapi.MatchGap{
			Kind:    catalogapi.GapRecordNotEvaluated,
			Message: "The record names too many packages to look for similar names: split it.",
		})
		return nil
	}
	candidates, err := s.similarCandidates(ctx, record.SimilarKeys(s.corpus.Terms(index.ByName)))
	if err != nil {
		return err
	}
	similar, err := record.Similar(ctx, candidates)
	if err != nil {
		return badRequest(err)
	}
	result.Similar = closestNames(similar)
	return nil
}

// recordFindingKey leaves out a package's group and licences, by which it can have several entries in the index.
type recordFindingKey struct {
	name, version, purl, path string
	uncertain                 bool
}

// recordOutcomes collects what a record says of the images of a selection.
type recordOutcomes struct {
	advisory *catalogapi.Advisory
	findings map[recordFindingKey]*exposure.Finding
	// entries and gaps have an element for each image.
	entries [][]exposure.Entry
	gaps    [][]string
}

func (r *recordOutcomes) add(p *catalogapi.Package, outcome osv.Outcome, images []int) {
	key := recordFindingKey{name: p.Name, version: p.Version, purl: p.PURL, path: p.Path, uncertain: outcome.Uncertain}
	if outcome.Affected && r.findings[key] == nil {
		r.findings[key] = &exposure.Finding{
			Advisory:  r.advisory,
			Package:   &catalogapi.Package{Name: p.Name, Version: p.Version, PURL: p.PURL, Path: p.Path},
			Fix:       outcome.Fix,
			Uncertain: outcome.Uncertain,
		}
	}
	for _, image := range images {
		if outcome.Affected {
			r.entries[image] = append(r.entries[image], exposure.Entry{Finding: r.findings[key]})
		} else if outcome.Gap != "" {
			r.gaps[image] = append(r.gaps[image], outcome.Gap)
		}
	}
}

// addTo gives an inquiry its findings and gaps.
func (r *recordOutcomes) addTo(in *inquiry, record *osv.Record) {
	gaps := matchGaps{}
	for _, message := range record.Unsupported() {
		gaps[matchGapKey{kind: catalogapi.GapRecordNotEvaluated, message: message}] = nil
	}
	for i, image := range in.selection.images {
		in.Images[i].Entries = slices.Values(r.entries[i])
		for _, message := range r.gaps[i] {
			gaps.add(catalogapi.GapRecordNotEvaluated, message, image)
		}
		// The index knows a source package only from a package URL's qualifier, which other scanners may not write.
		if image.isSearchable() && isExternal(image.SBOM) && record.MayNameSource() {
			gaps.add(catalogapi.GapSBOMIncomplete, sourcesNotNamed, image)
		}
	}
	in.result.FromRecord, in.result.Matching.Gaps = true, gaps.list()
}

func isExternal(stored *stocktake.SBOM) bool { return stored == nil || stored.Scanner == "" }
