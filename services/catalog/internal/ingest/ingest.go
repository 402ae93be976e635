// Package ingest keeps the index in sync with the ImageScans.
//
// Its controller watches ImageScans. When one has a status.sbom, the controller reads that SBOM from the scan's output
// (a PVC, a bucket or a repository), verifies its checksum, and adds its packages to package index. It then checks
// periodically that the SBOM is still in the output, and tells the aggregator if it is not.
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
}

// Ingester reads the SBOMs of ImageScans into the index. It is safe for concurrent use.
type Ingester struct {
	settings Settings
	client   client.Client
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

	// indexError says why the SBOM is not in the index, and failingSince is when indexing first failed.
	indexError   string
	failingSince time.Time
	// lostSince is when the SBOM was first found to be deleted or damaged.
	lostSince time.Time
	// nextCheckAt is zero after a failure, so that any event triggers a retry.
	nextCheckAt time.Time
}

// New returns an Ingester. Call Setup to start it.
func New(c client.Client, packages *index.Index, opener sbomreader.Opener, settings Settings) *Ingester {
	return &Ingester{
		settings: settings,
		client:   c,
		index:    packages,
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
	if last.indexError != "" && last.checksum == status.SBOM.Checksum {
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

// Download copies an ImageScan's SBOM from its output to w. The checksum is verified last, so the caller must discard
// what was written if there is an error.
func (in *Ingester) Download(ctx context.Context, imageScan *stocktake.ImageScan, w io.Writer) error {
	store, _, err := in.locate(ctx, imageScan)
	if err != nil {
		return err
	}
	return sbomreader.Stream(ctx, store, imageScan.Status.SBOM, output.MaxSize, func(r io.Reader) error {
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
		last.indexError != state.indexError {
		in.generation.Add(1)
	}
}

func (in *Ingester) deleteState(key client.ObjectKey) {
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.states, key)
	in.generation.Add(1)
}
