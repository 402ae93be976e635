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
func (a Access) ShowsScanOf(image *history.Image) bool {
	return a == Readable || (a == Shared && !image.Unproven)
}

// Request chooses among the history.
type Request struct {
	history.Span
	// Whole also selects the periods outside the Span, for the containers that have one within it.
	Whole  bool
	Access func(*journal.Container) Access
	// Keeps may be nil, for all periods.
	Keeps func(*history.Period) bool
	// IsDeleted reports whether a namespace has been deleted.
	IsDeleted func(journal.Namespace) bool
}

// Run is a period of one container, whichever scans have seen it.
type Run struct {
	*history.Period
	Container *journal.Container
	// Sources is empty if the image's packages are not known. There can be several, if scans use different scanners.
	Sources []Source
	// Asked is false for a run outside the request's Span.
	Asked bool
	// image numbers the distinct images of the asked runs.
	image int32
}

// Source is an SBOM of a run's image.
type Source struct {
	*archive.SBOM
	Image *history.Image
	Scan  *journal.Scan
	// Shared is true if the caller may not read that scan.
	Shared bool
}

// Selection holds the runs of a request. It is not safe for concurrent use.
type Selection struct {
	Request
	// Runs has those of each workload next to each other. Those of a container share one Container, and are in order of
	// time.
	Runs []Run
	// Known is true if the request selects anything at any time.
	Known bool

	archive *archive.Archive
	// sources provides the memory of most runs' Sources.
	sources []Source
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
	s.numberImages()
	return s
}

func (s *Selection) addContainer(timelines []*history.Timeline) {
	first, isAsked := len(s.Runs), false
	periods := history.Merge(timelines)
	for i := range periods {
		period := &periods[i]
		if s.Keeps != nil && !s.Keeps(period) {
			continue
		}
		s.Known = true
		if asked := period.Touches(s.Span); asked || s.Whole {
			s.Runs = append(s.Runs, Run{Period: period, Container: &timelines[0].Container, Asked: asked})
			isAsked = isAsked || asked
		}
	}
	if !isAsked {
		s.Runs = s.Runs[:first]
		return
	}

	if len(timelines) > 1 {
		s.addSourcesOfAll(s.Runs[first:], timelines)
		return
	}
	access := s.Access(&timelines[0].Container)
	for i := first; i < len(s.Runs); i++ {
		s.addSource(&s.Runs[i], s.Runs[i].Image, &timelines[0].Scan, access)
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
		access := s.Access(&timeline.Container)
		for i := range timeline.Periods {
			period := &timeline.Periods[i]
			for _, run := range byKey[period.Image.Key] {
				if run.Touches(period.Span) {
					s.addSource(run, period.Image, &timeline.Scan, access)
				}
			}
		}
	}
}

func (s *Selection) addSource(run *Run, image *history.Image, scan *journal.Scan, access Access) {
	stored := s.archive.Follow(&image.Archived, image.Checksum)
	isKnown := func(source Source) bool { return source.SBOM == stored }
	if stored == nil || !access.ShowsScanOf(image) || slices.ContainsFunc(run.Sources, isKnown) {
		return
	}
	if run.Sources == nil {
		if len(s.sources) == 0 {
			s.sources = make([]Source, 1024)
		}
		run.Sources, s.sources = s.sources[:0:1], s.sources[1:]
	}
	run.Sources = append(run.Sources, Source{SBOM: stored, Image: image, Scan: scan, Shared: access == Shared})
}

// borrowSources gives a run without an SBOM that of another run of the same digest, if their scans are in one
// namespace. A tenant's own scan can report anything.
func (s *Selection) borrowSources() {
	lacking := map[uint64][]*Run{}
	for i := range s.Runs {
		if run := &s.Runs[i]; len(run.Sources) == 0 && run.Image.Digest != "" {
			lacking[run.Image.Content] = append(lacking[run.Image.Content], run)
		}
	}
	for i := 0; i < len(s.Runs) && len(lacking) > 0; i++ {
		lender := &s.Runs[i]
		for _, run := range lacking[lender.Image.Content] {
			isSame := run.Image.Digest == lender.Image.Digest && run.Image.Platform == lender.Image.Platform
			isForeign := func(source Source) bool { return source.Scan.Namespace != run.Container.Scan.Namespace }
			if isSame && len(run.Sources) == 0 {
				run.Sources = slices.DeleteFunc(slices.Clone(lender.Sources), isForeign)
			}
		}
	}
}

func (s *Selection) numberImages() {
	asked := s.Where(func(*Run) bool { return true })
	numbers := make(map[uint64]int32, len(asked))
	for _, i := range asked {
		run, known := &s.Runs[i], false
		if run.image, known = numbers[run.Image.Content]; !known {
			run.image = int32(len(numbers))
			numbers[run.Image.Content] = run.image
		}
	}
	s.countedIn = make([]int32, len(numbers))
}

// CountImages returns the number of distinct images among the asked runs with the given indexes.
func (s *Selection) CountImages(indexes []int) (count int) {
	s.counts++
	for _, i := range indexes {
		if run := &s.Runs[i]; run.Asked && s.countedIn[run.image] != s.counts {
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
