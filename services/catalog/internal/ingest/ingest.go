// Package ingest keeps the index level with the ImageScans.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
)

// An SBOM that cannot be read is tried again after as long as it has been failing, within these bounds.
const firstRetry, lastRetry = 2 * time.Second, 5 * time.Minute

// Settings are the installation's.
type Settings struct {
	// MaxSize is the largest SBOM to index, in bytes.
	MaxSize int64
	// VerifyEvery is the least time between two checks that an SBOM is still in its store.
	VerifyEvery time.Duration
}

// Records reads the SBOMs of ImageScans. It is safe for concurrent use.
type Records struct {
	Settings
	client client.Client
	index  *index.Index
	stores stores

	mu     sync.RWMutex
	states map[client.ObjectKey]state
}

// state is the outcome of the last reading of a record's SBOM.
type state struct {
	checksum, manifest string
	// version is the store's, for the bytes that had that checksum.
	version string
	// problem says why it is not in the index.
	problem                          string
	failingSince, lostSince, checkAt time.Time
}

// New returns Records, which Setup then keeps current.
func New(cluster client.Client, packages *index.Index, opener sbomreader.Opener, settings Settings) *Records {
	return &Records{Settings: settings, client: cluster, index: packages, stores: stores{opener: opener}, states: map[client.ObjectKey]state{}}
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
func (r *Records) Document(record *stocktake.ImageScan) (document *index.Document, reason, message string) {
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

// Download writes a record's SBOM from its store. What was written is verified only if it succeeds.
func (r *Records) Download(ctx context.Context, record *stocktake.ImageScan, to io.Writer) error {
	return r.withStore(ctx, record, func(ctx context.Context, store output.Store, _ string) error {
		return sbomreader.Stream(ctx, store, record.Status.SBOM, output.MaxSize, func(from io.Reader) error {
			_, err := io.Copy(to, from)
			return err
		})
	})
}

func (r *Records) withStore(ctx context.Context, record *stocktake.ImageScan, use storeFunc) error {
	var scan kusari.NamespaceScan
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: record.Namespace, Name: record.Spec.ScanName}, &scan, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	return r.stores.with(ctx, &scan, record.Status.SBOM, use)
}

// Reconcile indexes one record's SBOM, and checks that it is still there. One that cannot be read holds up no other.
func (r *Records) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var record stocktake.ImageScan
	if err := r.client.Get(ctx, request.NamespacedName, &record, client.UnsafeDisableDeepCopy); err != nil || record.Status.SBOM == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.states, request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	stored, last := record.Status.SBOM, r.state(request.NamespacedName)
	if last.checksum != stored.Checksum {
		last = state{}
	} else if wait := time.Until(last.checkAt); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	next := state{checksum: stored.Checksum, manifest: stored.ManifestDigest, version: last.version}
	err := r.withStore(ctx, &record, func(ctx context.Context, store output.Store, version string) error {
		err := r.read(ctx, store, stored, version == last.version)
		if err == nil {
			next.version = version
		}
		return err
	})
	wait := r.untilNextCheck(stored)
	if _, indexed := r.index.Document(stored.Checksum); err != nil && !indexed {
		next.problem, next.failingSince = redact.Text(err.Error(), 600), cmp.Or(last.failingSince, time.Now())
		if last.problem != next.problem {
			log.FromContext(ctx).Info("Could not index an SBOM", "imageScan", request.String(), "cause", next.problem)
		}
		wait = min(firstRetry+time.Since(next.failingSince), lastRetry)
	} else if !sbomreader.IsLost(err) {
		next.checkAt = time.Now().Add(wait)
	}
	var reportErr error
	if sbomreader.IsLost(err) {
		next.lostSince, wait = cmp.Or(last.lostSince, time.Now()), min(wait, r.lostAfter())
		reportErr = r.reportLost(ctx, &record, next.lostSince)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.states[request.NamespacedName] = next
	return app.Result(wait, reportErr)
}

// read adds an SBOM that the index lacks. It reads any other only for its checksum, and only if it has changed.
func (r *Records) read(ctx context.Context, store output.Store, stored *stocktake.SBOM, unchanged bool) error {
	if _, indexed := r.index.Document(stored.Checksum); indexed && unchanged {
		return nil
	} else if indexed {
		return sbomreader.Stream(ctx, store, stored, output.MaxSize, func(io.Reader) error { return nil })
	}
	var document *sbom.Document
	err := sbomreader.Stream(ctx, store, stored, r.MaxSize, func(from io.Reader) (err error) {
		if document, err = sbom.Read(from, kusari.ScanFormat(stored.Format)); err != nil {
			return fmt.Errorf("%s is not %s: %w", stored.Location, stored.Format, err)
		}
		return nil
	})
	if errors.Is(err, output.ErrTooLarge) {
		return fmt.Errorf("%w: raise the chart's catalog.maxSBOMSize", err)
	} else if err != nil {
		return err
	}
	return r.index.Add(ctx, stored.Checksum, document)
}
