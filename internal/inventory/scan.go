package inventory

import (
	"cmp"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Coverage counts the images in scope, and those that have an SBOM from any run.
type Coverage struct {
	Images  int `json:"images"`
	Covered int `json:"covered"`
}

// Percent is rounded down to a tenth, so that only all is 100. It is zero with no images.
func (c Coverage) Percent() float64 {
	if c.Images == 0 {
		return 0
	}
	return math.Floor(1000*float64(c.Covered)/float64(c.Images)) / 10
}

// CoverageOf takes distinct images.
func CoverageOf(images []Image) (c Coverage) {
	for _, image := range images {
		if c.Images++; image.SBOM != nil {
			c.Covered++
		}
	}
	return c
}

// Scan is a NamespaceScan, for a person.
type Scan struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Reason    string `json:"reason"`
	Message   string `json:"message"`
	// Blocked is set when it does not follow its pods, so that what is known of them may be old.
	Blocked bool `json:"blocked,omitempty"`
	// Stale is set, with Blocked, when that is because Stocktake itself is not keeping up.
	Stale     bool             `json:"stale,omitempty"`
	Suspended bool             `json:"suspended,omitempty"`
	Warnings  []kusari.Warning `json:"warnings,omitempty"`
	Coverage
	// Run counts the images by their result in the current run.
	Run           kusari.ImageCounts `json:"run"`
	LastCompleted *metav1.Time       `json:"lastCompleted,omitempty"`
	NextRun       *metav1.Time       `json:"nextRun,omitempty"`
	Failures      []Image            `json:"failures,omitempty"`
	// Waiting counts the images that have neither an SBOM nor a failure.
	Waiting int `json:"waiting,omitempty"`
}

// ID is namespace/name.
func (s Scan) ID() string { return s.Namespace + "/" + s.Name }

// Blocked reports whether a scan has yet to be read, is invalid, is refused or is stale.
func Blocked(scan *kusari.NamespaceScan) bool {
	return !slices.Contains([]string{kusari.ReasonScanning, kusari.ReasonScanCompleted, kusari.ReasonScanFailed, kusari.ReasonNoImagesInScope}, scan.Status.Ready().Reason)
}

// ScanOf takes the scan's images that are in scope, and what heartbeat.Check says of it.
func ScanOf(scan *kusari.NamespaceScan, images []Image, stale string) Scan {
	ready, distinct := scan.Status.Ready(), Distinct(images)
	summary := Scan{
		Namespace: scan.Namespace, Name: scan.Name, Reason: cmp.Or(ready.Reason, kusari.ReasonNotYetReconciled), Message: ready.Message,
		Blocked: Blocked(scan) || stale != "", Stale: stale != "", Suspended: scan.Spec.Suspend, Warnings: scan.Status.Warnings,
		Coverage: CoverageOf(distinct), Run: ptr.Deref(scan.Status.Images, kusari.ImageCounts{}),
		LastCompleted: scan.Status.LastScanCompletedAt, NextRun: scan.Status.NextScheduledScanAt,
		Failures: Filter(images, func(image Image) bool { return image.Reason != "" }),
	}
	if summary.Stale && (!Blocked(scan) || ready.Reason == "") {
		summary.Reason, summary.Message = kusari.ReasonStale, stale
	}
	if !summary.Stale && scan.Status.ObservedGeneration != scan.Generation {
		summary.Blocked, summary.Reason, summary.Message = true, kusari.ReasonNotYetReconciled, "Its status is of an earlier spec. --watch waits for the new one."
	}
	summary.Images += int(scan.Status.UnlistedImages)
	summary.Waiting = summary.Images - len(Filter(distinct, func(image Image) bool { return image.SBOM != nil || image.Reason != "" }))
	slices.SortFunc(summary.Failures, CompareImages)
	return summary
}

// Namespace is the coverage of the images that its workloads use.
type Namespace struct {
	Name string `json:"name"`
	Coverage
}

// Overview is the answer of /api/v1/overview.
type Overview struct {
	Scans      []Scan      `json:"scans"`
	Namespaces []Namespace `json:"namespaces"`
	Gaps
}
