// Package upload is the last step of a Job. After a scan, Run validates the SBOM, stores it unless the output already
// holds the same content, and sends it to the catalog. In a Job that scans nothing, Check confirms an earlier SBOM.
// The report that either returns goes to the dispatcher.
package upload

import (
	"context"
	"fmt"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Paths locate the upload's inputs and the output's volume in the pod.
type Paths struct {
	// OutDir is where the scanner wrote the SBOM.
	OutDir string
	// PullReportFile is the report of the container that pulled the image.
	PullReportFile string
	// RecordFile is the built-in scanner's scan record. It may be missing.
	RecordFile string
	// VolumeDir is where the output's PVC is mounted.
	VolumeDir string
	// CatalogDir holds the token for the catalog, and its certificate.
	CatalogDir string
}

// document is an SBOM, with what a report says about it.
type document struct {
	report.Stored
	// data is nil for a previous SBOM that was not read.
	data []byte
}

func parseDocument(data []byte, format kusari.ScanFormat) (*document, error) {
	packages, err := sbom.CountPackages(data, format)
	if err != nil {
		return nil, err
	}
	contentHash, err := sbom.ContentHash(data)
	if err != nil {
		return nil, err
	}
	stored := report.Stored{Checksum: output.Checksum(data), ContentHash: contentHash, PackageCount: packages}
	return &document{Stored: stored, data: data}, nil
}

// keepUnread returns the previous SBOM as the task describes it.
func keepUnread(previous *stocktake.SBOM) *document {
	return &document{Stored: report.Stored{
		Checksum:     previous.Checksum,
		ContentHash:  previous.ContentHash,
		PackageCount: previous.PackageCount,
		Kept:         true,
	}}
}

// previousOf returns the task's previous SBOM if it is of this manifest, and at a location that this task could have
// written. Otherwise it returns nil.
func previousOf(t *task.Task, manifestDigest string) *stocktake.SBOM {
	if t.Previous == nil || t.Previous.ManifestDigest != manifestDigest || !t.Output.Holds(t.Owner, t.Format, t.Previous) {
		return nil
	}
	return t.Previous
}

// Run stores the SBOM, and returns the Job's report.
func Run(ctx context.Context, t *task.Task, paths Paths) (report.Report, error) {
	image, err := readPullReport(paths.PullReportFile)
	if err != nil {
		return report.Report{}, report.Permanent(stocktake.ReasonScannerFailed,
			"the container that pulled left no report: %v", err)
	}
	data, err := readSBOM(paths.OutDir, t.OutFile())
	if err != nil {
		return report.Report{}, report.Permanent(stocktake.ReasonScannerFailed, "the scanner exited 0, but %v", err)
	}
	scanned, err := parseDocument(data, t.Format)
	if err != nil {
		return report.Report{}, report.Permanent(stocktake.ReasonScannerFailed,
			"the scanner exited 0, but what it wrote is not %s: %v", t.Format, err)
	}

	store := storeInOutput
	if t.Output.Type == kusari.OutputCatalog {
		store = storeInCatalog
	}
	stored, err := store(ctx, t, paths, image.ManifestDigest, scanned)
	if err != nil {
		return report.Report{}, err
	}
	fmt.Printf("%s lists %d packages\n", t.Location(image.ManifestDigest, &stored.Stored), stored.PackageCount)
	return report.Report{Image: image, Stored: &stored.Stored}, nil
}

// storeInCatalog returns the SBOM that the built-in store holds afterwards, which may be the previous one.
func storeInCatalog(
	ctx context.Context, t *task.Task, paths Paths, manifestDigest string, scanned *document,
) (*document, error) {
	catalog := openCatalog(t, paths)
	previous := previousOf(t, manifestDigest)

	stored := scanned
	err := catalog.retry(ctx, func(ctx context.Context) error {
		if previous != nil && previous.ContentHash == scanned.ContentHash {
			has, err := catalog.client.Has(ctx, previous.Checksum)
			if has {
				stored = keepUnread(previous)
			}
			if has || err != nil {
				return err
			}
		}
		return catalog.client.Put(ctx, scanned.Checksum, scanned.data)
	})
	if err != nil {
		return nil, err
	}
	catalog.offerRecord(ctx, stored.Checksum, paths.RecordFile)
	return stored, nil
}

// storeInOutput returns the SBOM that the scan's own output holds afterwards, which may be an earlier one.
func storeInOutput(
	ctx context.Context, t *task.Task, paths Paths, manifestDigest string, scanned *document,
) (*document, error) {
	out, err := openOutput(ctx, t, paths, manifestDigest)
	if err != nil {
		return nil, err
	}
	stored, err := out.keepOrAdd(ctx, scanned)
	if err != nil {
		return nil, err
	}

	refs := refWriter{scanOutput: out, sbom: stored, isNew: stored == scanned}
	if stored.data == nil {
		refs.sbom = scanned
	}
	stored.RefCollisions, err = refs.writeAll(ctx)
	if err != nil {
		return nil, err
	}

	if out.catalog.offer(ctx, stored) {
		out.catalog.offerRecord(ctx, stored.Checksum, paths.RecordFile)
	}
	return stored, nil
}
