package query

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
)

// readReports gives each image the findings in the reports of its SBOMs, and describes what those could have missed.
func (in *inquiry) readReports(snapshot *findings.Snapshot) {
	matching := matchingOf(snapshot, in.Advisory, in.Now)
	reader := newReportReader(snapshot, in.Advisory)

	gaps := matchGaps{}
	for i, image := range in.selection.images {
		in.Images[i].Entries = reader.entriesOf(image)
		if matching.Database != nil {
			gaps.addReports(image, snapshot, in.Advisory)
		}
	}
	in.matchGaps, matching.Gaps = gaps, gaps.list()
	in.result.Matching, in.result.OnlyKnownExploited = matching, in.KnownExploited
}

// matchingOf describes the database, for a question about an advisory or about all. The result has no gaps.
func matchingOf(snapshot *findings.Snapshot, advisory string, now time.Time) catalogapi.Matching {
	matching := snapshot.Matching(now)
	if advisory != "" && matching.Database != nil && !snapshot.Knows(advisory) {
		matching.UnknownAdvisory = advisory
	}
	return matching
}

// reportReader converts the entries of reports, for one request.
type reportReader struct {
	snapshot *findings.Snapshot
	// named holds the advisories to read, unless readsAll is true.
	named    []*findings.Advisory
	readsAll bool

	findings map[*findings.Finding]*exposure.Finding
	// records keeps each advisory's scores the same throughout the request.
	records map[*findings.Advisory]*catalogapi.Advisory
}

func newReportReader(snapshot *findings.Snapshot, advisory string) *reportReader {
	r := &reportReader{
		snapshot: snapshot,
		readsAll: advisory == "",
		findings: map[*findings.Finding]*exposure.Finding{},
		records:  map[*findings.Advisory]*catalogapi.Advisory{},
	}
	if !r.readsAll {
		r.named = snapshot.Named(advisory)
	}
	return r
}

func (r *reportReader) entriesOf(image *usedImage) iter.Seq[exposure.Entry] {
	return func(yield func(exposure.Entry) bool) {
		for i, document := range image.documents {
			report, ok := r.snapshot.Of(document.Checksum())
			if ok && !r.yieldEntries(report, &image.firstSeenLimits[i], yield) {
				return
			}
		}
	}
}

// yieldEntries returns false as soon as yield does.
func (r *reportReader) yieldEntries(
	report *findings.Report, shown *firstSeenLimit, yield func(exposure.Entry) bool,
) bool {
	offer := func(e findings.Entry) bool {
		firstSeen := shown.reveal(e.FirstSeen())
		return yield(exposure.Entry{Finding: r.convert(e.Finding), FirstSeen: firstSeen, Layer: report.Layer(e)})
	}
	if r.readsAll {
		return !slices.ContainsFunc(report.Entries, func(e findings.Entry) bool { return !offer(e) })
	}
	for entry := range report.Matching(r.named) {
		if !offer(entry) {
			return false
		}
	}
	return true
}

func (r *reportReader) convert(f *findings.Finding) *exposure.Finding {
	converted := r.findings[f]
	if converted == nil {
		if r.records[f.Advisory] == nil {
			r.records[f.Advisory] = f.Advisory.Record()
		}
		converted = &exposure.Finding{Advisory: r.records[f.Advisory], Package: f.Package, Fix: f.Fix}
		r.findings[f] = converted
	}
	return converted
}

type matchGapKey struct {
	kind    catalogapi.MatchGapKind
	message string
}

// matchGaps holds the images that have each gap. All of one image's gaps are added before the next image's.
type matchGaps map[matchGapKey][]*usedImage

func (g matchGaps) add(kind catalogapi.MatchGapKind, message string, image *usedImage) {
	key := matchGapKey{kind: kind, message: message}
	if images := g[key]; len(images) == 0 || images[len(images)-1] != image {
		g[key] = append(images, image)
	}
}

// addReports adds the gaps of every SBOM of an image. One that has none does not vouch for the others, because a
// tenant's own scanner can report anything.
func (g matchGaps) addReports(image *usedImage, snapshot *findings.Snapshot, advisory string) {
	for _, document := range image.documents {
		report, ok := snapshot.Of(document.Checksum())
		if !ok || !snapshot.IsCurrent(report) {
			g.add(catalogapi.GapNotMatched, archive.NotMatched, image)
			continue
		}
		for _, gap := range report.Gaps {
			if concerns(&gap, advisory) {
				g.add(gap.Kind, gap.Message, image)
			}
		}
	}
}

// concerns reports whether a gap matters to a question about an advisory, or about all if that is empty.
func concerns(gap *catalogapi.MatchGap, advisory string) bool {
	if advisory == "" {
		// A likeness of names, with no versions compared, would make most lists uncertain.
		return gap.Kind != catalogapi.GapLibraryNotEvaluated
	}
	isAsked := func(name string) bool { return strings.EqualFold(name, advisory) }
	return len(gap.Advisories) == 0 || slices.ContainsFunc(gap.Advisories, isAsked)
}

func compareMatchGapKeys(a, b matchGapKey) int {
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.message, b.message))
}

func (g matchGaps) list() []catalogapi.MatchGap {
	var gaps []catalogapi.MatchGap
	for _, key := range slices.SortedFunc(maps.Keys(g), compareMatchGapKeys) {
		gap := catalogapi.MatchGap{Kind: key.kind, Message: key.message}
		for _, image := range g[key] {
			gap.Images = append(gap.Images, image.Name())
		}
		gaps = append(gaps, gap)
	}
	return gaps
}
