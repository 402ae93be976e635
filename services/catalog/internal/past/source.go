package past

import (
	"iter"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
)

// Source is the SBOM of a period's image.
//
// It has copies of what every answer reads. A year's images and SBOMs lie all over the heap, and fetching them would be
// most of the time for an answer.
type Source struct {
	// SBOM is zero if the archive lacks it.
	archive.SBOM
	Image *history.Image
	Scan  *journal.Scan

	content         uint64
	scannedAt       history.Instant
	byTag, unproven bool
}

func (s *Source) isArchived() bool { return s.Packages.Sequence > 0 }

// derived has a Source for each of a timeline's periods.
type derived struct {
	sources  []Source
	revision uint64
	// unsettled lists the sources whose SBOM has yet to be archived or split, which changes no revision.
	unsettled []int
}

// sourcesOf returns a Source for each of a timeline's periods. They must not be changed.
func sourcesOf(timeline *history.Timeline, sboms *archive.Archive) []Source {
	revision := sboms.Revision()
	if known, ok := timeline.Derived.Load().(*derived); ok && known.revision == revision && known.isCurrent(sboms) {
		return known.sources
	}

	next := &derived{sources: make([]Source, len(timeline.Periods)), revision: revision}
	for i := range timeline.Periods {
		image, source := timeline.Periods[i].Image, &next.sources[i]
		source.Image, source.Scan, source.content = image, &timeline.Scan, image.Content
		source.scannedAt, source.byTag, source.unproven = image.ScannedAt, image.Digest == "", image.Unproven
		if stored := sboms.SBOM(image.Checksum); stored != nil {
			source.SBOM = *stored
		}
		if image.Checksum != "" && source.FragmentFormat == "" {
			next.unsettled = append(next.unsettled, i)
		}
	}
	timeline.Derived.Store(next)
	return next.sources
}

func (d *derived) isCurrent(sboms *archive.Archive) bool {
	for _, i := range d.unsettled {
		source := &d.sources[i]
		stored := sboms.SBOM(source.Image.Checksum)
		if stored != nil && (stored.Packages != source.Packages || stored.FragmentFormat != "") {
			return false
		}
	}
	return true
}

// Unarchived yields the periods of a timeline that have an SBOM which the archive lacks.
func Unarchived(timeline *history.Timeline, sboms *archive.Archive) iter.Seq[*history.Period] {
	return func(yield func(*history.Period) bool) {
		sources := sourcesOf(timeline, sboms)
		for i := range sources {
			if !sources[i].isArchived() && sources[i].Image.Checksum != "" && !yield(&timeline.Periods[i]) {
				return
			}
		}
	}
}
