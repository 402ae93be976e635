package findings

import (
	"cmp"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Advisory is held once, so its address identifies it.
type Advisory struct {
	id     storage.FindingID
	record atomic.Pointer[catalogapi.Advisory]
}

// Record returns the advisory as the latest database has it, which must not be changed. Its scores and text can differ
// from call to call. Its ID, Source, Aliases, Severity and KnownExploited cannot.
func (a *Advisory) Record() *catalogapi.Advisory { return a.record.Load() }

// Finding is a package that an advisory affects. It is held once, however many SBOMs have it, and does not change.
type Finding struct {
	id       storage.FindingID
	Advisory *Advisory
	// Package is shared by its findings. It has a Name, Version, PURL and Path.
	Package *catalogapi.Package
	Fix     catalogapi.Fix
}

// Entry is a finding in one SBOM.
type Entry struct {
	*Finding
	// firstSeen is in Unix seconds.
	firstSeen uint32
	// layer is an index into Report.layerNames.
	layer uint32
}

// FirstSeen returns when the finding was first reported for this SBOM, or for an earlier one that the same scan had
// for the same image.
func (e Entry) FirstSeen() time.Time { return time.Unix(int64(e.firstSeen), 0).UTC() }

// Report is what matching one SBOM has found. It does not change.
type Report struct {
	// DatabaseID is the database that the SBOM was last matched against. It is empty after Invalidate.
	DatabaseID string
	// Gaps has no Images. With a GapMatcherError, Entries also has what earlier matches found.
	Gaps []catalogapi.MatchGap
	// Layers lists the diff IDs of the image's layers, base first, if they are known.
	Layers []string
	// Entries has the findings of each advisory next to each other.
	Entries []Entry

	// keys has the sortKey of each entry's advisory, so that a search follows no pointers.
	keys       []int32
	layerNames []string
	// failures counts the failed matches in a row, and retryAt is when the next is due. Neither is stored.
	failures int
	retryAt  time.Time
}

// Layer returns the diff ID of the layer from which an entry's package came, or "" if that is not known.
func (r *Report) Layer(e Entry) string { return r.layerNames[e.layer] }

// Matching yields the entries that have any of the advisories, without reading the others.
func (r *Report) Matching(advisories []*Advisory) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, advisory := range advisories {
			key := advisory.sortKey()
			for i, _ := slices.BinarySearch(r.keys, key); i < len(r.keys) && r.keys[i] == key; i++ {
				if r.Entries[i].Advisory == advisory && !yield(r.Entries[i]) {
					return
				}
			}
		}
	}
}

// sortKey is in the order of the IDs. Advisories can share one.
func (a *Advisory) sortKey() int32 { return int32(a.id >> 32) }

// keysOf takes entries in the order of compareEntries.
func keysOf(entries []Entry) []int32 {
	keys := make([]int32, len(entries))
	for i, e := range entries {
		keys[i] = e.Advisory.sortKey()
	}
	return keys
}

func compareEntries(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Advisory.id, b.Advisory.id), cmp.Compare(a.id, b.id))
}

// hasSameContent compares all but the databases.
func (r *Report) hasSameContent(other *Report) bool {
	sameGap := func(a, b catalogapi.MatchGap) bool {
		return a.Kind == b.Kind && a.Message == b.Message && slices.Equal(a.Advisories, b.Advisories)
	}
	return slices.Equal(r.Entries, other.Entries) && slices.Equal(r.layerNames, other.layerNames) &&
		slices.Equal(r.Layers, other.Layers) && slices.EqualFunc(r.Gaps, other.Gaps, sameGap)
}

// from returns the report as one of another database.
func (r *Report) from(databaseID string) *Report {
	marked := *r
	marked.DatabaseID = databaseID
	return &marked
}
