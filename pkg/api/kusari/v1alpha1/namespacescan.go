package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NamespaceScanKind is the kind of a NamespaceScan.
const NamespaceScanKind = "NamespaceScan"

// RequestedAtAnnotation starts a run whenever its value changes.
const RequestedAtAnnotation = "stocktake.dev/scan-requested-at"

// NamespaceScan keeps an SBOM for every image that runs in its target namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=nsscan,categories=stocktake
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","argocd.argoproj.io/sync-options=Prune=false,Delete=false","kustomize.toolkit.fluxcd.io/prune=disabled"}
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Images",type=integer,JSONPath=`.status.images.total`
// +kubebuilder:printcolumn:name="Scanned",type=integer,JSONPath=`.status.images.scanned`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.images.failed`
// +kubebuilder:printcolumn:name="Last scan",type=date,JSONPath=`.status.lastScanCompletedAt`
// +kubebuilder:printcolumn:name="Next scan",type=string,JSONPath=`.status.nextScheduledScanAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NamespaceScan struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to scan, when, and where the SBOMs go.
	Spec NamespaceScanSpec `json:"spec"`
	// The progress and results of scanning.
	// +optional
	Status NamespaceScanStatus `json:"status,omitzero"`
}

// NamespaceScanList is a list of NamespaceScans.
//
// +kubebuilder:object:root=true
type NamespaceScanList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NamespaceScan `json:"items"`
}

// NamespaceScanSpec is checked loosely by the API server on purpose: most mistakes are admitted,
// and explained in the Ready condition.
type NamespaceScanSpec struct {
	// Which images are in scope. Set at least one of `namespaces`, `namespaceSelector`,
	// `allNamespaces` and `labelSelector`.
	Target Target `json:"target"`
	// When everything in scope is scanned again. Set one of `cron` and `interval`. Without a schedule, tags and
	// stored SBOMs are checked daily, and only what has changed is scanned again.
	// +optional
	Schedule Schedule `json:"schedule,omitzero"`
	// The image of an external scanner, which must take the command line of the SBOM generator mikebom.
	// If it is not set, the built-in scanner runs.
	MikebomImage string `json:"mikebomImage,omitempty"`
	// The format of the SBOMs. The default is `cyclonedx-json`.
	ScanFormat ScanFormat `json:"scanFormat,omitempty"`
	// Where the SBOMs are stored. The default is the catalog's built-in store.
	// +optional
	Output Output `json:"output,omitzero"`
	// If true, no new run and no new Job starts. Running Jobs continue.
	Suspend bool `json:"suspend,omitempty"`
	// `Always`, the default with a schedule, scans everything in each run. `IfChanged`, the default without one,
	// skips a digest that has an SBOM from the same scanner, format and output, except in a requested run.
	RescanPolicy RescanPolicy `json:"rescanPolicy,omitempty"`
	// Settings for this scan's Jobs, which override the chart's `jobs` values.
	Job *JobSettings `json:"job,omitempty"`
}

// RescanPolicy says whether a run scans a digest again.
//
// +kubebuilder:validation:Enum=Always;IfChanged
type RescanPolicy string

// The policies.
const (
	RescanAlways    RescanPolicy = "Always"
	RescanIfChanged RescanPolicy = "IfChanged"
)

// Target selects the workloads whose images are scanned.
type Target struct {
	// The namespaces to scan. One that does not exist counts as empty, and gets a warning in status.
	Namespaces []string `json:"namespaces,omitempty"`
	// A label selector for more namespaces, as `kubectl -l` takes it.
	NamespaceSelector string `json:"namespaceSelector,omitempty"`
	// If true, every namespace is scanned.
	AllNamespaces bool `json:"allNamespaces,omitempty"`
	// A label selector for pods and workloads. If no namespaces are chosen, it applies to every namespace.
	LabelSelector string `json:"labelSelector,omitempty"`
	// The kinds to read images from. `Pod`, the default, reads what runs. `Deployment`, `StatefulSet`,
	// `DaemonSet`, `ReplicaSet`, `Job`, `CronJob` and the chart's `workloadMappings` read a pod template.
	Kinds []string `json:"kinds,omitempty"`
	// Patterns of images to leave out, such as `registry.k8s.io/*`. A `*` matches slashes too.
	ExcludeImages []string `json:"excludeImages,omitempty"`
}

// Schedule says when a new run starts. Each scan adds a fixed jitter of 0 to 59 seconds.
type Schedule struct {
	// A five-field cron expression, or a name such as `@daily`.
	Cron string `json:"cron,omitempty"`
	// The time zone of `cron`, such as `Europe/Berlin`. The default is UTC.
	TimeZone string `json:"timeZone,omitempty"`
	// The time from one completed scan to the next, such as `6h` or `1d`. At least one minute.
	Interval string `json:"interval,omitempty"`
}

// ScanFormat is an SBOM format.
//
// +kubebuilder:validation:Enum=cyclonedx-json;spdx-2.3-json;spdx-3-json
type ScanFormat string

// The SBOM formats.
const (
	FormatCycloneDX ScanFormat = "cyclonedx-json"
	FormatSPDX23    ScanFormat = "spdx-2.3-json"
	FormatSPDX3     ScanFormat = "spdx-3-json"
)
