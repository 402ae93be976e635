package catalogapi

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Image summarizes an ImageScan, which tracks one image for one platform in one NamespaceScan.
type Image struct {
	// ID is the ImageScan, as namespace/name.
	ID string `json:"id"`
	// Scan is the NamespaceScan that owns the ImageScan, as namespace/name.
	Scan string `json:"scan"`
	// Refs lists the references by which pod specs name the image, such as nginx:1.27.
	Refs []string `json:"refs"`
	// Digest is the image's digest. It is empty for an image that is known only by tag and has not been scanned yet.
	Digest string `json:"digest,omitempty"`
	// Platform is the operating system and architecture, such as linux/amd64.
	Platform string `json:"platform"`
	// InScope is false once the scan no longer selects any workload that uses the image.
	InScope bool `json:"inScope"`
	// Workloads lists the workloads that use the image. It may be incomplete: see UnlistedWorkloads.
	Workloads []Workload `json:"workloads,omitempty"`
	// WorkloadCount is the total number of workloads that use the image.
	WorkloadCount int32 `json:"workloadCount"`
	// SBOM says where the image's SBOM is stored. It is nil if there is none.
	SBOM *stocktake.SBOM `json:"sbom,omitempty"`
	// ByTag is true if no pod has reported a digest, so that the image is identified by its tag.
	ByTag bool `json:"byTag,omitempty"`
	// Reason says in one word why the image's latest scan failed, or why the image cannot be searched.
	Reason string `json:"reason,omitempty"`
	// Message is the human-readable explanation of Reason.
	Message string `json:"message,omitempty"`
}

// Name returns the image's first reference, or else its digest, or else its ID.
func (i Image) Name() string {
	if len(i.Refs) == 0 {
		return cmp.Or(i.Digest, i.ID)
	}
	return i.Refs[0]
}

// UnlistedWorkloads returns how many of the image's workloads are missing from Workloads. An ImageScan lists a
// limited number of workloads, and the rest are missing if the scan's WorkloadSlices could not be read.
func (i Image) UnlistedWorkloads() int {
	return max(int(i.WorkloadCount)-len(i.Workloads), 0)
}

// UsedIn reports whether a workload in the namespace may use the image. It is always true for the empty namespace,
// and for an image with unlisted workloads, which could be in any namespace.
func (i Image) UsedIn(namespace string) bool {
	if namespace == "" || i.UnlistedWorkloads() > 0 {
		return true
	}
	return slices.ContainsFunc(i.Workloads, func(w Workload) bool { return w.Namespace == namespace })
}

// ContentKey identifies an image across scans. ImageScans with equal keys describe the same image.
type ContentKey struct {
	// DigestOrName is the image's digest, or its name if the digest is not known.
	DigestOrName string
	// Platform is the image's platform.
	Platform string
}

// ContentKey returns the key that identifies the image across scans.
func (i Image) ContentKey() ContentKey {
	return ContentKey{DigestOrName: cmp.Or(i.Digest, i.Name()), Platform: i.Platform}
}

// Workload is a Kubernetes object that uses an image, such as a Deployment.
type Workload struct {
	// Workload names the object and its containers.
	stocktake.Workload
	// Tag is set if no pod has confirmed which digest the workload uses. It is the reference that links the workload
	// to the image.
	Tag string `json:"tag,omitempty"`
	// ScannedByTag is set together with Tag, and is when the tag was last known to point to the image.
	ScannedByTag *metav1.Time `json:"scannedByTag,omitempty"`

	// Period is set in an answer about the past, in which an Image has one workload with one container, and is listed
	// once for each period. Owner is then the owner at that time, and Running says whether the period has not ended.
	Period *Period `json:"period,omitempty"`
	// EarlierImages counts the images, directly before this one, that had the same match and that Period includes.
	EarlierImages int `json:"earlierImages,omitempty"`
	// NamespaceDeleted is true if the namespace has been deleted since. Another may have its name now.
	NamespaceDeleted bool `json:"namespaceDeleted,omitempty"`
}

// String returns the workload as Kind/name.
func (w Workload) String() string { return w.Kind + "/" + w.Name }

// ImageDetail is the response of /api/v1/images/{namespace}/{name}.
type ImageDetail struct {
	// Image is the requested image, with its references and workloads from all scans.
	Image Image `json:"image"`
	// Packages is sorted by name. It is nil if the packages are not known, and Image.Reason then says why.
	Packages []Package `json:"packages"`
	// Unreadable lists the files from which the scanner could not read packages.
	Unreadable []Unreadable `json:"unreadableFiles,omitempty"`
	// Distro is the image's Linux distribution, if its SBOM names one.
	Distro *Distro `json:"distro,omitempty"`
}
