package history

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stocktake-k8s/stocktake/internal/journal"
)

// Timeline is what one container ran, according to one scan. A Snapshot's timelines do not change.
type Timeline struct {
	journal.Container
	// Periods is sorted by From. Those of different images overlap during a rollout.
	Periods []Period
	// Derived is where package past keeps what it has worked out for this timeline.
	Derived atomic.Value
}

// Period is a time during which a container ran an image, and its workload had one owner.
type Period struct {
	Span
	Image *Image
	Owner string
	// EndUnknown and Intermittent are as in catalogapi.Period.
	EndUnknown, Intermittent bool

	// id is the period's row. It is zero until that has been written.
	id int64
}

// Image is an image with what is known of its scan. It does not change.
type Image struct {
	// Content is a hash of the digest and platform, which is the same for every scan and ref.
	Content uint64
	Scan
	journal.Image
}

// Scan is what an image's ImageScan said. Its JSON is stored.
type Scan struct {
	// Checksum and Format are empty if there is no SBOM. Reason then says why the last attempt failed, if one did.
	Checksum string `json:"checksum,omitempty"`
	Format   string `json:"format,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// ResolvedDigest and ManifestDigest are as in status.sbom. Each is empty if it is the digest that the pods reported.
	ResolvedDigest string `json:"resolvedDigest,omitempty"`
	ManifestDigest string `json:"manifestDigest,omitempty"`
	// ScannedAt is when the image got its first SBOM.
	ScannedAt Instant `json:"scannedAt,omitempty"`
	// External is true if another scanner than the built-in one made the SBOM.
	External bool `json:"external,omitempty"`
	// Unproven is true if nothing shows that the container's namespace can pull the image.
	Unproven bool `json:"unproven,omitempty"`
}

var contentSeed = maphash.MakeSeed()

func newImage(image journal.Image, scan Scan) *Image {
	added := &Image{Image: image, Scan: scan}
	added.Content = maphash.Comparable(contentSeed, [2]string{cmp.Or(added.ShownDigest(), image.Ref), image.Platform})
	return added
}

// ShownDigest returns the digest by which a registry knows the image, or "" if that is not known.
func (i *Image) ShownDigest() string { return cmp.Or(i.ResolvedDigest, i.Digest) }

// Name returns the image as ref@digest.
func (i *Image) Name() string {
	if digest := i.ShownDigest(); digest != "" && !strings.Contains(i.Ref, "@") {
		return i.Ref + "@" + digest
	}
	return i.Ref
}

func (i *Image) isSame(other *Image) bool { return i == other || i.Image == other.Image }

// CompareContainers puts the timelines next to each other that different scans have for one container.
func CompareContainers(a, b *journal.Container) int {
	if order := CompareWorkloads(a, b); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

// CompareWorkloads is like CompareContainers for the containers' workloads.
func CompareWorkloads(a, b *journal.Container) int {
	return cmp.Or(
		strings.Compare(a.Namespace.Name, b.Namespace.Name),
		cmp.Compare(a.Namespace.UID, b.Namespace.UID),
		strings.Compare(a.Kind, b.Kind),
		strings.Compare(a.Workload, b.Workload),
	)
}

func compareTimelines(a, b *Timeline) int {
	return cmp.Or(CompareContainers(&a.Container, &b.Container), cmp.Compare(a.Scan.UID, b.Scan.UID))
}

// Merge returns the periods of one container, from the timelines of several scans. Where they disagree about an owner,
// the scan that saw the container first is right, because a later one has assumed its owner for the time before.
func Merge(timelines []*Timeline) []Period {
	if len(timelines) == 1 {
		return timelines[0].Periods
	}
	byAge := func(a, b *Timeline) int { return cmp.Compare(a.Periods[0].id, b.Periods[0].id) }
	timelines = slices.SortedFunc(slices.Values(timelines), byAge)
	merged := Timeline{Periods: slices.Clone(timelines[0].Periods)}
	for _, other := range timelines[1:] {
		for _, period := range other.Periods {
			merged.add(period)
		}
	}
	merged.join()
	return merged.Periods
}

// add adds the parts of a period that the timeline lacks. Call join afterwards.
func (t *Timeline) add(added Period) {
	var parts []Period
	isCovered := false
	for i := 0; i < len(t.Periods) && t.Periods[i].From <= added.To && !isCovered; i++ {
		known := &t.Periods[i]
		if known.To < added.From || !known.Image.isSame(added.Image) {
			continue
		}
		if known.Image.Checksum == "" && added.Image.Checksum != "" {
			known.Image = added.Image
		}
		added.Image = known.Image
		if known.From > added.From {
			before := added
			before.To, before.EndUnknown = known.From, false
			parts, added.id = append(parts, before), 0
		}
		// What remains of the added period starts where the known one ends.
		isCovered, added.From = known.To >= added.To, known.To
		// The added period may show that the known one went on, or that its end is the real one.
		known.EndUnknown = known.EndUnknown && (known.To > added.To || (known.To == added.To && added.EndUnknown))
	}
	if !isCovered {
		parts = append(parts, added)
	}
	for _, part := range parts {
		i, _ := slices.BinarySearchFunc(t.Periods, part.From+1, func(p Period, at Instant) int { return int(p.From - at) })
		t.Periods = slices.Insert(t.Periods, i, part)
	}
}

// join merges the periods that touch, and have the same image and owner.
func (t *Timeline) join() {
	joined := t.Periods[:0]
	latest := map[journal.Image]int{}
	for _, period := range t.Periods {
		i, ok := latest[period.Image.Image]
		if ok && joined[i].To >= period.From && joined[i].Owner == period.Owner {
			joined[i].extend(&period)
			continue
		}
		latest[period.Image.Image] = len(joined)
		joined = append(joined, period)
	}
	t.Periods = joined
}

func (p *Period) extend(next *Period) {
	p.id = cmp.Or(p.id, next.id)
	p.Intermittent = p.Intermittent || next.Intermittent
	if next.To >= p.To {
		p.To, p.EndUnknown = next.To, next.EndUnknown
	}
}

// end ends the open periods that keep accepts.
func (t *Timeline) end(keep func(*Image) bool, at Instant, isUnknown bool) {
	for i := range t.Periods {
		if period := &t.Periods[i]; period.To == Open && keep(period.Image) {
			period.To, period.EndUnknown = max(at, period.From), isUnknown
		}
	}
}

func (t *Timeline) has(test func(*Period) bool) bool {
	for i := range t.Periods {
		if test(&t.Periods[i]) {
			return true
		}
	}
	return false
}
