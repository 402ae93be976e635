package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Phase summarises the state of an image's scan.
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
	ReasonCatalogUnavailable  Reason = "CatalogUnavailable"
)

// ImageScanStatus is the outcome of the latest Job, and the last good SBOM.
type ImageScanStatus struct {
	// `Pending` until its first Job starts, `Scanning` while a Job runs, then `Scanned` or `Failed`.
	Phase Phase `json:"phase,omitempty"`
	// Why the latest attempt failed, in one word. It stays while a retry runs.
	Reason Reason `json:"reason,omitempty"`
	// A human-readable explanation of the failure.
	Message string `json:"message,omitempty"`
	// The run of the latest finished Job.
	Run int64 `json:"run,omitempty"`
	// How many Jobs have finished for this image in that run, not counting `deferrals`.
	Attempts int32 `json:"attempts,omitempty"`
	// How many Jobs of that run were stopped by a registry's rate limit, or because the catalog was unavailable. They
	// do not increase the backoff.
	Deferrals int32 `json:"deferrals,omitempty"`
	// How many attempts have failed since the last success. It sets the backoff.
	Failures int32 `json:"failures,omitempty"`
	// When a failed image is tried again.
	NextRetryAt *metav1.Time `json:"nextRetryAt,omitempty"`
	// The registry whose rate limit caused the wait. No Job pulls from it until `nextRetryAt`.
	PausedRegistry string `json:"pausedRegistry,omitempty"`
	// The raised memory limit, in bytes, that this image's Jobs get because an earlier one ran out of memory.
	MemoryLimit int64 `json:"memoryLimit,omitempty"`
	// The digest that the tag now points to, if a lookup found that it has moved and no Job has scanned it yet.
	TagMovedTo string `json:"tagMovedTo,omitempty"`
	// True until a Job has copied the SBOM from the output to the catalog, which asked for it.
	CopyRequested bool `json:"copyRequested,omitempty"`
	// The last good SBOM. A failed rescan keeps it.
	SBOM *SBOM `json:"sbom,omitempty"`
}

// SBOM describes a stored SBOM.
type SBOM struct {
	// Where it is: a `catalog://`, `pvc://`, `s3://` or `oci://` location. No rescan overwrites it.
	Location string `json:"location"`
	// Its format, as `scanFormat` names it.
	Format string `json:"format"`
	// The SHA-256 of its bytes, as `sha256:<hex>`.
	Checksum string `json:"checksum"`
	// A hash of its content without timestamps and serial numbers, by which a rescan finds that nothing has changed.
	ContentHash string `json:"contentHash,omitempty"`
	// How many packages it lists.
	PackageCount int32 `json:"packageCount"`
	// The digest that the reference resolved to. For a multi-platform image, it is the digest of the index.
	ResolvedDigest string `json:"resolvedDigest"`
	// The digest of the manifest that was scanned.
	ManifestDigest string `json:"manifestDigest"`
	// That manifest's platform.
	Platform string `json:"platform"`
	// True if the registry served that manifest without credentials.
	Public bool `json:"public,omitempty"`
	// The namespaces with whose pull secrets a Job has pulled that manifest, up to 100.
	PulledWith []string `json:"pulledWith,omitempty"`
	// The refs for which a copy was also stored under `<image-hash>`, a name that is derived from the ref.
	Refs []string `json:"refs,omitempty"`
	// The `<image-hash>` names that were not written, because they hold the SBOM of another ref.
	RefCollisions []string `json:"refCollisions,omitempty"`
	// The run that made it.
	Run int64 `json:"run"`
	// The latest run that confirmed it without scanning the image again.
	CheckedRun int64 `json:"checkedRun,omitempty"`
	// That run's `configHash`.
	ConfigHash string `json:"configHash"`
	// The built-in scanner that made it. Absent with `mikebomImage`.
	Scanner string `json:"scanner,omitempty"`
	// When it was stored.
	CompletedAt metav1.Time `json:"completedAt"`
}
