package inventory

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// CoverageOf takes distinct images.
func CoverageOf(images []catalogapi.Image) (c catalogapi.Coverage) {
	for _, image := range images {
		if c.Images++; image.SBOM != nil {
			c.Covered++
		}
	}
	return c
}

// Blocked reports whether a scan has yet to be read, is invalid, is refused or is stale.
func Blocked(scan *kusari.NamespaceScan) bool {
	return !slices.Contains([]string{kusari.ReasonScanning, kusari.ReasonScanCompleted, kusari.ReasonScanFailed, kusari.ReasonNoImagesInScope}, scan.Status.Ready().Reason)
}

// ScanOf takes the scan's images that are in scope, and what heartbeat.Check says of it.
func ScanOf(scan *kusari.NamespaceScan, images []catalogapi.Image, stale string) catalogapi.Scan {
	ready, distinct := scan.Status.Ready(), Distinct(images)
	summary := catalogapi.Scan{
		Namespace: scan.Namespace, Name: scan.Name, Reason: cmp.Or(ready.Reason, kusari.ReasonNotYetReconciled), Message: ready.Message,
		Blocked: Blocked(scan) || stale != "", Stale: stale != "", Suspended: scan.Spec.Suspend, Warnings: scan.Status.Warnings,
		Coverage: CoverageOf(distinct), Run: ptr.Deref(scan.Status.Images, kusari.ImageCounts{}),
		LastCompleted: scan.Status.LastScanCompletedAt, NextRun: scan.Status.NextScheduledScanAt,
		Failures: Filter(images, func(image catalogapi.Image) bool { return image.Reason != "" }),
	}
	if summary.Stale && (!Blocked(scan) || ready.Reason == "") {
		summary.Reason, summary.Message = kusari.ReasonStale, stale
	}
	if !summary.Stale && scan.Status.ObservedGeneration != scan.Generation {
		summary.Blocked, summary.Reason, summary.Message = true, kusari.ReasonNotYetReconciled, "Its status is of an earlier spec. --watch waits for the new one."
	}
	summary.Images += int(scan.Status.UnlistedImages)
	summary.Waiting = summary.Images - len(Filter(distinct, func(image catalogapi.Image) bool { return image.SBOM != nil || image.Reason != "" }))
	slices.SortFunc(summary.Failures, CompareImages)
	return summary
}
