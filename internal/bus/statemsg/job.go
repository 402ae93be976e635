package statemsg

import (
	"time"

	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// JobPhase is the lifecycle phase of a Job.
type JobPhase string

// The phases of a Job. JobLost means that the Job finished, but its pod was deleted before the result was read.
const (
	JobStarted   JobPhase = "Started"
	JobSucceeded JobPhase = "Succeeded"
	JobFailed    JobPhase = "Failed"
	JobLost      JobPhase = "Lost"
)

// Job is the state of one attempt to scan one image. The JSON tags "pause" and "nextMemory" differ from their
// fields' names, and stay because running services depend on them during an upgrade.
type Job struct {
	UID  string `json:"uid"`
	Name string `json:"name"`
	// Image holds the key, refs, digest and platform that the Job was given.
	Image      Image    `json:"image"`
	Run        int64    `json:"run"`
	Attempt    int32    `json:"attempt"`
	ConfigHash string   `json:"configHash"`
	Phase      JobPhase `json:"phase"`
	// Waiting says why a started Job is making no progress.
	Waiting    string             `json:"waiting,omitempty"`
	FinishedAt time.Time          `json:"finishedAt,omitzero"`
	SBOM       *SBOM              `json:"sbom,omitempty"`
	Problem    *condition.Problem `json:"problem,omitempty"`
	// Check is set for a Job that scans nothing. Such a Job has no SBOM, even when it succeeds.
	Check *Check `json:"check,omitempty"`
	// RateLimit is set when the problem is a rate limit.
	RateLimit *RateLimit `json:"pause,omitempty"`
	// NextMemoryLimit is the memory limit for the next Job, in bytes. It is set when this Job ran out of
	// memory and the limit can still be raised.
	NextMemoryLimit int64 `json:"nextMemory,omitempty"`
}

// Check describes a Job that confirms a stored SBOM. If the Job succeeded, and none of TagMovedTo, Lost and
// Unreadable is set, the SBOM is still the image's.
type Check struct {
	// SBOM is what the Job checks. After a success, its RefCollisions are the ones that the Job found.
	SBOM stocktake.SBOM `json:"sbom"`
	// Copy is set if the Job only gives the SBOM to the catalog.
	Copy bool `json:"copy,omitempty"`
	// TagMovedTo is the digest that the image's tag points to instead.
	TagMovedTo string `json:"tagMovedTo,omitempty"`
	// Lost is set if the SBOM has been deleted or damaged.
	Lost bool `json:"lost,omitempty"`
	// Unreadable is set if the SBOM's bytes are needed and the output's credentials cannot read them.
	Unreadable bool `json:"unreadable,omitempty"`
}

// RateLimit says until when a registry should get no requests. Registry is empty if it cannot be named.
type RateLimit struct {
	Registry string    `json:"registry,omitempty"`
	Until    time.Time `json:"until"`
}

// SBOM describes the SBOM that a Job stored. The content itself never goes through NATS.
type SBOM struct {
	Location       string   `json:"location"`
	Format         string   `json:"format"`
	Checksum       string   `json:"checksum"`
	PackageCount   int32    `json:"packageCount"`
	ResolvedDigest string   `json:"resolvedDigest"`
	ManifestDigest string   `json:"manifestDigest"`
	Platform       string   `json:"platform"`
	Public         bool     `json:"public,omitempty"`
	PulledWith     []string `json:"pulledWith,omitempty"`
	Scanner        string   `json:"scanner,omitempty"`
	ContentHash    string   `json:"contentHash,omitempty"`
	RefCollisions  []string `json:"refCollisions,omitempty"`
}

// DispatchStatus says why the dispatcher cannot start any Job for one generation of a scan.
type DispatchStatus struct {
	Generation int64             `json:"generation"`
	Problem    condition.Problem `json:"problem"`
}
