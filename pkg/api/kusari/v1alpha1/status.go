package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionReady is the type of a NamespaceScan's only condition.
const ConditionReady = "Ready"

// The reasons of the Ready condition. Only ReasonScanCompleted goes with status True.
const (
	ReasonNotYetReconciled = "NotYetReconciled"
	ReasonInvalidSpec      = "InvalidSpec"
	ReasonScanning         = "Scanning"
	ReasonNoImagesInScope  = "NoImagesInScope"
	ReasonBuildFailed      = "BuildFailed"
	ReasonRBACInsufficient = "RBACInsufficient"
	ReasonScanCompleted    = "ScanCompleted"
	ReasonScanFailed       = "ScanFailed"
	ReasonStale            = "Stale"
)

// The reasons of a Warning.
const (
	WarningNamespaceNotFound = "NamespaceNotFound"
	WarningKindNotReadable   = "KindNotReadable"
	WarningJobsBlocked       = "JobsBlocked"
	WarningRefHashCollision  = "RefHashCollision"
)

// MaxScannedImages bounds status.scannedImages, so that the object stays small.
const MaxScannedImages = 1000

// NamespaceScanStatus is the state of a NamespaceScan.
type NamespaceScanStatus struct {
	// The generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Orders the updates of this status, so that an older one never overwrites a newer one. For internal use.
	Revision int64 `json:"revision,omitempty"`
	// One condition, `Ready`.
	Conditions []Condition `json:"conditions,omitempty"`
	// Problems that need attention, even if the scan is `Ready`.
	Warnings []Warning `json:"warnings,omitempty"`
	// When this status was last confirmed against the cluster. It advances with every change, and at least
	// every five minutes.
	LastReconciledAt *metav1.Time `json:"lastReconciledAt,omitempty"`
	// A Lease, as `namespace/name`, that is renewed while this status is kept up to date.
	HeartbeatLease string `json:"heartbeatLease,omitempty"`
	// When the latest successful run first reached `ScanCompleted`.
	LastScanCompletedAt *metav1.Time `json:"lastScanCompletedAt,omitempty"`
	// When the schedule starts the next run, jitter included. Absent while a run is under way.
	NextScheduledScanAt *metav1.Time `json:"nextScheduledScanAt,omitempty"`
	// The images in scope, counted by their result in the current run.
	Images *ImageCounts `json:"images,omitempty"`
	// How many images in scope have no ImageScan yet, for example because a pod has yet to report its digest.
	UnlistedImages int32 `json:"unlistedImages,omitempty"`
	// How many WorkloadSlices the scan has.
	WorkloadSlices int32 `json:"workloadSlices,omitempty"`
	// The current run, or the last one.
	Run *Run `json:"run,omitempty"`
	// The images in scope that have an SBOM: one entry per ref, digest and platform, sorted, up to
	// 1,000. The ImageScans hold all of them.
	ScannedImages []ScannedImage `json:"scannedImages,omitempty"`
}

// Ready returns the Ready condition, or a zero one if there is none yet.
func (s *NamespaceScanStatus) Ready() Condition {
	for _, condition := range s.Conditions {
		if condition.Type == ConditionReady {
			return condition
		}
	}
	return Condition{}
}

// Condition has the shape of metav1.Condition. It requires fewer fields, because status that
// other implementations of this API stored may lack them.
type Condition struct {
	// Always `Ready`.
	Type string `json:"type"`
	// `True` once every image in scope has an SBOM from the current run.
	Status metav1.ConditionStatus `json:"status"`
	// The cause of the status, as one CamelCase word.
	Reason string `json:"reason,omitempty"`
	// A human-readable explanation.
	Message string `json:"message,omitempty"`
	// When `status` last changed.
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`
	// The generation of the spec that this condition describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// Warning is a problem that does not decide the Ready condition.
type Warning struct {
	// `NamespaceNotFound`, `KindNotReadable`, `JobsBlocked` or `RefHashCollision`.
	Reason string `json:"reason"`
	// A human-readable explanation.
	Message string `json:"message"`
}

// ImageCounts counts images: one per digest and platform, whatever its refs.
type ImageCounts struct {
	// Images in scope.
	Total int32 `json:"total"`
	// Images with an SBOM from the current run.
	Scanned int32 `json:"scanned"`
	// Images whose latest attempt failed.
	Failed int32 `json:"failed"`
	// Images with no result yet.
	Pending int32 `json:"pending"`
}

// Why a run started.
const (
	CauseCreated       = "Created"
	CauseSchedule      = "Schedule"
	CauseRequested     = "Requested"
	CauseConfigChanged = "ConfigChanged"
)

// Run is one round of scanning every image in scope.
type Run struct {
	// The run's number. A scan's first run is 1.
	Number int64 `json:"number"`
	// `Created`, `Schedule`, `Requested` or `ConfigChanged`.
	Cause string `json:"cause,omitempty"`
	// A hash of the scanner, format and output. A new value starts a new run.
	ConfigHash string `json:"configHash,omitempty"`
	// Identifies the build of the built-in scanner when the run started. Absent with `mikebomImage`.
	Scanner string `json:"scanner,omitempty"`
	// The value of the `stocktake.dev/scan-requested-at` annotation when the run started.
	RequestedAt string `json:"requestedAt,omitempty"`
	// When the run started.
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// When every image that was in scope at the start, and still is, had a result.
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	// Whether the run has reached `ScanCompleted`.
	Succeeded bool `json:"succeeded,omitempty"`
}

// ScannedImage says where the SBOM of one image ref is.
type ScannedImage struct {
	// The image reference, exactly as the pod spec writes it.
	ImageRef string `json:"imageRef"`
	// The digest that the pod reports or, failing that, the one that the tag pointed to.
	ResolvedSha string `json:"resolvedSha,omitempty"`
	// `Tag` when no pod reported a digest, so the tag was looked up.
	ResolvedFrom string `json:"resolvedFrom,omitempty"`
	// The platform that the SBOM describes, such as `linux/amd64`.
	Platform string `json:"platform,omitempty"`
	// The SBOM's location. It is named after the digest, so no other image can overwrite it.
	SBOMLocation string `json:"sbomLocation,omitempty"`
	// When the SBOM was stored.
	CompletedAt *metav1.Time `json:"completedAt,omitempty"`
}
