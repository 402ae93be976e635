package imagescan

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Change is one write to an ImageScan. Before is nil for a creation, and After is nil for a deletion.
type Change struct {
	Before, After *stocktake.ImageScan
	// Image is the watcher's message for the image, or nil.
	Image *statemsg.Image
}

func (c Change) isNoOp() bool {
	if c.Before == nil || c.After == nil {
		return c.Before == c.After
	}
	// Plan only ever removes an annotation, so comparing the counts is enough.
	if !equalSpecs(&c.Before.Spec, &c.After.Spec) || len(c.Before.Annotations) != len(c.After.Annotations) {
		return false
	}
	// An untouched status is identical down to its pointers, which spares the slow deep comparison.
	return c.Before.Status == c.After.Status || equality.Semantic.DeepEqual(c.Before.Status, c.After.Status)
}

// Scanned reports whether the change adds a new SBOM. A check that confirms the image's own SBOM adds none.
func (c Change) Scanned() bool {
	before := statusOf(c.Before)
	after := statusOf(c.After)
	if after.SBOM == nil || after.Reason != "" {
		return false
	}
	if after.SBOM.CheckedRun == after.Run {
		// The image may have taken this SBOM from another ImageScan.
		return before.SBOM == nil || before.SBOM.Checksum != after.SBOM.Checksum
	}
	if after.SBOM.Run != after.Run {
		return false
	}

	firstOfRun := before.SBOM == nil || before.SBOM.Run != after.SBOM.Run
	fromAnotherAttempt := before.Attempts != after.Attempts && before.SBOM != after.SBOM
	return firstOfRun || fromAnotherAttempt
}

// Failed reports whether the change adds a new failure.
func (c Change) Failed() bool {
	before := statusOf(c.Before)
	after := statusOf(c.After)
	if after.Reason == "" {
		return false
	}
	rateLimitedAgain := after.Reason == stocktake.ReasonRateLimited && after.Deferrals > before.Deferrals
	return before.Reason == "" || after.Failures > before.Failures || rateLimitedAgain
}

// MemoryRaised reports whether the image's Job ran out of memory, and the next Job gets a higher limit.
func (c Change) MemoryRaised() bool {
	return statusOf(c.After).MemoryLimit != statusOf(c.Before).MemoryLimit
}

// Entered reports whether the image has come into scope. A new image may already have left again.
func (c Change) Entered() bool {
	if c.Before == nil {
		return c.Image != nil
	}
	return !inScope(c.Before) && inScope(c.After)
}

// Left reports whether the image has gone out of scope.
func (c Change) Left() bool { return (inScope(c.Before) || c.Entered()) && !inScope(c.After) }

func inScope(imageScan *stocktake.ImageScan) bool {
	return imageScan != nil && imageScan.Spec.OutOfScopeSince == nil
}

func statusOf(imageScan *stocktake.ImageScan) stocktake.ImageScanStatus {
	if imageScan == nil {
		return stocktake.ImageScanStatus{}
	}
	return imageScan.Status
}
