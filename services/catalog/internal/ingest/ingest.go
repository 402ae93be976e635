// Package ingest keeps the index in sync with the ImageScans.
//
// Its controller watches ImageScans. When one has a status.sbom, the controller indexes that SBOM from package
// sbomstore, where the Job has normally put it. If it is not there, the controller copies it from the scan's output (a
// PVC, a bucket or a repository), or else asks for a Job that can. It then checks periodically that the SBOM is still
// in the built-in store or in an output that it can read, and tells the aggregator if it is not.
//
// Package query calls Ingester.Document to get from an ImageScan to its packages in the index.
package ingest

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
)

// The reasons why an image cannot be searched, in addition to the reasons of a failed ImageScan.
const (
	reasonNotScanned = "NotScanned"
	reasonNotIndexed = "NotIndexed"
	reasonUnreadable = "Unreadable"
)

// Settings holds the catalog's flags that concern reading SBOMs.
type Settings struct {
	// MaxSBOMSize is the size of the largest SBOM to index, in bytes.
	MaxSBOMSize int64
	// VerifyInterval is the minimum time between two checks that an SBOM is still in its output.
	VerifyInterval time.Duration
	Retention      sbomstore.Retention
}

// Ingester reads the SBOMs of ImageScans into the index. It is safe for concurrent use.
type Ingester struct {
	settings Settings
	client   client.Client
	store    *sbomstore.Store
	index    *index.Index
	outputs  *outputCache

	mu sync.RWMutex
	// states is keyed by ImageScan.
	states map[client.ObjectKey]sbomState
	// generation is increased after each change of a state that Document reads.
	generation atomic.Uint64
}

// sbomState is the result of the last attempt to index or verify an ImageScan's SBOM.
type sbomState struct {
	// checksum and manifestDigest identify the SBOM that the attempt was for.
	checksum       string
	manifestDigest string
	// version is the output's version of the object, such as an ETag, when its checksum was last verified.
	version string
	// linked is true once the database knows that the image has this SBOM.
	linked bool

	// indexError says why the SBOM is not in the index, and failingSince is when indexing first failed.
	indexError   string
	failingSince time.Time
	// lostSince is when the SBOM was first found to be deleted or damaged.
	lostSince time.Time
	// wantedSince is when the catalog first had no copy of the SBOM and could not read it from the output. It does not
	// ask for a copy before nextRequestAt.
	wantedSince, nextRequestAt time.Time
	// nextCheckAt is zero after a failure, so that any event triggers a retry.
	nextCheckAt time.Time
}

func (s sbomState) wantsCopy() bool { return !s.wantedSince.IsZero() }

// New returns an Ingester. Call Setup to start it.
func New(c client.Client, store *sbomstore.Store, opener sbomreader.Opener, settings Settings) *Ingester {
	return &Ingester{
		settings: settings,
		client:   c,
		store:    store,
		index:    store.Index,
		outputs:  newOutputCache(opener.Open, clock.RealClock{}),
		states:   map[client.ObjectKey]sbomState{},
	}
}

// Document returns an ImageScan's SBOM from the index. If there is none, it returns a reason and a message instead.
func (in *Ingester) Document(imageScan *stocktake.ImageScan) (document *index.Document, reason, message string) {
	status := &imageScan.Status
	if status.SBOM == nil && status.Reason != "" {
		return nil, string(status.Reason), status.Message
	}
	if status.SBOM == nil {
		return nil, reasonNotScanned, "It has not been scanned yet."
	}
	if document, ok := in.index.Document(status.SBOM.Checksum); ok {
		return document, "", ""
	}

	last := in.state(client.ObjectKeyFromObject(imageScan))
	failed := last.indexError != "" && last.checksum == status.SBOM.Checksum
	// A failure that no copy would fix, such as a full disk, comes before the request for one.
	if status.CopyRequested && (!failed || last.wantsCopy()) {
		return nil, reasonNotIndexed, "The catalog is waiting for a Job to copy its SBOM from the output."
	}
	if failed {
		return nil, reasonUnreadable, last.indexError
	}
	// Until the SBOM of a rescan has been indexed, the previous SBOM of the same manifest is used.
	if previous, ok := in.index.Document(last.checksum); ok && last.manifestDigest == status.SBOM.ManifestDigest {
		return previous, "", ""
	}
	return nil, reasonNotIndexed, "The catalog has not read its SBOM yet."
}

// Generation returns a counter that increases after anything has changed that Document depends on, other than its
// argument. Package query reuses the results of Document until then, and derives them all again afterwards, so a check
// that finds nothing new must not increase it.
func (in *Ingester) Generation() uint64 { return in.generation.Load() + in.index.Generation() }

// Download copies an ImageScan's SBOM to w, from its output if the catalog has no copy. The checksum is verified last,
// so the caller must discard what was written if there is an error.
func (in *Ingester) Download(ctx context.Context, imageScan *stocktake.ImageScan, w io.Writer) error {
	stored := imageScan.Status.SBOM
	_, err := in.store.Verify(stored.Checksum)
	switch {
	case err == nil:
		return in.store.Download(stored.Checksum, w)
	case isBuiltIn(stored):
		return asLost(err, stored)
	}

	store, _, err := in.locate(ctx, imageScan)
	if err != nil {
		return err
	}
	return sbomreader.Stream(ctx, store, stored, output.MaxSize, func(r io.Reader) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// locate returns the output that holds an ImageScan's SBOM, and the output's current version of the SBOM.
func (in *Ingester) locate(ctx context.Context, imageScan *stocktake.ImageScan) (output.Store, string, error) {
	var scan kusari.NamespaceScan
	key := client.ObjectKey{Namespace: imageScan.Namespace, Name: imageScan.Spec.ScanName}
	if err := in.client.Get(ctx, key, &scan, client.UnsafeDisableDeepCopy); err != nil {
		return nil, "", err
	}
	return in.outputs.locate(ctx, &scan, imageScan.Status.SBOM)
}

func (in *Ingester) isIndexed(stored *stocktake.SBOM) bool {
	_, ok := in.index.Document(stored.Checksum)
	return ok
}

func (in *Ingester) state(key client.ObjectKey) sbomState {
	in.mu.RLock()
	defer in.mu.RUnlock()
	return in.states[key]
}

func (in *Ingester) setState(key client.ObjectKey, state sbomState) {
	in.mu.Lock()
	defer in.mu.Unlock()
	last := in.states[key]
	in.states[key] = state
	if last.checksum != state.checksum || last.manifestDigest != state.manifestDigest ||
		last.indexError != state.indexError || last.wantsCopy() != state.wantsCopy() {
		in.generation.Add(1)
	}
}

func (in *Ingester) deleteState(key client.ObjectKey) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if _, known := in.states[key]; known {
		delete(in.states, key)
		in.generation.Add(1)
	}
}
