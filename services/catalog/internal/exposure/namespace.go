package exposure

import (
	"maps"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Exposure is one vulnerability in the images of a question, whichever sources report it. If any of its findings is
// open, the fields describe only those.
type Exposure struct {
	// Name is the CommonName of its advisories. It changes when a later database gives the advisory a CVE.
	Name string
	// Advisories holds the sources' records, most urgent first.
	Advisories []*catalogapi.Advisory
	// Severity is the highest of theirs.
	Severity       catalogapi.Severity
	KnownExploited bool
	// Excepted is true if exceptions cover every finding.
	Excepted bool
	// Fixable is true if any finding has a fixed version.
	Fixable bool
	// Findings holds the distinct findings, sorted.
	Findings []*Finding
	// Images holds the images that have one, with the workloads that the question is about.
	Images    []*catalogapi.Image
	FirstSeen time.Time
}

// Exposures returns one Exposure for each vulnerability, sorted by name.
func (q *Question) Exposures() []*Exposure {
	open, excepted := newExposureSet(), newExposureSet()
	q.Visit(func(image int, found []Occurrence) {
		for i := range found {
			if found[i].Open {
				open.add(&found[i].Entry, q.Images[image].Image)
			} else {
				excepted.add(&found[i].Entry, q.Images[image].Image)
			}
		}
	})
	for name, e := range excepted.byName {
		if open.byName[name] == nil {
			e.Excepted = true
			open.byName[name] = e
		}
	}

	exposures := make([]*Exposure, 0, len(open.byName))
	for _, name := range slices.Sorted(maps.Keys(open.byName)) {
		e := open.byName[name]
		slices.SortFunc(e.Advisories, catalogapi.CompareAdvisories)
		slices.SortFunc(e.Findings, compareFindings)
		exposures = append(exposures, e)
	}
	return exposures
}

type exposureSet struct {
	byName    map[string]*Exposure
	byFinding map[*Finding]*Exposure
}

func newExposureSet() exposureSet {
	return exposureSet{byName: map[string]*Exposure{}, byFinding: map[*Finding]*Exposure{}}
}

// add expects all entries of one image before those of the next.
func (s exposureSet) add(entry *Entry, image *catalogapi.Image) {
	e := s.byFinding[entry.Finding]
	if e == nil {
		name := entry.Advisory.CommonName()
		if s.byName[name] == nil {
			s.byName[name] = &Exposure{Name: name, Severity: catalogapi.SeverityUnknown}
		}
		e = s.byName[name]
		e.addFinding(entry.Finding)
		s.byFinding[entry.Finding] = e
	}

	e.FirstSeen = earliest(e.FirstSeen, entry.FirstSeen)
	if len(e.Images) == 0 || e.Images[len(e.Images)-1] != image {
		e.Images = append(e.Images, image)
	}
}

func (e *Exposure) addFinding(f *Finding) {
	e.Findings = append(e.Findings, f)
	e.Fixable = e.Fixable || f.IsFixable()
	if slices.Contains(e.Advisories, f.Advisory) {
		return
	}
	e.Advisories = append(e.Advisories, f.Advisory)
	e.KnownExploited = e.KnownExploited || f.Advisory.KnownExploited
	if f.Advisory.Severity.Rank() > e.Severity.Rank() {
		e.Severity = f.Advisory.Severity
	}
}
