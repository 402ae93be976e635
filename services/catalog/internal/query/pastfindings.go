package query

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/stocktake-k8s/stocktake/internal/vuln/osv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// maxPastOccurrences limits the findings of an answer about the past, counted once for each of its images.
const maxPastOccurrences = 2_000_000

// pastInquiry is a request about the findings of the past, with all that its answer is taken from.
type pastInquiry struct {
	*pastSelection
	request    catalogapi.FindingsQuery
	exceptions past.Exceptions
	findings   []*past.Finding
	// matchGaps holds the runs that have each gap.
	matchGaps map[matchGapKey][]int
	// result lacks the findings, the gaps of matching and the verdict.
	result catalogapi.FindingsResult
}

func (p *pastView) newInquiry(request catalogapi.FindingsQuery, withWindows bool) (*pastInquiry, error) {
	s, err := p.selectRuns(request, past.Request{Whole: withWindows})
	if err != nil {
		return nil, err
	}
	return &pastInquiry{
		pastSelection: s,
		request:       request,
		exceptions:    past.Exceptions{Set: p.exceptions, Now: p.now},
		matchGaps:     map[matchGapKey][]int{},
		result:        catalogapi.FindingsResult{ListsExcepted: request.Excepted, Gaps: s.gaps},
	}, nil
}

func (in *pastInquiry) addGap(kind catalogapi.MatchGapKind, message string, runs ...int) {
	key := matchGapKey{kind: kind, message: message}
	in.matchGaps[key] = append(in.matchGaps[key], runs...)
}

// pastVulns is Vulns for a question about the past.
func (v *View) pastVulns(ctx context.Context, request catalogapi.FindingsQuery) (*FindingsAnswer, error) {
	in, err := v.past().newInquiry(request, request.Advisory != "")
	if err != nil {
		return nil, err
	}
	if err := in.readArchive(ctx, v.catalog.Archive, v.catalog.Findings.Snapshot()); err != nil {
		return nil, err
	}
	return in.list()
}

func (in *pastInquiry) readArchive(ctx context.Context, sboms *archive.Archive, snapshot *findings.Snapshot) error {
	matching := matchingOf(snapshot, in.request.Advisory, in.exceptions.Now)
	in.result.Matching, in.result.OnlyKnownExploited = matching, in.request.KnownExploited
	if matching.Database == nil {
		return nil
	}
	in.addUnmatched(sboms.Progress(), matching.Database.ID)
	return in.readResults(ctx, sboms)
}

func (in *pastInquiry) addUnmatched(progress archive.Progress, databaseID string) {
	for i := range in.Runs {
		for j := 0; j < len(in.Runs[i].Sources) && in.Runs[i].Asked; j++ {
			switch source := &in.Runs[i].Sources[j]; {
			case in.Skips != nil && in.Skips(source):
			case !progress.Covers(&source.SBOM, databaseID):
				in.addGap(catalogapi.GapNotMatched, archive.NotMatched, i)
			case source.Problem != "":
				in.addGap(catalogapi.GapMatcherError, source.Problem, i)
			}
		}
	}
}

func (in *pastInquiry) readResults(ctx context.Context, sboms *archive.Archive) (err error) {
	finder := in.FragmentFinder()
	var (
		results   []archive.Result
		fragments []storage.ItemID
	)
	if in.request.Advisory == "" {
		if fragments, err = finder.LoadAll(ctx); err == nil {
			results, err = sboms.Results(ctx, fragments)
		}
	} else if results, err = sboms.ResultsNamed(ctx, in.request.Advisory); err == nil {
		for i := range results {
			fragments = append(fragments, results[i].Fragment)
		}
		err = finder.Load(ctx, fragments)
	}

	in.findings = past.FindingsIn(results, finder)
	for i := 0; i < len(in.findings) && in.request.Advisory != ""; i++ {
		in.findings[i].Runs = sync.OnceValue(in.findings[i].Runs) // One advisory has few enough to keep.
	}
	for i := range results {
		for _, gap := range results[i].Gaps {
			if concerns(&gap, in.request.Advisory) {
				in.addGap(gap.Kind, gap.Message, finder.RunsWith(results[i].Fragment)...)
			}
		}
	}
	return err
}

// pastAffectedBy is AffectedBy for a question about the past.
func (v *View) pastAffectedBy(
	ctx context.Context, record *osv.Record, request catalogapi.FindingsQuery,
) (*FindingsAnswer, error) {
	p := v.past()
	in, err := p.newInquiry(request, true)
	if err != nil {
		return nil, err
	}
	found := &search{corpus: p.newCorpus(in.Selection)}
	outcomes, err := found.evaluate(ctx, record)
	if err != nil {
		return nil, err
	}
	in.addOutcomes(outcomes, record)

	answer, err := in.list()
	if err != nil || answer.Answer == catalogapi.Yes {
		return answer, err
	}
	if err := found.addSimilarToRecord(ctx, record, &in.result); err != nil {
		return nil, err
	}
	return in.list()
}

func (in *pastInquiry) addOutcomes(outcomes *recordOutcomes, record *osv.Record) {
	in.result.FromRecord = true
	for _, message := range record.Unsupported() {
		gap := catalogapi.MatchGap{Kind: catalogapi.GapRecordNotEvaluated, Message: message}
		in.result.Matching.Gaps = append(in.result.Matching.Gaps, gap)
	}

	runs := map[*exposure.Finding][]int{}
	for i := range in.Runs {
		for _, entry := range outcomes.entries[i] {
			runs[entry.Finding] = append(runs[entry.Finding], i)
		}
		for _, message := range outcomes.gaps[i] {
			in.addGap(catalogapi.GapRecordNotEvaluated, message, i)
		}
		if sources := in.Runs[i].Sources; len(sources) > 0 && sources[0].Image.External && record.MayNameSource() {
			in.addGap(catalogapi.GapSBOMIncomplete, sourcesNotNamed, i)
		}
	}
	for finding, indexes := range runs {
		distinct := slices.Compact(indexes)
		in.findings = append(in.findings, &past.Finding{Finding: finding, Runs: func() []int { return distinct }})
	}
}

// wantedFindings returns those that pass the request's filters.
func (in *pastInquiry) wantedFindings() []*past.Finding {
	question := exposure.Question{FindingsQuery: in.request}
	return slices.DeleteFunc(slices.Clone(in.findings), func(f *past.Finding) bool { return !question.Keeps(f.Finding) })
}

func (in *pastInquiry) list() (*FindingsAnswer, error) {
	question := exposure.Question{FindingsQuery: in.request, Exceptions: in.exceptions.Set, Now: in.exceptions.Now}
	findings := in.wantedFindings()
	lister, affected := in.newLister(findings)
	entries, err := in.entriesOf(findings, lister)
	if err != nil {
		return nil, err
	}
	question.Images = make([]exposure.Image, len(lister.Images))
	for i := range lister.Images {
		image := &lister.Images[i]
		question.Images[i] = exposure.Image{Image: image, Whole: image, Entries: slices.Values(entries[i])}
	}

	listing := question.List()
	listing.Affected = affected
	result := in.result
	result.Joined, result.Matching.Gaps = lister.Joined, slices.Concat(result.Matching.Gaps, in.listGaps())
	if in.Whole {
		result.Windows = in.Windows(findings, in.exceptions, in.request.Excepted)
	}
	return (&inquiry{Question: question, result: result}).answer(listing), nil
}

// newLister also returns the number of images that have a finding which no exception covers.
func (in *pastInquiry) newLister(findings []*past.Finding) (_ *past.Lister, affected int) {
	matching, open := newRunSet(in.Selection), newRunSet(in.Selection)
	for _, finding := range findings {
		covering := in.Covering(in.exceptions, finding)
		for _, run := range in.askedRuns(finding) {
			if matching.add(run); covering(run) == nil {
				open.add(run)
			}
		}
	}
	return in.NewLister(len(matching.list)), in.CountImages(open.list)
}

func (in *pastInquiry) askedRuns(finding *past.Finding) (asked []int) {
	for _, run := range finding.Runs() {
		if in.Runs[run].Asked {
			asked = append(asked, run)
		}
	}
	return asked
}

// entriesOf lists the runs of the findings, and returns the entries of each of the lister's images.
func (in *pastInquiry) entriesOf(findings []*past.Finding, lister *past.Lister) (entries [][]exposure.Entry, _ error) {
	count := 0
	for _, finding := range findings {
		covering := in.Covering(in.exceptions, finding)
		images := lister.Add(in.askedRuns(finding), func(a, b int) bool { return covering(a) == covering(b) })
		if count += len(images); count > maxPastOccurrences || len(lister.Images) > maxPastImages {
			return nil, errTooManyPeriods
		}
		entries = append(entries, make([][]exposure.Entry, len(lister.Images)-len(entries))...)
		for _, image := range images {
			entry := exposure.Entry{Finding: finding.Finding, FirstSeen: in.KnownAt(finding, &lister.Chains[image])}
			entries[image] = append(entries[image], entry)
		}
	}
	return entries, nil
}

func (in *pastInquiry) listGaps() (gaps []catalogapi.MatchGap) {
	for _, key := range slices.SortedFunc(maps.Keys(in.matchGaps), compareMatchGapKeys) {
		if gap := (catalogapi.MatchGap{Kind: key.kind, Message: key.message}); in.NameImages(&gap, in.matchGaps[key]) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}
