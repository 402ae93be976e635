package messages

import (
	"strings"
	"time"
)

// DefaultPrefix starts every subject and stream name, unless an installation chooses another.
const DefaultPrefix = "stocktake"

// EventType says what a public event reports. More may be added.
type EventType string

// The types of a ScanEvent, and then those of an ImageEvent.
const (
	ScanStarted   EventType = "scan.started"
	ScanCompleted EventType = "scan.completed"

	ImageScanned EventType = "image.scanned"
	ImageFailed  EventType = "image.failed"
	ImageEntered EventType = "image.entered"
	ImageLeft    EventType = "image.left"
)

// AnyEvent stands for every type in a subject.
const AnyEvent EventType = "*.*"

// EventRetention is how long the stream keeps an event.
const EventRetention = 7 * 24 * time.Hour

// EventStream names the stream of public events.
func EventStream(prefix string) string { return strings.ToUpper(prefix) + "_EVENTS" }

// EventSubjects matches every public event.
func EventSubjects(prefix string) string { return prefix + ".events.>" }

// Subject is <prefix>.events.<type>.<namespace>.<name>. Each dot in the name becomes an underscore,
// which no name holds. Pass "*" as the namespace or the name to match any.
func (t EventType) Subject(prefix, namespace, name string) string {
	return strings.Join([]string{prefix, "events", string(t), namespace, strings.ReplaceAll(name, ".", "_")}, ".")
}

// Event is a CloudEvent, version 1.0, in its JSON form.
type Event[Data any] struct {
	// Always 1.0.
	SpecVersion string `json:"specversion"`
	// Derived from what the event reports, so an event that is delivered again has the same one.
	ID string `json:"id"`
	// /stocktake/<cluster>.
	Source string    `json:"source"`
	Type   EventType `json:"type"`
	// The scan, as <namespace>/<name>, or for a vulnerability <namespace>/<advisory>.
	Subject string `json:"subject"`
	// When the event was published, or for a vulnerability when it was found or resolved.
	Time time.Time `json:"time"`
	// Always application/json.
	DataContentType string `json:"datacontenttype"`
	Data            Data   `json:"data"`
}

// ScanEvent reports the start or the end of a run.
type ScanEvent = Event[ScanData]

// ImageEvent reports on one image in one scan.
type ImageEvent = Event[ImageData]

// Origin is in the data of every ScanEvent and ImageEvent.
type Origin struct {
	// The chart's clusterName value.
	Cluster string  `json:"cluster"`
	Scan    ScanRef `json:"scan"`
	// The number of the run.
	Run int64 `json:"run"`
}

// ScanRef names a NamespaceScan.
type ScanRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Distinguishes the scan from a deleted one of the same name.
	UID string `json:"uid"`
}

// The results of a run.
const (
	ResultSucceeded = "Succeeded"
	ResultFailed    = "Failed"
)

// ScanData describes a run.
type ScanData struct {
	Origin
	// Why the run started: Created, Schedule, Requested or ConfigChanged.
	Cause string `json:"cause"`
	// Succeeded if the run ended with no failed image, and otherwise Failed.
	Result string `json:"result,omitempty"`
	// Set when a change of the scanner, format or output ended the run early.
	Superseded bool    `json:"superseded,omitempty"`
	Images     *Counts `json:"images,omitempty"`
}

// Counts are of the images in scope, by their result in a run.
type Counts struct {
	Total   int32 `json:"total"`
	Scanned int32 `json:"scanned"`
	Failed  int32 `json:"failed"`
	// Images with no result. Unless the run was superseded, they appeared after it began.
	Pending int32 `json:"pending"`
}

// ImageData describes an image.
type ImageData struct {
	Origin
	// The name of the image's ImageScan, in the scan's namespace.
	ImageScan string `json:"imageScan"`
	// The image's references, exactly as pod specs write them.
	Refs []string `json:"refs"`
	// The digest that pods report or, failing that, the one that the tag last pointed to.
	Digest   string `json:"digest,omitempty"`
	Platform string `json:"platform"`
	// Up to 500 of the workloads that use the image now.
	Workloads []Workload `json:"workloads,omitempty"`
	// The namespaces of all the workloads that use the image. If none does now, the namespaces that last did.
	Namespaces []string `json:"namespaces,omitempty"`
	// Where the last good SBOM is: a catalog://, pvc://, s3:// or oci:// location.
	Location string `json:"location,omitempty"`
	// Its format: cyclonedx-json, spdx-2.3-json or spdx-3-json.
	Format string `json:"format,omitempty"`
	// The SHA-256 of its bytes, as sha256:<hex>. A rescan of the image replaces them.
	Checksum string `json:"checksum,omitempty"`
	// How many packages it lists.
	PackageCount int32 `json:"packageCount,omitempty"`
	// Why the attempt failed, in one word, as in the ImageScan's status.reason.
	Reason string `json:"reason,omitempty"`
	// A human-readable explanation of the failure.
	Message string `json:"message,omitempty"`
}

// Workload names an object that runs an image.
type Workload struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}
