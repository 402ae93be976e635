// Package journal is how the watcher tells the catalog what ran, and when.
//
// The state stream holds only the present, and NATS may lose it, so the journal goes through Kubernetes. The watcher
// appends Batches of changes to a few ConfigMaps, and the catalog deletes each ConfigMap once it has stored what is in
// it. A Lease says up to when the journal is complete, so an idle cluster causes no other write. Either side can
// therefore be down, and lose nothing that the watcher has seen.
//
// Each watcher that becomes the leader starts a session, and reports all that runs. The catalog takes the time between
// the last Confirmation of one session and the start of the next for a gap.
//
// The JSON of these types is also in the catalog's database and in its backups, so it must stay readable.
package journal

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Batch is a list of changes. Applying one twice is prevented by its Confirmation.
type Batch struct {
	// Confirmation has no Through if the next batch has more changes from the same moment.
	Confirmation
	// Previous is the last that the previous session confirmed. It is set in a session's first batch.
	Previous Confirmation     `json:"previous,omitzero"`
	Runs     []RunChange      `json:"runs,omitempty"`
	Coverage []CoverageChange `json:"coverage,omitempty"`
}

// Confirmation says that a session's batches up to Sequence hold every change until Through.
type Confirmation struct {
	// Session is higher for each later session.
	Session int64 `json:"session"`
	// Sequence starts at 1.
	Sequence int64     `json:"sequence"`
	Through  time.Time `json:"through,omitzero"`
}

// Span is a time. In a change, one without To has started, one without From has ended, and one with both came and went
// between two observations.
type Span struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// Scan identifies a NamespaceScan.
type Scan struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// Namespace has no UID if the watcher may not read the Namespace object.
type Namespace struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid,omitempty"`
}

// Container is a container of a workload, across all its pods, as one scan sees it.
type Container struct {
	Scan      Scan      `json:"scan"`
	Namespace Namespace `json:"namespace"`
	Kind      string    `json:"kind"`
	Workload  string    `json:"workload"`
	Name      string    `json:"container"`
}

// Image is an image as one container names it.
type Image struct {
	// Key is the spec.key of its ImageScan.
	Key string `json:"key"`
	Ref string `json:"ref"`
	// Digest is empty if the kubelet has reported none, as for an image volume.
	Digest   string `json:"digest,omitempty"`
	Platform string `json:"platform"`
}

// Run is a container that runs an image.
type Run struct {
	Container
	Image Image `json:"image"`
}

// RunChange says that a Run has started or ended.
type RunChange struct {
	Run
	Owner string `json:"owner,omitempty"`
	Span
	// EndUnknown is true if the watcher stopped seeing the pods at To, so that they may have run on.
	EndUnknown bool `json:"endUnknown,omitempty"`
}

// Level says how much the watcher saw.
type Level string

// The levels of one scan in one namespace, or in all.
const (
	// Full means that the scan saw every pod.
	Full Level = "Full"
	// Partial means that it left out some pods or images on purpose.
	Partial Level = "Partial"
	// Suspended means that no new image was scanned.
	Suspended Level = "Suspended"
	// Blocked means that it was not watching pods.
	Blocked Level = "Blocked"
)

// The levels that concern no scan.
const (
	// Watching means that the watcher was running, and could reach the API server. No other level counts without it.
	Watching Level = "Watching"
	// Listing means that it knew all namespaces.
	Listing Level = "Listing"
	// Exists means that a namespace existed.
	Exists Level = "Exists"
	// Dropped means that the catalog has dropped a namespace's history, to stay within its limit.
	Dropped Level = "Dropped"
)

// Coverage is something that the watcher saw for a time.
type Coverage struct {
	Level Level     `json:"level"`
	Scan  types.UID `json:"scan,omitempty"`
	// Namespace is zero for all namespaces.
	Namespace Namespace `json:"namespace,omitzero"`
}

// CoverageChange says that a Coverage has started or ended.
type CoverageChange struct {
	Coverage
	Span
}
