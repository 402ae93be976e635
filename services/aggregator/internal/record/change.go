package record

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Change is one write. Before is nil for a creation, and After for a deletion.
type Change struct {
	Before, After *stocktake.ImageScan
	// Image is the watcher's message, if there is one.
	Image *statemsg.Image
}

func (c Change) empty() bool {
	if c.Before == nil || c.After == nil {
		return c.Before == c.After
	}
	return sameSpec(&c.Before.Spec, &c.After.Spec) && len(c.Before.Annotations) == len(c.After.Annotations) &&
		(c.Before.Status == c.After.Status || equality.Semantic.DeepEqual(c.Before.Status, c.After.Status))
}

// Scanned reports whether the change records a new SBOM.
func (c Change) Scanned() bool {
	before, after := statusOf(c.Before), statusOf(c.After)
	if after.SBOM == nil || after.SBOM.Run != after.Run || after.Reason != "" {
		return false
	}
	return before.SBOM == nil || before.SBOM.Run != after.SBOM.Run || before.Attempts != after.Attempts && before.SBOM != after.SBOM
}

// Failed reports whether the change records a new failure.
func (c Change) Failed() bool {
	before, after := statusOf(c.Before), statusOf(c.After)
	return after.Reason != "" && (before.Reason == "" || after.Failures > before.Failures || after.Deferrals > before.Deferrals)
}

// Escalated reports whether the image ran out of memory, and gets more.
func (c Change) Escalated() bool {
	return statusOf(c.After).MemoryLimit != statusOf(c.Before).MemoryLimit
}

// Entered reports whether the image has come into scope, even if it has left again already.
func (c Change) Entered() bool {
	return c.Before == nil && c.Image != nil || c.Before != nil && !inScope(c.Before) && inScope(c.After)
}

// Left reports whether the image has gone out of scope.
func (c Change) Left() bool { return (inScope(c.Before) || c.Entered()) && !inScope(c.After) }

func inScope(record *stocktake.ImageScan) bool {
	return record != nil && record.Spec.OutOfScopeSince == nil
}

func statusOf(record *stocktake.ImageScan) stocktake.ImageScanStatus {
	if record == nil {
		return stocktake.ImageScanStatus{}
	}
	return record.Status
}
