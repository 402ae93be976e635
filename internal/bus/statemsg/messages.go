// Package statemsg defines the messages on the state stream, which joins Stocktake's own services.
// Each message carries the whole state of one thing on a subject of its own, so the latest one wins
// and a lost one is repaired by sending it again.
package statemsg

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"iter"
	"time"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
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
	// Grants is set for a tenant's scan.
	Grants *Grants `json:"permit,omitempty"`
	// Images proves that a reader has every Image of this generation.
	Images ImageSetChecksum `json:"images"`
	// Slices holds the checksum of each Slice, by its ID.
	Slices map[string]string `json:"slices,omitempty"`
	// Warnings mirror status.warnings.
	Warnings []Problem `json:"warnings,omitempty"`
	// Unresolved counts the refs whose pods have yet to report a digest, since UnresolvedSince.
	Unresolved      int32     `json:"unresolved,omitempty"`
	UnresolvedSince time.Time `json:"unresolvedSince,omitzero"`
}

// Grants is what a tenant's Jobs may use beyond what the spec names.
type Grants struct {
	// Namespaces are those that it may search, sorted.
	Namespaces []string `json:"namespaces"`
	// FallbackPullSecrets names the installation's pull secrets that it is granted.
	FallbackPullSecrets []string `json:"fallback,omitempty"`
	// CloudIdentity is set when it is granted a ServiceAccount with a cloud identity.
	CloudIdentity bool `json:"identity,omitempty"`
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

// WorkloadSlice mirrors a WorkloadSlice.
type WorkloadSlice struct {
	Checksum string                    `json:"checksum"`
	Idle     []stocktake.WorkloadImage `json:"idle,omitempty"`
	Overflow []stocktake.WorkloadImage `json:"overflow,omitempty"`
}

// Heartbeat is the watcher's proof of life. Without it, silence could mean that nothing has changed.
type Heartbeat struct {
	// Current lists the UIDs of the scans whose messages follow the cluster now.
	Current []string `json:"current,omitempty"`
}

// ImageSetChecksum sums up a set of images.
type ImageSetChecksum struct {
	Count    int    `json:"count"`
	Checksum string `json:"checksum"`
}

// ChecksumImages covers each image's key, refs and scope, and does not depend on their order.
func ChecksumImages(images iter.Seq[*Image]) ImageSetChecksum {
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
	return ImageSetChecksum{Count: count, Checksum: hex.EncodeToString(total[:16])}
}

// RunRequest is the scheduler's word on which run should be current.
type RunRequest struct {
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
	// RateLimit is set when the problem is a rate limit.
	RateLimit *RateLimit `json:"pause,omitempty"`
	// NextMemoryLimit is set when the Job ran out of memory, and the next may have this many bytes.
	NextMemoryLimit int64 `json:"nextMemory,omitempty"`
}

// RateLimit is a registry's request to be left alone. Registry is empty when it cannot be named.
type RateLimit struct {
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

// DispatchStatus says why the dispatcher can start no Job for a generation of a scan.
type DispatchStatus struct {
	Generation int64   `json:"generation"`
	Problem    Problem `json:"problem"`
}
