package messages

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"iter"
	"time"
)

// Scan is the watcher's reading of a NamespaceScan.
type Scan struct {
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	Generation int64  `json:"generation"`
	// Revision grows whenever the problem or the images change, so that a reader can tell a stream
	// that has been rolled back. It starts from the watcher's clock, in milliseconds.
	Revision int64 `json:"revision"`
	// Spec is absent when it is invalid. Its output is as any grant confines it.
	Spec json.RawMessage `json:"spec,omitempty"`
	// RequestedAt is the run-now annotation.
	RequestedAt string `json:"requestedAt,omitempty"`
	// Run is the run that status records.
	Run Run `json:"run,omitzero"`
	// Problem is set when the scan is invalid or its targets cannot be read.
	Problem *Problem `json:"problem,omitempty"`
	// Permit is set for a tenant's scan.
	Permit *Permit `json:"permit,omitempty"`
	// Images proves that a reader has every Image of this generation.
	Images Census `json:"images"`
	// Slices holds the checksum of each Slice, by its ID.
	Slices map[string]string `json:"slices,omitempty"`
	// Warnings mirror status.warnings.
	Warnings []Problem `json:"warnings,omitempty"`
	// Unresolved counts the refs whose pods have yet to report a digest, since UnresolvedSince.
	Unresolved      int32     `json:"unresolved,omitempty"`
	UnresolvedSince time.Time `json:"unresolvedSince,omitzero"`
}

// Permit is what a tenant's Jobs may use beyond what the spec names.
type Permit struct {
	// Namespaces are those that it may search, sorted.
	Namespaces []string `json:"namespaces"`
	// Fallback names the installation's pull secrets that it is granted.
	Fallback []string `json:"fallback,omitempty"`
	// Identity is set when it is granted a ServiceAccount with a cloud identity.
	Identity bool `json:"identity,omitempty"`
}

// Run mirrors status.run. Its Number is zero before the first run.
type Run struct {
	Number      int64     `json:"number"`
	Cause       string    `json:"cause,omitempty"`
	ConfigHash  string    `json:"configHash,omitempty"`
	Scanner     string    `json:"scanner,omitempty"`
	RequestedAt string    `json:"requestedAt,omitempty"`
	StartedAt   time.Time `json:"startedAt,omitzero"`
	FinishedAt  time.Time `json:"finishedAt,omitzero"`
	// SucceededAt is status.lastScanCompletedAt, if this run set it.
	SucceededAt time.Time `json:"succeededAt,omitzero"`
}

// Problem is a reason, and a message for a person.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Image is one digest and platform in a scan. It names no pod, so scaling changes nothing in it.
type Image struct {
	Key      string   `json:"key"`
	Refs     []string `json:"refs"`
	Digest   string   `json:"digest,omitempty"`
	Platform string   `json:"platform"`
	Pull     Pull     `json:"pull,omitzero"`
	// Aliases are other repositories under which nodes hold it. They may be another tenant's, so
	// nothing that users read names them.
	Aliases []string `json:"aliases,omitempty"`

	Workloads     []Use    `json:"workloads,omitempty"`
	WorkloadCount int32    `json:"workloadCount,omitempty"`
	Namespaces    []string `json:"namespaces,omitempty"`
	// Problem is set when no Job could ever scan the image.
	Problem *Problem `json:"problem,omitempty"`
	// Since is when its first pod was created.
	Since time.Time `json:"since"`
	// GoneSince is set, for a while, once its last pod has ended. It is then out of scope, but is
	// still owed a first scan.
	GoneSince time.Time `json:"goneSince,omitzero"`
}

// Pull mirrors an ImageScan's spec.pull.
type Pull struct {
	Secrets         []string `json:"secrets,omitempty"`
	ServiceAccounts []string `json:"serviceAccounts,omitempty"`
	ConfigDigest    bool     `json:"configDigest,omitempty"`
	SideLoaded      bool     `json:"sideLoaded,omitempty"`
}

// InScope reports whether anything uses the image now.
func (i *Image) InScope() bool { return i.GoneSince.IsZero() }

// Workload names an object that runs an image.
type Workload struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

// Use is how a workload uses an image.
type Use struct {
	Workload
	Containers []string `json:"containers,omitempty"`
	Running    *bool    `json:"running,omitempty"`
	// Image is set in a Slice, as in a WorkloadSlice.
	Image string `json:"image,omitempty"`
}

// Slice mirrors a WorkloadSlice.
type Slice struct {
	Checksum string `json:"checksum"`
	Idle     []Use  `json:"idle,omitempty"`
	Overflow []Use  `json:"overflow,omitempty"`
}

// Heartbeat is the watcher's proof of life. Without it, silence could mean that nothing has changed.
type Heartbeat struct {
	// Current lists the UIDs of the scans whose messages follow the cluster now.
	Current []string `json:"current,omitempty"`
}

// Census sums up a set of images.
type Census struct {
	Count    int    `json:"count"`
	Checksum string `json:"checksum"`
}

// TakeCensus covers each image's key, refs and scope, and does not depend on their order.
func TakeCensus(images iter.Seq[*Image]) Census {
	var (
		count int
		total [sha256.Size]byte
		text  []byte
	)
	for image := range images {
		count++
		text = append(text[:0], image.Key...)
		if image.InScope() {
			text = append(text, '+')
		}
		for _, ref := range image.Refs {
			text = append(append(text, 0), ref...)
		}
		for i, b := range sha256.Sum256(text) {
			total[i] ^= b
		}
	}
	return Census{Count: count, Checksum: hex.EncodeToString(total[:16])}
}

// Fire is the scheduler's word on which run should be current.
type Fire struct {
	// Generation is that of the Scan it was decided from.
	Generation int64 `json:"generation"`
	// Run has no times: it starts when the aggregator records it.
	Run Run `json:"run"`
	// Next is when the schedule will ask for another.
	Next time.Time `json:"next,omitzero"`
}

// JobPhase is how far a Job has come.
type JobPhase string

// The phases of a Job. JobLost is one that finished, but whose report is gone with its pod.
const (
	JobStarted   JobPhase = "Started"
	JobSucceeded JobPhase = "Succeeded"
	JobFailed    JobPhase = "Failed"
	JobLost      JobPhase = "Lost"
)

// Job is the state of one attempt at one image.
type Job struct {
	UID  string `json:"uid"`
	Name string `json:"name"`
	// Image holds the key, refs, digest and platform that the Job was given.
	Image      Image    `json:"image"`
	Run        int64    `json:"run"`
	Attempt    int32    `json:"attempt"`
	ConfigHash string   `json:"configHash"`
	Phase      JobPhase `json:"phase"`
	// Waiting says what holds up a started Job.
	Waiting    string    `json:"waiting,omitempty"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	SBOM       *SBOM     `json:"sbom,omitempty"`
	Problem    *Problem  `json:"problem,omitempty"`
	// Pause is set when the problem is a rate limit.
	Pause *Pause `json:"pause,omitempty"`
	// NextMemory is set when the Job ran out of memory, and the next may have this many bytes.
	NextMemory int64 `json:"nextMemory,omitempty"`
}

// Pause is a registry's request to be left alone. Registry is empty when it cannot be named.
type Pause struct {
	Registry string    `json:"registry,omitempty"`
	Until    time.Time `json:"until"`
}

// SBOM says what a Job stored. It holds none of the SBOM's bytes.
type SBOM struct {
	Location       string `json:"location"`
	Format         string `json:"format"`
	Checksum       string `json:"checksum"`
	PackageCount   int32  `json:"packageCount"`
	ResolvedDigest string `json:"resolvedDigest"`
	ManifestDigest string `json:"manifestDigest"`
	Platform       string `json:"platform"`
	Scanner        string `json:"scanner,omitempty"`
}

// Dispatch says why the dispatcher can start no Job for a generation of a scan.
type Dispatch struct {
	Generation int64   `json:"generation"`
	Problem    Problem `json:"problem"`
}
