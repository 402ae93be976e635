// Package ingest keeps the index level with the ImageScans.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/output"
	"github.com/stocktake-k8s/stocktake/internal/redact"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/sbomstore"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// An SBOM that cannot be read is tried again after as long as it has been failing, within these bounds.
const firstRetry, lastRetry = 2 * time.Second, 5 * time.Minute

// Records reads the SBOMs of ImageScans. It is safe for concurrent use.
type Records struct {
	cache   client.Reader
	index   *index.Index
	stores  stores
	maxSize int64

	mu     sync.RWMutex
	states map[client.ObjectKey]state
}

// state is the outcome of the last reading of a record's SBOM.
type state struct {
	checksum, manifest string
	problem            string
	failingSince       time.Time
}

// New returns Records that index SBOMs of up to maxSize bytes.
func New(cache client.Reader, packages *index.Index, opener sbomstore.Opener, maxSize int64) *Records {
	return &Records{cache: cache, index: packages, stores: stores{opener: opener}, maxSize: maxSize, states: map[client.ObjectKey]state{}}
}

func (r *Records) state(key client.ObjectKey) state {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.states[key]
}

// Reasons why an image cannot be searched, beside those of a failed scan.
const (
	NotScanned = "NotScanned"
	NotIndexed = "NotIndexed"
	Unreadable = "Unreadable"
)

// Document returns a record's packages, or the reason and the message why it cannot.
func (r *Records) Document(record *stocktake.ImageScan) (document index.Document, reason, message string) {
	stored := record.Status.SBOM
	if stored == nil && record.Status.Reason != "" {
		return nil, string(record.Status.Reason), record.Status.Message
	} else if stored == nil {
		return nil, NotScanned, "It has not been scanned yet."
	}
	if document, ok := r.index.Document(stored.Checksum); ok {
		return document, "", ""
	}
	last := r.state(client.ObjectKeyFromObject(record))
	if last.problem != "" && last.checksum == stored.Checksum {
		return nil, Unreadable, last.problem
	}
	// Until a rescan's SBOM is read, the earlier one of the same manifest stands.
	if document, ok := r.index.Document(last.checksum); ok && last.manifest == stored.ManifestDigest {
		return document, "", ""
	}
	return nil, NotIndexed, "The catalog has yet to read its SBOM."
}

// Download returns a record's SBOM from its store, verified.
func (r *Records) Download(ctx context.Context, record *stocktake.ImageScan) ([]byte, error) {
	return r.read(ctx, record, output.MaxSize)
}

func (r *Records) read(ctx context.Context, record *stocktake.ImageScan, limit int64) ([]byte, error) {
	var scan kusari.NamespaceScan
	if err := r.cache.Get(ctx, client.ObjectKey{Namespace: record.Namespace, Name: record.Spec.ScanName}, &scan, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	return r.stores.read(ctx, &scan, record.Status.SBOM, limit)
}

// Reconcile indexes one record's SBOM. One that cannot be read holds up no other.
func (r *Records) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var record stocktake.ImageScan
	if err := r.cache.Get(ctx, request.NamespacedName, &record, client.UnsafeDisableDeepCopy); err != nil || record.Status.SBOM == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.states, request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var result reconcile.Result
	last, next := r.state(request.NamespacedName), state{checksum: record.Status.SBOM.Checksum, manifest: record.Status.SBOM.ManifestDigest}
	if err := r.add(ctx, &record); err != nil {
		next.problem, next.failingSince = redact.Text(err.Error(), 600), time.Now()
		if last.checksum == next.checksum && last.problem != "" {
			next.failingSince = last.failingSince
		}
		if last.problem != next.problem {
			log.FromContext(ctx).Info("Could not index an SBOM", "imageScan", request.String(), "cause", next.problem)
		}
		result.RequeueAfter = min(firstRetry+time.Since(next.failingSince), lastRetry)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.states[request.NamespacedName] = next
	return result, nil
}

func (r *Records) add(ctx context.Context, record *stocktake.ImageScan) error {
	stored := record.Status.SBOM
	if _, ok := r.index.Document(stored.Checksum); ok {
		return nil
	}
	data, err := r.read(ctx, record, r.maxSize)
	if errors.Is(err, output.ErrTooLarge) {
		return fmt.Errorf("%w: raise the chart's catalog.maxSBOMSize, and its memory", err)
	} else if err != nil {
		return err
	}
	packages, err := sbom.Packages(data, kusari.ScanFormat(stored.Format))
	if err != nil {
		return fmt.Errorf("%s is not %s: %w", stored.Location, stored.Format, err)
	}
	return r.index.Add(ctx, stored.Checksum, packages)
}
