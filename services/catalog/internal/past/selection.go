// Package past joins the history with the archive, for one question about the past. Package query decides what the
// caller may see, and what the question is about.
//
// A Selection holds the question's Runs, and finds those whose SBOM has a package or a fragment (finder.go). Its
// methods turn such runs into the images of an answer (images.go), into windows of exposure (windows.go), and into
// rollouts (rollouts.go).
package past

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
)

// Access says how much of a timeline a caller sees.
type Access int

const (
	// Hidden means nothing.
	Hidden Access = iota
	// Shared means the periods, and the SBOMs of the images that the namespace is known to be able to pull.
	Shared
	// Readable means everything.
	Readable
)

// ShowsScanOf reports whether the caller may know what scanning an image has found.
func (a Access) ShowsScanOf(image *history.Image) bool { return a.shows(image.Unproven) }

func (a Access) shows(isUnproven bool) bool { return a == Readable || (a == Shared && !isUnproven) }

// Request chooses among the history.
type Request struct {
	history.Span
	// Whole also selects the periods outside the Span, for the containers that have one within it.
	Whole bool
	// EveryScan gives a run a Source for each scan, even if their packages are the same.
	EveryScan bool
	Access    func(*journal.Container) Access
	// Keeps may be nil, for all periods.
	Keeps func(*history.Period) bool
	// IsDeleted reports whether a namespace has been deleted.
	IsDeleted func(journal.Namespace) bool
}

func (r *Request) keeps(period *history.Period) bool { return r.Keeps == nil || r.Keeps(period) }

// Narrow keeps only those of the kept periods that pass a test.
func (r *Request) Narrow(test func(*history.Period) bool) {
	earlier := *r
	r.Keeps = func(period *history.Period) bool { return test(period) && earlier.keeps(period) }
}

// Run is a period of one container, whichever scans have seen it.
type Run struct {
	*history.Period
	Container *journal.Container
	// Sources is empty if the image's packages are not known. There can be several, if scans use different scanners.
	Sources []Source
	// Asked is false for a run outside the request's Span.
	Asked bool

	// shared is true if the caller may not read a scan that has seen the run.
	shared, byTag bool
	// image numbers the distinct images of the selection.
	image int32
}

// Selection holds the runs of a request. It is not safe for concurrent use.
type Selection struct {
	Request
	// Runs has those of each workload next to each other. Those of a container share one Container, and are in order of
	// time.
	Runs []Run
	// Known is true if the request selects anything at any time.
	Known bool
	// Skips, if it is set, leaves out of later Finders the sources that the caller reads elsewhere.
	Skips func(*Source) bool

	archive *archive.Archive
	// contents is a hash table of each image's Content. An image's number is its index.
	contents []uint64
	// countedIn holds the last call of CountImages, of counts so far, that has seen each distinct image.
	countedIn []int32
	counts    int32
}

// Select returns the runs that a request asks for.
func Select(timelines []*history.Timeline, sboms *archive.Archive, request Request) *Selection {
	s := &Selection{Request: request, archive: sboms}
	var visible, group []*history.Timeline
	periods := 0
	for _, timeline := range timelines {
		if request.Access(&timeline.Container) != Hidden {
			visible, periods = append(visible, timeline), periods+len(timeline.Periods)
		}
	}
	if request.Whole {
		s.Runs = make([]Run, 0, periods)
	}
	s.contents = make([]uint64, 2*periods+1)
	s.countedIn = make([]int32, len(s.contents))

	for _, timeline := range visible {
		if len(group) > 0 && history.CompareContainers(&group[0].Container, &timeline.Container) != 0 {
			s.addContainer(group)
			group = group[:0]
		}
		group = append(group, timeline)
	}
	if len(group) > 0 {
		s.addContainer(group)
	}
	s.borrowSources()
	return s
}

func (s *Selection) addContainer(timelines []*history.Timeline) {
	periods := history.Merge(timelines)
	isAsked := false
	for i := 0; i < len(periods) && !isAsked; i++ {
		if s.keeps(&periods[i]) {
			s.Known, isAsked = true, periods[i].Touches(s.Span)
		}
	}
	if !isAsked {
		return
	}

	first, access, sources := len(s.Runs), s.Access(&timelines[0].Container), sourcesOf(timelines[0], s.archive)
	for i := range periods {
		run := Run{Period: &periods[i], Container: &timelines[0].Container, Asked: periods[i].Touches(s.Span)}
		if (!run.Asked && !s.Whole) || !s.keeps(run.Period) {
			continue
		}
		if len(timelines) > 1 {
			run.image, run.byTag = s.numberOf(run.Image.Content), run.Image.Digest == ""
		} else {
			run.image, run.byTag = s.numberOf(sources[i].content), sources[i].byTag
			s.addSource(&run, sources[i:i+1:i+1], access)
		}
		s.Runs = append(s.Runs, run)
	}
	if len(timelines) > 1 {
		s.addSourcesOfAll(s.Runs[first:], timelines)
	}
}

// addSourcesOfAll gives merged runs the SBOM of every scan. A tenant's own scanner can report anything, so it does not
// stand in for another's.
func (s *Selection) addSourcesOfAll(runs []Run, timelines []*history.Timeline) {
	byKey := map[string][]*Run{}
	for i := range runs {
		byKey[runs[i].Image.Key] = append(byKey[runs[i].Image.Key], &runs[i])
	}
	for _, timeline := range timelines {
		access, sources := s.Access(&timeline.Container), sourcesOf(timeline, s.archive)
		for i := range timeline.Periods {
			for _, run := range byKey[sources[i].Image.Key] {
				if run.Touches(timeline.Periods[i].Span) {
					s.addSource(run, sources[i:i+1:i+1], access)
				}
			}
		}
	}
}

// addSource takes a slice of one, which most runs can keep as it is.
func (s *Selection) addSource(r *Run, one []Source, access Access) {
	source := &one[0]
	if !source.isArchived() || !access.shows(source.unproven) {
		return
	}
	r.shared = r.shared || access == Shared
	if r.Sources == nil {
		r.Sources = one
		return
	}
	isKnown := func(known Source) bool {
		if s.EveryScan {
			return known.Scan.UID == source.Scan.UID
		}
		return known.Packages == source.Packages
	}
	if !slices.ContainsFunc(r.Sources, isKnown) {
		r.Sources = append(slices.Clip(r.Sources), *source)
	}
}

// numberOf probes linearly, because a content is already a hash. That is several times as fast as a map.
func (s *Selection) numberOf(content uint64) int32 {
	content |= 1 // Zero marks a free entry.
	for i := (content >> 1) % uint64(len(s.contents)); ; i = (i + 1) % uint64(len(s.contents)) {
		if s.contents[i] == 0 || s.contents[i] == content {
			s.contents[i] = content
			return int32(i)
		}
	}
}

// borrowSources gives a run without an SBOM that of another run of the same digest, if their scans are in one
// namespace. A tenant's own scan can report anything.
func (s *Selection) borrowSources() {
	lacking := map[int32][]*Run{}
	for i := range s.Runs {
		if run := &s.Runs[i]; len(run.Sources) == 0 && !run.byTag {
			lacking[run.image] = append(lacking[run.image], run)
		}
	}
	for i := 0; i < len(s.Runs) && len(lacking) > 0; i++ {
		lender := &s.Runs[i]
		for _, run := range lacking[lender.image] {
			isSame := run.Image.Digest == lender.Image.Digest && run.Image.Platform == lender.Image.Platform
			isForeign := func(source Source) bool { return source.Scan.Namespace != run.Container.Scan.Namespace }
			if isSame && len(run.Sources) == 0 {
				run.Sources = slices.DeleteFunc(slices.Clone(lender.Sources), isForeign)
				run.shared = lender.shared
			}
		}
	}
}

// CountImages returns the number of distinct images among the asked runs with the given indexes.
func (s *Selection) CountImages(indexes []int) int { return s.countImages(indexes, false) }

func (s *Selection) countImages(indexes []int, withUnasked bool) (count int) {
	s.counts++
	for _, i := range indexes {
		if run := &s.Runs[i]; (run.Asked || withUnasked) && s.countedIn[run.image] != s.counts {
			s.countedIn[run.image] = s.counts
			count++
		}
	}
	return count
}

// Where returns the indexes of the asked runs that pass a test.
func (s *Selection) Where(test func(*Run) bool) (indexes []int) {
	for i := range s.Runs {
		if run := &s.Runs[i]; run.Asked && test(run) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
