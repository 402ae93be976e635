package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Phase is where an image stands.
type Phase string

// The phases.
const (
	PhasePending  Phase = "Pending"
	PhaseScanning Phase = "Scanning"
	PhaseScanned  Phase = "Scanned"
	PhaseFailed   Phase = "Failed"
)

// Reason says why an image could not be scanned. The list may grow.
type Reason string

// The reasons.
const (
	ReasonUnauthorized        Reason = "Unauthorized"
	ReasonNotFound            Reason = "NotFound"
	ReasonNotPullable         Reason = "NotPullable"
	ReasonRateLimited         Reason = "RateLimited"
	ReasonRegistryUnavailable Reason = "RegistryUnavailable"
	ReasonUnsupportedPlatform Reason = "UnsupportedPlatform"
	ReasonImageTooLarge       Reason = "ImageTooLarge"
	ReasonOOMKilled           Reason = "OOMKilled"
	ReasonEvicted             Reason = "Evicted"
	ReasonTimedOut            Reason = "TimedOut"
	ReasonPodNotStarted       Reason = "PodNotStarted"
	ReasonScannerFailed       Reason = "ScannerFailed"
	ReasonUploadFailed        Reason = "UploadFailed"
	ReasonSBOMLost            Reason = "SBOMLost"
)

// ImageScanStatus is the outcome of the latest Job, and the last good SBOM.
type ImageScanStatus struct {
	// `Pending` until its first Job starts, `Scanning` while a Job runs, then `Scanned` or `Failed`.
	Phase Phase `json:"phase,omitempty"`
	// Why the latest attempt failed, in one word. It stays while a retry runs.
	Reason Reason `json:"reason,omitempty"`
	// Why it failed, for a person.
	Message string `json:"message,omitempty"`
	// The run of the latest finished Job.
	Run int64 `json:"run,omitempty"`
	// How many Jobs have finished for this image in that run, apart from `deferrals`.
	Attempts int32 `json:"attempts,omitempty"`
	// How many Jobs of that run a registry's rate limit turned away. They do not add to the backoff.
	Deferrals int32 `json:"deferrals,omitempty"`
	// How many attempts have failed since the last success. It sets the backoff.
	Failures int32 `json:"failures,omitempty"`
	// When a failed image is tried again.
	NextRetryAt *metav1.Time `json:"nextRetryAt,omitempty"`
	// The registry that asked for that wait. No Job pulls from it until then.
	PausedRegistry string `json:"pausedRegistry,omitempty"`
	// The memory limit in bytes that its Jobs get, since one ran out.
	MemoryLimit int64 `json:"memoryLimit,omitempty"`
	// The last good SBOM. A failed rescan keeps it.
	SBOM *SBOM `json:"sbom,omitempty"`
}

// SBOM describes a stored SBOM.
type SBOM struct {
	// Where it is: a `pvc://`, `s3://` or `oci://` location.
	Location string `json:"location"`
	// Its format, as `scanFormat` names it.
	Format string `json:"format"`
	// The SHA-256 of its bytes, as `sha256:<hex>`.
	Checksum string `json:"checksum"`
	// How many packages it lists.
	PackageCount int32 `json:"packageCount"`
	// The digest that the registry answered for: an index's, when the image has several platforms.
	ResolvedDigest string `json:"resolvedDigest"`
	// The digest of the manifest that was scanned.
	ManifestDigest string `json:"manifestDigest"`
	// That manifest's platform.
	Platform string `json:"platform"`
	// The refs for which it was also stored under the specification's name.
	Refs []string `json:"refs,omitempty"`
	// The run that made it.
	Run int64 `json:"run"`
	// That run's `configHash`.
	ConfigHash string `json:"configHash"`
	// The built-in scanner that made it. Absent with `mikebomImage`.
	Scanner string `json:"scanner,omitempty"`
	// When it was stored.
	CompletedAt metav1.Time `json:"completedAt"`
}
