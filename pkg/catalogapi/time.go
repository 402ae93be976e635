package catalogapi

import (
	"net/url"
	"time"
)

// When is the part of a query that asks about the past. The zero value asks about what runs now.
//
// Each field is an RFC 3339 time, a date, or a duration before now, such as "30d". The catalog reads a time without a
// zone as UTC. A date in At stands for that whole day.
type When struct {
	// At asks about one moment. It cannot be combined with the other two.
	At string
	// Since asks about everything from then on, up to Until or else now.
	Since string
	// Until needs Since.
	Until string
}

// IsZero reports whether the question is about what runs now.
func (w When) IsZero() bool { return w == When{} }

func (w *When) parameters() map[string]*string {
	return map[string]*string{"at": &w.At, "since": &w.Since, "until": &w.Until}
}

func (w When) addTo(values url.Values) {
	for name, text := range w.parameters() {
		if *text != "" {
			values.Set(name, *text)
		}
	}
}

// TimeRange is the time that an answer about the past covers. It includes both ends, which are equal for one moment.
type TimeRange struct {
	// From is the start.
	From time.Time `json:"from"`
	// To is the end.
	To time.Time `json:"to"`
}

// Period is a time during which a workload's container ran an image. Its times are in whole seconds.
type Period struct {
	// From is when the first pod started the container.
	From time.Time `json:"from"`
	// To is when the last pod ended. It is zero while one still runs.
	To time.Time `json:"to,omitzero"`
	// EndUnknown is true if Stocktake stopped watching at To, so that the pods may have run on.
	EndUnknown bool `json:"endUnknown,omitempty"`
	// Intermittent is true if the period joins several runs, such as a CronJob's, with pauses between them.
	Intermittent bool `json:"intermittent,omitempty"`
}

// HistoryGapKind says why Stocktake did not see a time.
type HistoryGapKind string

const (
	// GapBeforeHistory means that the time is before the installation, or has passed the retention.
	GapBeforeHistory HistoryGapKind = "BeforeHistory"
	// GapHistoryFull means that the namespace's history was dropped early, because the catalog had reached its limit.
	GapHistoryFull HistoryGapKind = "HistoryFull"
	// GapWatcherStopped means that the watcher was not running, or could not reach the API server.
	GapWatcherStopped HistoryGapKind = "WatcherStopped"
	// GapScanSuspended means that the namespace's scan was suspended.
	GapScanSuspended HistoryGapKind = "ScanSuspended"
	// GapScanBlocked means that the namespace's scan was not watching pods, as when it is invalid or not authorized.
	GapScanBlocked HistoryGapKind = "ScanBlocked"
	// GapNotYetCovered means that no scan covered the namespace then, although one has at another time.
	GapNotYetCovered HistoryGapKind = "NamespaceNotYetCovered"
	// GapNotCovered means that no scan has ever covered the namespace.
	GapNotCovered HistoryGapKind = "NamespaceNotCovered"
	// GapPartlyCovered means that the namespace's scans skipped some of its images.
	GapPartlyCovered HistoryGapKind = "NamespacePartlyCovered"
	// GapNamespacesUnknown means that there may have been namespaces that no scan covered.
	GapNamespacesUnknown HistoryGapKind = "NamespacesUnknown"
	// GapEarlierNamespace means that the name belonged to another namespace, which has been deleted. A question about
	// all namespaces includes that one's history.
	GapEarlierNamespace HistoryGapKind = "EarlierNamespace"
)

// HistoryGap is a time that the history does not cover.
type HistoryGap struct {
	// Kind is the cause.
	Kind HistoryGapKind `json:"kind"`
	// TimeRange is the part of the gap that lies within the question.
	TimeRange
	// Namespaces lists the namespaces that have the gap. It is empty if all have.
	Namespaces []string `json:"namespaces,omitempty"`
}
