package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// syncResult is the outcome of one attempt to index and verify an SBOM.
type syncResult struct {
	// version is the output's version of the SBOM, if it was verified.
	version string
	// wantsCopy is true if only a Job can give the catalog the SBOM.
	wantsCopy bool
	err       error
}

// sync makes sure that the catalog has an ImageScan's SBOM and has indexed it, and that the output still has it.
func (in *Ingester) sync(ctx context.Context, imageScan *stocktake.ImageScan, last sbomState) syncResult {
	stored := imageScan.Status.SBOM
	err := in.indexFromStore(ctx, stored)
	switch {
	case isBuiltIn(stored):
		return syncResult{err: asLost(err, stored)}
	case errors.Is(err, sbomfile.ErrMissing):
		return in.syncWithoutCopy(ctx, imageScan, last.version)
	case err != nil:
		return syncResult{err: err}
	case last.checksum == "":
		// The output waits for its turn, or a restart would download every SBOM at once.
		return syncResult{}
	}
	version, err := in.indexOrVerifyOutput(ctx, imageScan, last.version)
	return syncResult{version: version, err: err}
}

// indexFromStore fails with sbomfile.ErrMissing if the catalog has no copy, even of an SBOM that is indexed.
func (in *Ingester) indexFromStore(ctx context.Context, stored *stocktake.SBOM) error {
	name, err := in.store.Files.Find(stored.Checksum)
	if err == nil && !in.isIndexed(stored) {
		err = in.store.IndexFile(ctx, name)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", stored.Location, err)
	}
	return nil
}

// syncWithoutCopy copies the SBOM from its output. While the disk is full, it only indexes the SBOM.
func (in *Ingester) syncWithoutCopy(
	ctx context.Context, imageScan *stocktake.ImageScan, verifiedVersion string,
) (result syncResult) {
	diskErr := in.store.Files.Ready()
	if diskErr == nil {
		result.version, result.err = in.copyFromOutput(ctx, imageScan)
	}
	if errors.Is(result.err, storage.ErrFull) {
		diskErr = result.err
	}
	switch {
	case diskErr != nil:
		result.version, result.err = in.indexOrVerifyOutput(ctx, imageScan, verifiedVersion)
		result.err = blameDisk(diskErr, result.err)
	case result.err != nil:
		result.wantsCopy = !isRefused(result.err)
	}

	if errors.Is(result.err, output.ErrTooLarge) {
		result.err = fmt.Errorf("%w: raise the chart's catalog.maxSBOMSize", result.err)
	}
	return result
}

// isRefused reports whether another copy of the SBOM would fail in the same way.
func isRefused(err error) bool {
	return errors.Is(err, output.ErrTooLarge) || errors.Is(err, sbomfile.ErrInvalid)
}

// blameDisk names the disk first if it is all that keeps a Job from bringing an SBOM that the catalog cannot read.
func blameDisk(diskErr, outputErr error) error {
	if outputErr == nil || isRefused(outputErr) || sbomreader.IsLost(outputErr) || errors.Is(outputErr, storage.ErrFull) {
		return outputErr
	}
	return fmt.Errorf("%w. Until then, it can only read the SBOM from the output, which failed: %w", diskErr, outputErr)
}

func (in *Ingester) copyFromOutput(ctx context.Context, imageScan *stocktake.ImageScan) (version string, err error) {
	store, version, err := in.locate(ctx, imageScan)
	if err != nil {
		return "", err
	}
	stored, limit := imageScan.Status.SBOM, in.settings.MaxSBOMSize
	keep := func(r io.Reader) error { return in.store.Copy(ctx, nameOf(stored), r, limit) }
	err = sbomreader.Stream(ctx, store, stored, limit, keep)
	if errors.Is(err, sbomfile.ErrInvalid) {
		err = fmt.Errorf("%s: %w", stored.Location, err)
	}
	return version, err
}

// indexOrVerifyOutput indexes the SBOM from its output if it is not indexed. Otherwise it verifies the checksum, unless
// the output still has verifiedVersion. It returns the output's current version of the SBOM.
func (in *Ingester) indexOrVerifyOutput(
	ctx context.Context, imageScan *stocktake.ImageScan, verifiedVersion string,
) (string, error) {
	store, version, err := in.locate(ctx, imageScan)
	if err != nil {
		return "", err
	}

	stored := imageScan.Status.SBOM
	if !in.isIndexed(stored) {
		return version, in.store.IndexFrom(ctx, nameOf(stored), func(consume func(io.Reader) error) error {
			return sbomreader.Stream(ctx, store, stored, in.settings.MaxSBOMSize, consume)
		})
	}
	if version == verifiedVersion {
		return version, nil
	}
	discard := func(io.Reader) error { return nil } // Stream reads the rest and verifies the checksum
	return version, sbomreader.Stream(ctx, store, stored, output.MaxSize, discard)
}

// IndexStored indexes every stored SBOM that an ImageScan refers to, without waiting for its next retry.
func (in *Ingester) IndexStored(ctx context.Context) error {
	var list stocktake.ImageScanList
	if err := in.client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for i := range list.Items {
		stored := list.Items[i].Status.SBOM
		if stored == nil {
			continue
		}
		// Reconcile reports what is wrong with one SBOM.
		err := in.indexFromStore(ctx, stored)
		if err != nil && !errors.Is(err, sbomfile.ErrMissing) && !errors.Is(err, sbomfile.ErrInvalid) {
			return err
		}
	}
	return nil
}

func nameOf(stored *stocktake.SBOM) sbomfile.Name {
	return sbomfile.Name{Checksum: stored.Checksum, Format: kusari.ScanFormat(stored.Format)}
}

func isBuiltIn(stored *stocktake.SBOM) bool {
	outputType, _, _ := output.SplitLocation(stored.Location)
	return outputType == kusari.OutputCatalog
}

// asLost translates the error for an SBOM of the built-in store, of which there is no other copy.
func asLost(err error, stored *stocktake.SBOM) error {
	if errors.Is(err, sbomfile.ErrMissing) {
		return fmt.Errorf("%s %w, or is damaged; a rescan stores it again", stored.Location, sbomreader.ErrRemoved)
	}
	return err
}
