package query

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Store holds SBOMs by checksum. Package sbomstore documents the methods.
type Store interface {
	Describe(ctx context.Context, checksum string) (storage.SBOM, error)
	Verify(checksum string) (sbomfile.Name, error)
	Download(checksum string, w io.Writer) error
	Read(ctx context.Context, checksum string) (*sbom.Document, error)
}

// DownloadByChecksum copies an SBOM to w, even one that no ImageScan refers to any more, and returns its format. The
// caller must discard what was written if there is an error. An SBOM that the caller may not see is not found.
func (v *View) DownloadByChecksum(ctx context.Context, checksum string, w io.Writer) (kusari.ScanFormat, error) {
	store := v.catalog.Store
	row, err := store.Describe(ctx, checksum)
	if err != nil {
		return "", err
	}
	if v.mayReadScanOf(&row) {
		name, err := store.Verify(checksum)
		if err == nil {
			return name.Format, store.Download(checksum, w)
		}
		if !errors.Is(err, sbomfile.ErrMissing) {
			return "", err
		}
	}

	for _, image := range v.images {
		if image.SBOM != nil && image.imageScan.Status.SBOM.Checksum == checksum {
			return kusari.ScanFormat(image.SBOM.Format), v.Download(ctx, image.Image, w)
		}
	}
	if format, err := v.downloadPast(checksum, w); format != "" {
		return kusari.ScanFormat(format), err
	}
	return "", errorf(NotFound, "the catalog has no SBOM with the checksum %.80q", checksum)
}

// mayReadScanOf reports whether the caller may read a scan that has uploaded or recorded the SBOM.
func (v *View) mayReadScanOf(row *storage.SBOM) bool {
	var owners []string
	for _, upload := range row.Uploads {
		owners = append(owners, upload.Scan)
	}
	for _, image := range row.Images {
		owners = append(owners, image.Scan)
	}
	return v.permissions.AllScans || slices.ContainsFunc(v.scans, func(scan *visibleScan) bool {
		return !scan.shared && slices.Contains(owners, scan.id())
	})
}
