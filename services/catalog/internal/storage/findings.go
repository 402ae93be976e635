package storage

import "context"

// Findings holds what the matcher has found. The Data of each row belongs to package findings.
type Findings interface {
	State
	// ChangeFindings applies a change.
	ChangeFindings(ctx context.Context, change FindingsChange) error
	// ReadFindings passes every advisory, then every finding, and then every report to the reader.
	ReadFindings(ctx context.Context, reader FindingsReader) error
	// FirstSeen returns the Data of an SBOM's FirstSeen, and of those of the SBOMs that share an Image with it.
	FirstSeen(ctx context.Context, checksum string) ([][]byte, error)
}

// State holds single values.
type State interface {
	// Value returns nothing if the key has not been set.
	Value(ctx context.Context, key string) ([]byte, error)
	// SetValue adds or replaces a value.
	SetValue(ctx context.Context, key string, value []byte) error
}

// FindingID is a hash that identifies a finding or an advisory.
type FindingID int64

// Row is a finding or an advisory, which is stored once however many SBOMs have it.
type Row struct {
	ID   FindingID
	Data []byte
}

// Report is the list of an SBOM's findings.
type Report struct {
	Checksum   string
	DatabaseID string
	// Data is nil in a change that keeps the stored Data.
	Data []byte
}

// FirstSeen holds when an SBOM's findings were first seen. It outlasts the Report, and goes with DeleteSBOM.
type FirstSeen struct {
	Checksum string
	Data     []byte
}

// FindingsChange lists the rows to add or replace, and those to delete.
type FindingsChange struct {
	Advisories, Findings []Row
	Reports              []Report
	FirstSeen            []FirstSeen

	DeletedAdvisories, DeletedFindings []FindingID
	DeletedReports                     []string
}

// FindingsReader receives rows one at a time, so that they are never all in memory.
type FindingsReader struct {
	Advisory, Finding func(Row)
	Report            func(Report)
}

// Announcements holds what package announce has told subscribers, and what it has yet to publish.
type Announcements interface {
	// Announce applies a change.
	Announce(ctx context.Context, change AnnouncementsChange) error
	// Announced returns every announcement.
	Announced(ctx context.Context) ([]Announcement, error)
	// Outbox returns the oldest events, up to limit, in the order in which they were added.
	Outbox(ctx context.Context, limit int) ([]Event, error)
	// DeleteEvents deletes the events up to and including a sequence number.
	DeleteEvents(ctx context.Context, through int64) error
}

// Announcement is identified by its namespace and key.
type Announcement struct {
	Namespace, Key string
	// Data is nil in a change that deletes the announcement.
	Data []byte
}

// Event is an entry of the outbox.
type Event struct {
	// Sequence is higher for each event that is added, and is never used again.
	Sequence int64
	Data     []byte
}

// AnnouncementsChange lists the announcements to add, replace or delete, with the events that say so.
type AnnouncementsChange struct {
	Announcements []Announcement
	Events        [][]byte
}
