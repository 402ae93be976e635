// Package archive keeps the packages and findings of the SBOMs in the history.
//
// A year of rollouts has far more SBOMs than packages index and findings could hold in memory, or the matcher could
// match for each new database. But each build has much the same content as the one before. So the SBOMs of a
// repository form a series, and the database records only where in a series each package appears and disappears
// (series.go). The same goes for an SBOM's fragments, which the matcher makes, and then matches once however many SBOMs
// have them (fragments.go, results.go).
//
// All of it can be derived from the stored SBOMs again, except when each finding was first known.
package archive

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const stateKey = "archive"

// Archive is safe for concurrent use.
type Archive struct {
	// Dictionary searches the packages of all SBOMs in the archive.
	*index.Dictionary
	db    storage.Archive
	clock clock.PassiveClock

	// writeMu serializes changes, and guards the next three fields.
	writeMu sync.Mutex
	// retired holds what has left sboms since the last Prune, and unread what had left before it.
	retired, unread []retiredSBOM
	// savedAdvisories holds those that have been stored from the database in the state.
	savedAdvisories map[storage.FindingID]bool

	// mu guards the fields below. Only the holder of writeMu changes them.
	mu    sync.RWMutex
	sboms map[string]*SBOM
	// unsplit lists, oldest first, the SBOMs that may lack fragments in the state's format.
	unsplit  []string
	state    state
	revision atomic.Uint64
}

// state is stored as JSON.
type state struct {
	// Sequence is the last number that an SBOM was given in any series.
	Sequence int64    `json:"sequence"`
	Progress Progress `json:"progress"`
}

// SBOM describes an SBOM in the archive. It does not change. Its JSON is stored.
type SBOM struct {
	Packages        Position          `json:"packages"`
	PackageCount    int32             `json:"packageCount,omitzero"`
	UnknownLicenses int32             `json:"unknownLicenses,omitzero"`
	Unreadable      []sbom.Unreadable `json:"unreadable,omitempty"`

	// Fragments is zero until the matcher has split the SBOM.
	Fragments      Position `json:"fragments,omitzero"`
	FragmentFormat string   `json:"fragmentFormat,omitzero"`
	// LastFragment is at least the number of each of its fragments.
	LastFragment int64 `json:"lastFragment,omitzero"`
	// Problem says why the matcher could not split it.
	Problem string `json:"problem,omitzero"`
}

// Open reads the SBOMs' descriptions and the search terms into memory.
func Open(ctx context.Context, db storage.Archive, clk clock.PassiveClock) (*Archive, error) {
	a := &Archive{Dictionary: index.NewDictionary(db.ArchivedPackages()), db: db, clock: clk, sboms: map[string]*SBOM{}}
	data, err := db.Value(ctx, stateKey)
	if len(data) > 0 {
		err = json.Unmarshal(data, &a.state)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the archive's state: %w", err)
	}

	err = db.ReadArchivedSBOMs(ctx, func(checksum string, data []byte) error {
		stored := &SBOM{}
		err := json.Unmarshal(data, stored)
		if stored.FragmentFormat == a.state.Progress.Format {
			stored.FragmentFormat = a.state.Progress.Format // They share its memory.
		}
		a.sboms[checksum] = stored
		return err
	})
	if err != nil {
		return nil, err
	}
	a.listUnsplit()
	return a, a.Reload(ctx)
}

// SBOM returns nil if the archive lacks the SBOM.
func (a *Archive) SBOM(checksum string) *SBOM {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.sboms[checksum]
}

// Revision increases after an SBOM that had been split has been replaced, and after any SBOM has been removed.
func (a *Archive) Revision() uint64 { return a.revision.Load() }

// Has reports whether the archive has an SBOM.
func (a *Archive) Has(checksum string) bool { return a.SBOM(checksum) != nil }

// commit stores a change with some SBOMs and the next state, and then publishes them. The caller holds writeMu.
func (a *Archive) commit(ctx context.Context, change storage.ArchiveChange, sboms map[string]*SBOM, next state) error {
	change.Values = map[string][]byte{stateKey: encode(&next)}
	change.SBOMs = make(map[string][]byte, len(sboms))
	for checksum, stored := range sboms {
		change.SBOMs[checksum] = encode(stored)
	}
	if err := a.db.ChangeArchive(ctx, change); err != nil {
		return err
	}

	a.AddTerms(change.Packages)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.state = next
	for checksum, stored := range sboms {
		if previous := a.sboms[checksum]; previous != nil && previous.FragmentFormat != "" {
			a.revision.Add(1)
		}
		a.sboms[checksum] = stored
		if stored.FragmentFormat == "" {
			a.unsplit = append(a.unsplit, checksum)
		}
	}
	return nil
}

// encode is for the types that always encode. Text from an image need not be valid UTF-8.
func encode(value any) []byte {
	data, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	return data
}
