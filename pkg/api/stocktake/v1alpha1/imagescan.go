package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ScanUIDLabel holds the UID of the NamespaceScan that an ImageScan or a Job belongs to.
const ScanUIDLabel = "stocktake.dev/scan-uid"

// ScanNameLabel holds that NamespaceScan's name, cut to the length of a label.
const ScanNameLabel = "kusari.dev/namespace-scan"

// SBOMLostAnnotation is how the catalog tells the aggregator that the SBOM with this checksum has been
// deleted from its output, or damaged. The aggregator removes the annotation when it marks the image SBOMLost.
const SBOMLostAnnotation = "stocktake.dev/sbom-lost"

// SBOMWantedAnnotation is how the catalog asks for a copy of the SBOM with this checksum, which it does not have and
// cannot read from the output. The aggregator removes the annotation when it sets status.copyRequested.
const SBOMWantedAnnotation = "stocktake.dev/sbom-wanted"

// ImageScan holds the result for one image, identified by its digest and platform, in one NamespaceScan.
// Stocktake writes both its spec and its status, so it has no status subresource.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=imgscan,categories=stocktake
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:selectablefield:JSONPath=`.spec.scanName`
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=`.spec.refs[0]`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Packages",type=integer,JSONPath=`.status.sbom.packageCount`
// +kubebuilder:printcolumn:name="Workloads",type=integer,JSONPath=`.spec.workloadCount`
// +kubebuilder:printcolumn:name="Scanned",type=date,JSONPath=`.status.sbom.completedAt`
// +kubebuilder:printcolumn:name="Platform",type=string,priority=1,JSONPath=`.spec.platform`
// +kubebuilder:printcolumn:name="Location",type=string,priority=1,JSONPath=`.status.sbom.location`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.message`
type ImageScan struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The image, and what uses it.
	Spec ImageScanSpec `json:"spec"`
	// The result of scanning it.
	// +optional
	Status ImageScanStatus `json:"status,omitzero"`
}

// ImageScanList is a list of ImageScans.
//
// +kubebuilder:object:root=true
type ImageScanList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ImageScan `json:"items"`
}

// Where an image's digest comes from.
const (
	ResolvedFromDigest = "Digest"
	ResolvedFromTag    = "Tag"
)

// ImageScanSpec describes an image that is, or recently was, in scope.
type ImageScanSpec struct {
	// The NamespaceScan in this namespace that owns this ImageScan.
	ScanName string `json:"scanName"`
	// A hash of the digest (or, without one, the normalised ref) and the platform.
	Key string `json:"key"`
	// The image's references, exactly as pod specs write them. They are sorted, and limited to 200.
	Refs []string `json:"refs"`
	// The digest that pods report, or that the ref pins. Absent when scanned by tag.
	Digest string `json:"digest,omitempty"`
	// The platform of the nodes that run it.
	Platform string `json:"platform"`
	// `Digest`, or `Tag` when no digest is known and the tag is looked up.
	ResolvedFrom string `json:"resolvedFrom"`
	// What a Job needs to pull the image. It is kept so that the image can be scanned after its pods have gone.
	// +optional
	Pull Pull `json:"pull,omitzero"`
	// The top-level workloads that use it, sorted, up to 500. The scan's WorkloadSlices list the rest.
	Workloads []Workload `json:"workloads,omitempty"`
	// How many workloads use it now.
	WorkloadCount int32 `json:"workloadCount"`
	// The namespaces of all those workloads, sorted, up to 5,000. They stay when it leaves the scope.
	Namespaces []string `json:"namespaces,omitempty"`
	// The namespaces in which a pod has reported this digest, up to 1,000. They stay when the pods have gone.
	PulledIn []string `json:"pulledIn,omitempty"`
	// When it last entered the scope.
	InScopeSince metav1.Time `json:"inScopeSince"`
	// When it left the scope.
	OutOfScopeSince *metav1.Time `json:"outOfScopeSince,omitempty"`
	// When this ImageScan is deleted, which is 72 hours after the image left the scope. Absent while an idle
	// workload names the image.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
	// The scan's generation when the image was last in scope without an SBOM. For internal use.
	ScanGeneration int64 `json:"scanGeneration,omitempty"`
	// Orders the updates of this spec, like the scan's `status.revision`. For internal use.
	Revision int64 `json:"revision,omitempty"`
}

// Pull says how the image's pods pulled it. It holds the names of credentials, never their values.
type Pull struct {
	// The pods' pull secrets, as `namespace/name`, up to 32.
	Secrets []string `json:"secrets,omitempty"`
	// The pods' ServiceAccounts, whose pull secrets are tried too, up to 32.
	ServiceAccounts []string `json:"serviceAccounts,omitempty"`
	// True if `digest` is the digest of the image's config. Some container runtimes report only that.
	ConfigDigest bool `json:"configDigest,omitempty"`
	// True if the image appears to have been loaded directly onto its nodes, so that it may be in no registry.
	SideLoaded bool `json:"sideLoaded,omitempty"`
}

// Workload names an object that runs an image.
type Workload struct {
	// The workload's namespace.
	Namespace string `json:"namespace"`
	// The workload's kind, such as `Deployment`. It is `Pod` for a pod with no controller.
	Kind string `json:"kind"`
	// The workload's name.
	Name string `json:"name"`
	// Who is responsible for it, from its labels or annotations, its pod template's, or its namespace's.
	Owner string `json:"owner,omitempty"`
	// The containers that use the image, sorted, up to 16. An image volume is `volume/NAME`.
	Containers []string `json:"containers,omitempty"`
	// The refs by which this workload names the image, sorted, up to 4. Absent if the image has only one ref.
	Refs []string `json:"refs,omitempty"`
	// Whether one of its pods runs the image. Absent when the scan does not read pods.
	Running *bool `json:"running,omitempty"`
}
