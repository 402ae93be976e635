package statemsg

import (
	"encoding/json"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Scan is the watcher's snapshot of a NamespaceScan.
type Scan struct {
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	Generation int64  `json:"generation"`
	// Revision grows whenever the problem, the grants, the images or the slices change, so that a reader can
	// detect a stream that was rolled back. It is based on the watcher's clock, in milliseconds.
	Revision int64 `json:"revision"`
	// Spec is absent when Problem is set. For a tenant, its output path is the one that the ScanGrants allow.
	Spec json.RawMessage `json:"spec,omitempty"`
	// RequestedAt is the value of the annotation with which a user asks for a run.
	RequestedAt string `json:"requestedAt,omitempty"`
	// Run is the run in the NamespaceScan's status.
	Run Run `json:"run,omitzero"`
	// Problem is set when the scan is invalid or not authorized, or its targets cannot be read.
	Problem *condition.Problem `json:"problem,omitempty"`
	// Grants is set for a tenant's scan. Its JSON tag stays "permit", and the tags inside it stay too, because
	// running services depend on them during an upgrade.
	Grants *Grants `json:"permit,omitempty"`
	// Images lets a reader check that it has every Image that was published with this message.
	Images ImageSetChecksum `json:"images"`
	// Slices holds the checksum of each WorkloadSlice, by slice ID.
	Slices map[string]string `json:"slices,omitempty"`
	// Warnings are copied to status.warnings.
	Warnings []condition.Problem `json:"warnings,omitempty"`
	// Unresolved counts the refs that have no Image yet, because their pods have not reported a digest.
	Unresolved int32 `json:"unresolved,omitempty"`
	// UnresolvedSince is when the oldest of the unresolved refs began to wait.
	UnresolvedSince time.Time `json:"unresolvedSince,omitzero"`
}

// Grants is what a tenant's Jobs may use in addition to what the spec names.
type Grants struct {
	// Namespaces lists the namespaces that the scan may search, sorted.
	Namespaces []string `json:"namespaces"`
	// FallbackPullSecrets names the pull secrets in the release namespace that the scan may use.
	FallbackPullSecrets []string `json:"fallback,omitempty"`
	// CloudIdentity is set when the scan may use a ServiceAccount that has a cloud identity.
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

// RunRequest is the scheduler's decision on which run should be the current one.
type RunRequest struct {
	// Generation is the generation of the Scan that the decision is based on.
	Generation int64 `json:"generation"`
	// Run has no times, because a run starts only when the aggregator writes it to status.
	Run Run `json:"run"`
	// Next is when the schedule triggers the following run.
	Next time.Time `json:"next,omitzero"`
}

// WorkloadSlice holds what the aggregator writes to the spec of a WorkloadSlice object.
type WorkloadSlice struct {
	Checksum string `json:"checksum"`
	// Idle lists the images in the templates of idle workloads, such as CronJobs.
	Idle []stocktake.WorkloadImage `json:"idle,omitempty"`
	// Overflow lists the workloads that did not fit in an Image's Workloads.
	Overflow []stocktake.WorkloadImage `json:"overflow,omitempty"`
}

// Heartbeat shows that the watcher is running. Without it, a reader could not tell a stopped watcher from a
// cluster in which nothing changes.
type Heartbeat struct {
	// Current lists the UIDs of the scans whose messages match the cluster now.
	Current []string `json:"current,omitempty"`
}
