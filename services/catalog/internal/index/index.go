// Package index makes the packages of SBOMs searchable. Package ingest adds each SBOM under its checksum, and package
// query searches the packages by name or licence. The index knows nothing about images or workloads.
//
// Images share most of their packages, so each distinct package is stored once, and an SBOM is only a list of package
// IDs. Those lists and the search terms are also kept in memory. What differs from image to image, such as a package's
// layer, is stored for each SBOM and read on demand. All of it can be derived from the stored SBOMs again.
package index

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// ID identifies a package. It is a hash of all the package's fields but its details.
type ID = storage.PackageID

// Document is an indexed SBOM. It does not change after it has been added. Its JSON is stored as its summary.
type Document struct {
	checksum string
	// Packages is sorted.
	Packages   []ID               `json:"-"`
	Unreadable []sbom.Unreadable  `json:"unreadable,omitempty"`
	Distro     *catalogapi.Distro `json:"distro,omitempty"`
	Layers     []string           `json:"layers,omitempty"`
	// UnknownLicenses counts the packages that have no licence.
	UnknownLicenses int `json:"unknownLicenses,omitempty"`
}

// Index is safe for concurrent use.
type Index struct {
	*Dictionary
	db storage.Packages
	// writeMu serializes Add and Prune, so that Prune cannot delete a package that Add has found to exist.
	writeMu sync.Mutex
	// stored holds packages that the database is known to have, which saves looking them up. writeMu guards it.
	stored sets.Set[ID]
	// unused holds the documents that the last Prune found unused, and kept. writeMu guards it.
	unused sets.Set[string]
	// evicted holds the documents that have left memory, but may still have a row. Their packages must not be deleted
	// without that row. writeMu guards it.
	evicted map[string]*Document

	// mu guards documents.
	mu sync.RWMutex
	// documents is keyed by the SBOM's checksum.
	documents map[string]*Document

	// generation is increased after each change of documents.
	generation atomic.Uint64
}

// Load reads the documents and terms of a database into memory.
func Load(ctx context.Context, db storage.Packages) (*Index, error) {
	stored, err := db.Documents(ctx)
	if err != nil {
		return nil, err
	}

	x := &Index{
		Dictionary: NewDictionary(db),
		db:         db,
		stored:     sets.New[ID](),
		evicted:    map[string]*Document{},
		documents:  make(map[string]*Document, len(stored)),
	}
	for _, row := range stored {
		document := &Document{checksum: row.Checksum, Packages: row.Packages}
		if err := json.Unmarshal(row.Summary, document); err != nil {
			log.FromContext(ctx).Info("An SBOM will be indexed again", "checksum", row.Checksum, "cause", err.Error())
			continue
		}
		x.documents[row.Checksum] = document
	}
	return x, x.Reload(ctx)
}

// Generation returns a counter that increases after a document has been added or removed.
func (x *Index) Generation() uint64 { return x.generation.Load() }

// Document returns the SBOM with the given checksum, if it has been added.
func (x *Index) Document(checksum string) (*Document, bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	document, ok := x.documents[checksum]
	return document, ok
}
