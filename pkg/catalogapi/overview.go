package catalogapi

import (
	"math"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Overview is the response of /api/v1/overview.
type Overview struct {
	// Scans lists the NamespaceScans that the caller may read, or that have images in the namespaces whose pods it may
	// list. It is sorted by namespace and name.
	Scans []Scan `json:"scans"`
	// Namespaces lists the namespaces in which those scans have found workloads, sorted by name.
	Namespaces []Namespace `json:"namespaces"`
	// Gaps describes what a search of all namespaces could not cover.
	Gaps
}

// Coverage says how many images have an SBOM.
type Coverage struct {
	// Images is the number of distinct images in scope.
	Images int `json:"images"`
	// Covered is how many of those images have an SBOM, from the current run or an earlier one.
	Covered int `json:"covered"`
}

// Percent returns the coverage rounded down to a tenth of a percent, so that only full coverage shows as 100.
// It returns zero if there are no images.
func (c Coverage) Percent() float64 {
	if c.Images == 0 {
		return 0
	}
	return math.Floor(1000*float64(c.Covered)/float64(c.Images)) / 10
}

// Scan summarizes a NamespaceScan and its ImageScans.
type Scan struct {
	// Namespace is the namespace of the NamespaceScan.
	Namespace string `json:"namespace"`
	// Name is the name of the NamespaceScan.
	Name string `json:"name"`
	// Reason is the reason of the Ready condition. It is Stale or NotYetReconciled if that condition is out of date.
	Reason string `json:"reason"`
	// Message is the human-readable explanation of Reason.
	Message string `json:"message"`
	// Blocked is true if Stocktake is not tracking the scan's workloads, so that its images may be out of date.
	// The scan is then invalid, not authorized, not yet reconciled or stale.
	Blocked bool `json:"blocked,omitempty"`
	// Stale is true if the scan is blocked because Stocktake's services are not keeping its status up to date.
	Stale bool `json:"stale,omitempty"`
	// Suspended repeats the scan's spec.suspend.
	Suspended bool `json:"suspended,omitempty"`
	// Warnings repeats the scan's status.warnings.
	Warnings []kusari.Warning `json:"warnings,omitempty"`
	// Coverage counts the scan's images.
	Coverage
	// Run counts the images by their result in the current run.
	Run kusari.ImageCounts `json:"run"`
	// LastCompleted is when a run last completed successfully.
	LastCompleted *metav1.Time `json:"lastCompleted,omitempty"`
	// NextRun is when the next scheduled run starts. It is nil while a run is in progress.
	NextRun *metav1.Time `json:"nextRun,omitempty"`
	// Failures lists the images whose latest scan failed.
	Failures []Image `json:"failures,omitempty"`
	// Waiting is the number of images that have neither an SBOM nor a failure yet.
	Waiting int `json:"waiting,omitempty"`
}

// ID returns the NamespaceScan as namespace/name.
func (s Scan) ID() string { return s.Namespace + "/" + s.Name }

// Namespace is the coverage of one Kubernetes namespace.
type Namespace struct {
	// Name is the name of the namespace.
	Name string `json:"name"`
	// Coverage counts the images that the namespace's workloads use.
	Coverage
}
