package storage

import (
	"context"
	"math"
)

// Periods holds what ran, and when. The Data of each row belongs to package history.
type Periods interface {
	State
	// ChangePeriods applies a change.
	ChangePeriods(ctx context.Context, change PeriodsChange) error
	// ReadPeriods passes every period to visit, in the order of their IDs.
	ReadPeriods(ctx context.Context, visit func(id int64, data []byte) error) error
	// Coverage returns the Data of every row of coverage.
	Coverage(ctx context.Context) ([][]byte, error)
}

// PeriodsChange holds the rows to add or replace. A nil value deletes its row.
type PeriodsChange struct {
	Periods  map[int64][]byte
	Coverage map[string][]byte
	// Values are set as by SetValue.
	Values map[string][]byte
}

// Archive holds the packages and findings of the SBOMs in the history. All Data belongs to package archive.
type Archive interface {
	State
	// ArchivedPackages returns the archive's packages, which are apart from those of the SBOMs in use.
	ArchivedPackages() PackageSet
	// ChangeArchive applies a change.
	ChangeArchive(ctx context.Context, change ArchiveChange) error
	// ReadArchivedSBOMs passes every SBOM to visit.
	ReadArchivedSBOMs(ctx context.Context, visit func(checksum string, data []byte) error) error
	// PostingsOf returns the postings of some items.
	PostingsOf(ctx context.Context, items []ItemID) ([]Posting, error)
	// PostingsIn returns the postings of a series that include any sequence number from first to last.
	PostingsIn(ctx context.Context, series Series, first, last int64) ([]Posting, error)

	// Fragments returns up to limit fragments of a format, in the order of their numbers, which are higher than after.
	Fragments(ctx context.Context, format string, after int64, limit int) ([]Fragment, error)
	// LastFragment returns the highest number that a fragment has ever had, or zero.
	LastFragment(ctx context.Context) (int64, error)
	// Results returns the results that are stored for some fragments, without their Names.
	Results(ctx context.Context, fragments []ItemID) ([]FragmentResult, error)
	// ResultsNamed returns the results that have any of the names, without their Names.
	ResultsNamed(ctx context.Context, names []string) ([]FragmentResult, error)
	// ArchivedAdvisories returns the advisories with the given IDs.
	ArchivedAdvisories(ctx context.Context, ids []FindingID) ([]Row, error)
	// FirstKnown returns the times that are stored for the keys, or for all keys if there are none.
	FirstKnown(ctx context.Context, keys ...FindingID) (map[FindingID]int64, error)
}

// ItemID identifies a package or a fragment.
type ItemID = PackageID

// Series identifies a sequence of SBOMs, each of which has much the same items as the one before.
type Series int32

// StillPresent is the Last of a Posting whose item is in the latest SBOM of its series.
const StillPresent = math.MaxInt32

// Posting says that every SBOM of a series, from one sequence number to another, has an item. It is identified by its
// fields other than Last.
type Posting struct {
	Series      Series
	Item        ItemID
	First, Last int64
}

// Fragment is a part of an SBOM that the matcher can match by itself.
type Fragment struct {
	// Number is higher for each fragment that is added, and is never used again. A change ignores it.
	Number int64
	ID     ItemID
	Format string
	Data   []byte
}

// FragmentResult is what matching a fragment has found.
type FragmentResult struct {
	ID ItemID
	// Data is nil in a change that deletes the result.
	Data  []byte
	Names []string
}

// ArchiveChange lists the rows to add or replace, and those to delete.
type ArchiveChange struct {
	// SBOMs is keyed by checksum. A nil value deletes its row.
	SBOMs    map[string][]byte
	Packages []NewPackage
	// Fragments are added unless their ID is stored.
	Fragments []Fragment
	Postings  []Posting
	// DeletedPostings also deletes each package, fragment and result that is left without a posting.
	DeletedPostings []Posting

	// Results ignores those of fragments that are not stored.
	Results []FragmentResult
	// Advisories come from the database DatabaseID. If DeleteOtherAdvisories is true, those of any other are deleted.
	Advisories            []Row
	DatabaseID            string
	DeleteOtherAdvisories bool
	// FirstKnown holds Unix times. Of two for one key, the earlier stays.
	FirstKnown map[FindingID]int64
	// Values are set as by SetValue.
	Values map[string][]byte
}
