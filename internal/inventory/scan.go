package inventory

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// CoverageOf counts the images and those that have an SBOM. The caller must have removed duplicates.
func CoverageOf(images []catalogapi.Image) catalogapi.Coverage {
	coverage := catalogapi.Coverage{Images: len(images)}
	for i := range images {
		if images[i].SBOM != nil {
			coverage.Covered++
		}
	}
	return coverage
}

// Blocked reports whether a scan's Ready condition shows that Stocktake is not tracking its workloads. The scan is
// then not yet reconciled, invalid, not authorized or stale. An unknown reason counts as blocked.
func Blocked(scan *kusari.NamespaceScan) bool {
	switch scan.Status.Ready().Reason {
	case kusari.ReasonScanning, kusari.ReasonScanCompleted, kusari.ReasonScanFailed, kusari.ReasonNoImagesInScope:
		return false
	}
	return true
}

// SummarizeScan combines a scan with its images that are in scope. staleMessage is the result of heartbeat.Check.
func SummarizeScan(scan *kusari.NamespaceScan, images []catalogapi.Image, staleMessage string) catalogapi.Scan {
	distinct := Distinct(images)
	summary := catalogapi.Scan{
		Namespace:     scan.Namespace,
		Name:          scan.Name,
		Suspended:     scan.Spec.Suspend,
		Warnings:      scan.Status.Warnings,
		Coverage:      CoverageOf(distinct),
		Run:           ptr.Deref(scan.Status.Images, kusari.ImageCounts{}),
		LastCompleted: scan.Status.LastScanCompletedAt,
		NextRun:       scan.Status.NextScheduledScanAt,
		Failures:      Filter(images, func(image catalogapi.Image) bool { return image.Reason != "" }),
	}
	slices.SortFunc(summary.Failures, CompareImages)
	setReadiness(&summary, scan, staleMessage)

	// The images that have no ImageScan yet count as waiting.
	summary.Images += int(scan.Status.UnlistedImages)
	finished := Filter(distinct, func(image catalogapi.Image) bool { return image.SBOM != nil || image.Reason != "" })
	summary.Waiting = summary.Images - len(finished)
	return summary
}

// setReadiness copies the Ready condition to the summary, and overrides it if it is out of date.
func setReadiness(summary *catalogapi.Scan, scan *kusari.NamespaceScan, staleMessage string) {
	ready := scan.Status.Ready()
	summary.Reason = cmp.Or(ready.Reason, kusari.ReasonNotYetReconciled)
	summary.Message = ready.Message
	summary.Stale = staleMessage != ""
	summary.Blocked = summary.Stale || Blocked(scan)

	// A reason such as InvalidSpec is more useful than Stale, so it is kept.
	hasBlockingReason := ready.Reason != "" && Blocked(scan)
	switch {
	case summary.Stale && !hasBlockingReason:
		summary.Reason = kusari.ReasonStale
		summary.Message = staleMessage
	case !summary.Stale && scan.Status.ObservedGeneration != scan.Generation:
		summary.Blocked = true
		summary.Reason = kusari.ReasonNotYetReconciled
		summary.Message = "Its status describes an earlier spec. --watch waits for the new status."
	}
}
