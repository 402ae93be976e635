package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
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
	if next.indexError != "" && next.indexError != last.indexError {
		log.FromContext(ctx).Info("Could not index an SBOM", "imageScan", key.String(), "cause", next.indexError)
	}
	if !next.lostSince.IsZero() {
		err = in.reportLost(ctx, &imageScan, next.lostSince)
	}
	in.setState(key, next)
	return app.Result(delay, err)
}

// check indexes or verifies the SBOM. It returns the new state, and the delay until the next check.
func (in *Ingester) check(
	ctx context.Context, imageScan *stocktake.ImageScan, last sbomState,
) (next sbomState, delay time.Duration) {
	stored := imageScan.Status.SBOM
	next = sbomState{checksum: stored.Checksum, manifestDigest: stored.ManifestDigest, version: last.version}

	version, err := in.indexOrVerify(ctx, imageScan, last.version)
	if err == nil {
		next.version = version
	}

	delay = in.verifyDelay(stored)
	if err != nil && !in.isIndexed(stored) {
		next.indexError = redact.Text(err.Error(), maxErrorLength)
		next.failingSince = cmp.Or(last.failingSince, time.Now())
		delay = indexBackoff.Delay(time.Since(next.failingSince))
	}

	switch {
	case sbomreader.IsLost(err):
		next.lostSince = cmp.Or(last.lostSince, time.Now())
		delay = min(delay, in.lostGracePeriod())
	case next.failingSince.IsZero():
		next.nextCheckAt = time.Now().Add(delay)
	}
	return next, delay
}

// indexOrVerify adds the SBOM to the index if it is not there. Otherwise it verifies the checksum, unless the output
// still has verifiedVersion. It returns the output's current version of the SBOM.
func (in *Ingester) indexOrVerify(
	ctx context.Context, imageScan *stocktake.ImageScan, verifiedVersion string,
) (string, error) {
	store, version, err := in.locate(ctx, imageScan)
	if err != nil {
		return "", err
	}

	stored := imageScan.Status.SBOM
	if !in.isIndexed(stored) {
		return version, in.addToIndex(ctx, store, stored)
	}
	if version == verifiedVersion {
		return version, nil
	}
	discard := func(io.Reader) error { return nil } // Stream reads the rest and verifies the checksum
	return version, sbomreader.Stream(ctx, store, stored, output.MaxSize, discard)
}

func (in *Ingester) addToIndex(ctx context.Context, store output.Store, stored *stocktake.SBOM) error {
	var document *sbom.Document
	err := sbomreader.Stream(ctx, store, stored, in.settings.MaxSBOMSize, func(r io.Reader) error {
		var err error
		document, err = sbom.Read(r, kusari.ScanFormat(stored.Format))
		if err != nil {
			return fmt.Errorf("%s is not %s: %w", stored.Location, stored.Format, err)
		}
		return nil
	})
	if errors.Is(err, output.ErrTooLarge) {
		return fmt.Errorf("%w: raise the chart's catalog.maxSBOMSize", err)
	}
	if err != nil {
		return err
	}
	return in.index.Add(ctx, stored.Checksum, document)
}
