package catalogapi

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Image is an ImageScan, for a person.
type Image struct {
	// ID and Scan are the ImageScan and its NamespaceScan, each as namespace/name.
	ID       string   `json:"id"`
	Scan     string   `json:"scan"`
	Refs     []string `json:"refs"`
	Digest   string   `json:"digest,omitempty"`
	Platform string   `json:"platform"`
	InScope  bool     `json:"inScope"`
	// Workloads holds fewer than WorkloadCount only without the scan's WorkloadSlices.
	Workloads     []Workload      `json:"workloads,omitempty"`
	WorkloadCount int32           `json:"workloadCount"`
	SBOM          *stocktake.SBOM `json:"sbom,omitempty"`
	// ByTag is set if no pod has reported its digest.
	ByTag bool `json:"byTag,omitempty"`
	// Reason and Message say why its latest scan failed, or why it cannot be searched.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// UnlistedWorkloads counts the workloads whose names are not known.
func (i Image) UnlistedWorkloads() int { return max(int(i.WorkloadCount)-len(i.Workloads), 0) }

// Name is its first ref.
func (i Image) Name() string {
	if len(i.Refs) == 0 {
		return i.ID
	}
	return i.Refs[0]
}

// ContentKey is the same for the records of one image, in any scan.
func (i Image) ContentKey() [2]string { return [2]string{cmp.Or(i.Digest, i.Name()), i.Platform} }

// UsedIn reports whether a workload of the namespace uses it, or may. "" is any namespace.
func (i Image) UsedIn(namespace string) bool {
	return namespace == "" || i.UnlistedWorkloads() > 0 || slices.ContainsFunc(i.Workloads, func(w Workload) bool { return w.Namespace == namespace })
}

// Workload uses an image.
type Workload struct {
	stocktake.Workload
	// Tag is set if only that ref ties the image to this workload, and ScannedByTag is then when it was scanned.
	Tag          string       `json:"tag,omitempty"`
	ScannedByTag *metav1.Time `json:"scannedByTag,omitempty"`
}

// String is Kind/name.
func (w Workload) String() string { return w.Kind + "/" + w.Name }

// ImageDetail is the answer of /api/v1/images/{namespace}/{name}.
type ImageDetail struct {
	Image      Image        `json:"image"`
	Packages   []Package    `json:"packages"`
	Unreadable []Unreadable `json:"unreadableFiles,omitempty"`
}
