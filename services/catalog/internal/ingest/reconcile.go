package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// indexBackoff spaces the attempts to index an SBOM.
var indexBackoff = backoff.Proportional{First: 2 * time.Second, Max: 5 * time.Minute, Factor: 1}

const maxErrorLength = 600

// Reconcile indexes an ImageScan's SBOM, or verifies that an indexed SBOM is still in its output. A failure is
// recorded for that ImageScan and retried later, and does not delay other SBOMs.
func (in *Ingester) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	var imageScan stocktake.ImageScan
	err := in.client.Get(ctx, key, &imageScan, client.UnsafeDisableDeepCopy)
	if err != nil || imageScan.Status.SBOM == nil {
		in.deleteState(key)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	last := in.state(key)
	if last.checksum != imageScan.Status.SBOM.Checksum {
		last = sbomState{} // a rescan has stored a new SBOM
	}
	if remaining := time.Until(last.nextCheckAt); remaining > 0 {
		return reconcile.Result{RequeueAfter: remaining}, nil
	}

	next, delay := in.check(ctx, &imageScan, last)
	if errors.Is(ctx.Err(), context.Canceled) {
		return reconcile.Result{}, nil // The catalog is stopping, so a failure says nothing about the SBOM.
	}
	if next.indexError != "" && next.indexError != last.indexError {
		log.FromContext(ctx).Info("Could not index an SBOM", "imageScan", key.String(), "cause", next.indexError)
	}
	switch {
	case !next.lostSince.IsZero():
		err = in.reportLost(ctx, &imageScan, next.lostSince)
	case next.wantsCopy():
		err = in.requestCopy(ctx, &imageScan, &next)
	}
	in.setState(key, next)
	return app.Result(delay, err)
}

// check indexes or verifies the SBOM. It returns the new state, and the delay until the next check.
func (in *Ingester) check(
	ctx context.Context, imageScan *stocktake.ImageScan, last sbomState,
) (next sbomState, delay time.Duration) {
	stored := imageScan.Status.SBOM
	result := in.sync(ctx, imageScan, last)
	next = sbomState{
		checksum:       stored.Checksum,
		manifestDigest: stored.ManifestDigest,
		version:        last.version,
		linked:         last.linked || in.link(ctx, imageScan),
	}
	if result.err == nil {
		next.version = result.version
	}

	delay = in.verifyDelay(stored)
	if result.err != nil && !in.isIndexed(stored) {
		next.indexError = redact.Text(result.err.Error(), maxErrorLength)
		next.failingSince = cmp.Or(last.failingSince, time.Now())
		delay = indexBackoff.Delay(time.Since(next.failingSince))
	}

	switch {
	case sbomreader.IsLost(result.err):
		next.lostSince = cmp.Or(last.lostSince, time.Now())
		delay = min(delay, in.gracePeriod())
	case result.wantsCopy:
		next.wantedSince = cmp.Or(last.wantedSince, time.Now())
		next.nextRequestAt = cmp.Or(last.nextRequestAt, time.Now().Add(in.gracePeriod()))
		if remaining := time.Until(next.nextRequestAt); remaining > 0 {
			delay = min(delay, remaining)
		}
	case next.failingSince.IsZero():
		next.nextCheckAt = time.Now().Add(delay)
	}
	return next, delay
}

// link records which image has the SBOM, and reports whether it has. That also gives the SBOM its full retention.
func (in *Ingester) link(ctx context.Context, imageScan *stocktake.ImageScan) bool {
	stored := imageScan.Status.SBOM
	if !in.isIndexed(stored) {
		return false
	}
	err := in.store.Link(ctx, nameOf(stored), storage.Image{
		Digest:   stored.ManifestDigest,
		Platform: stored.Platform,
		Scan:     imageScan.Namespace + "/" + imageScan.Spec.ScanName,
	})
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Info("Could not record an SBOM's image", "cause", err.Error())
	}
	return err == nil
}
