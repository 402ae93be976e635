// Package backup is the format of the catalog's backups, which the catalog and kubectl-sbom both verify.
//
// A backup is a tar archive, followed by a trailer with the archive's SHA-256. Its first entry holds the format's
// version. Package sbomstore of the catalog defines the content of the others, which does not depend on the database.
package backup

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"
	"time"
)

// The names of the entries.
const (
	versionEntry = "stocktake-backup"
	// skippedEntry holds a JSON array of Skipped. A complete backup has no such entry.
	skippedEntry = "skipped.json"
	// RowsEntry holds a line of JSON for each SBOM.
	RowsEntry = "sboms.jsonl"
	// SBOMDir and RecordDir start the names of the compressed SBOMs and scan records.
	SBOMDir   = "sboms/"
	RecordDir = "records/"
	// FirstSeenDir starts the names of the entries that say when an SBOM's findings were first seen.
	FirstSeenDir = "first-seen/"
	// HistoryDir starts the names of the compressed entries that say what ran, what the watcher saw, and when each
	// finding of those images was first known.
	HistoryDir    = "history/"
	PeriodsDir    = HistoryDir + "periods/"
	CoverageDir   = HistoryDir + "coverage/"
	FirstKnownDir = HistoryDir + "first-known/"
)

const (
	// version must increase when an older release could no longer restore everything in a backup.
	version = "3"
	// maxMarkerSize is more than the size of the version or the trailer.
	maxMarkerSize  = 100
	maxSkippedSize = 64 << 20
)

// earlierVersions differ only in that they have no HistoryDir, and the first no FirstSeenDir.
var earlierVersions = []string{"1", "2"}

// ErrInvalid marks a backup that cannot be restored.
var ErrInvalid = errors.New("the backup cannot be used")

// Summary counts what a backup holds.
type Summary struct {
	SBOMs   int       `json:"sboms"`
	Records int       `json:"records"`
	Skipped []Skipped `json:"skipped,omitempty"`
}

// Skipped is a file that the catalog could not put in a backup.
type Skipped struct {
	Name  string `json:"name"`
	Cause string `json:"cause"`
	// Damaged is true if the catalog has lost the file. Otherwise it could not read the file, and may still have it.
	Damaged bool `json:"damaged,omitempty"`
}

func (s Summary) String() string {
	return fmt.Sprintf("%d SBOMs and %d scan records", s.SBOMs, s.Records)
}

// Writer writes a backup.
type Writer struct {
	out     io.Writer
	hash    hash.Hash
	archive *tar.Writer
	time    time.Time
	skipped []Skipped
}

// NewWriter starts a backup that is taken at the given time.
func NewWriter(out io.Writer, now time.Time) (*Writer, error) {
	w := &Writer{out: out, hash: sha256.New(), time: now}
	w.archive = tar.NewWriter(io.MultiWriter(out, w.hash))
	return w, w.Add(versionEntry, int64(len(version)), strings.NewReader(version))
}

// Add writes an entry.
func (w *Writer) Add(name string, size int64, content io.Reader) error {
	if err := w.archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.time}); err != nil {
		return err
	}
	_, err := io.CopyN(w.archive, content, size)
	return err
}

// Skip records that an entry is left out.
func (w *Writer) Skip(entry Skipped) { w.skipped = append(w.skipped, entry) }

// Finish writes the list of skipped entries, and the trailer, without which the backup is invalid.
func (w *Writer) Finish() error {
	if len(w.skipped) > 0 {
		list, _ := json.Marshal(w.skipped) // It cannot fail for this type.
		if err := w.Add(skippedEntry, int64(len(list)), bytes.NewReader(list)); err != nil {
			return err
		}
	}
	if err := w.archive.Close(); err != nil {
		return err
	}
	_, err := w.out.Write(trailer(w.hash))
	return err
}

func trailer(sum hash.Hash) []byte { return fmt.Appendf(nil, "sha256:%x\n", sum.Sum(nil)) }

// Read calls visit for each entry. The backup is verified only at its end, so the caller must discard what visit
// produced if Read fails.
func Read(in io.Reader, visit func(name string, content io.Reader) error) (Summary, error) {
	sum := sha256.New()
	archive := tar.NewReader(io.TeeReader(in, sum))
	if err := readVersion(archive); err != nil {
		return Summary{}, err
	}

	var summary Summary
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return summary, readTrailer(in, sum)
		}
		if err != nil {
			return Summary{}, fmt.Errorf("%w: it is cut short or corrupt: %w", ErrInvalid, err)
		}
		if header.Name == skippedEntry {
			summary.Skipped, err = readSkipped(archive)
		} else {
			err = visit(header.Name, archive)
		}
		if err != nil {
			return Summary{}, err
		}
		switch {
		case strings.HasPrefix(header.Name, SBOMDir):
			summary.SBOMs++
		case strings.HasPrefix(header.Name, RecordDir):
			summary.Records++
		}
	}
}

func readSkipped(content io.Reader) (skipped []Skipped, err error) {
	if err := json.NewDecoder(io.LimitReader(content, maxSkippedSize)).Decode(&skipped); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrInvalid, skippedEntry, err)
	}
	return skipped, nil
}

// Verify reads a whole backup.
func Verify(in io.Reader) (Summary, error) {
	return Read(in, func(string, io.Reader) error { return nil })
}

func readVersion(archive *tar.Reader) error {
	header, err := archive.Next()
	if err != nil || header.Name != versionEntry {
		return fmt.Errorf("%w: it does not start as a backup of Stocktake does", ErrInvalid)
	}
	found, err := io.ReadAll(io.LimitReader(archive, maxMarkerSize))
	if err != nil {
		return fmt.Errorf("%w: it is cut short: %w", ErrInvalid, err)
	}
	if string(found) != version && !slices.Contains(earlierVersions, string(found)) {
		return fmt.Errorf("%w: its format version is %q, and this release reads up to %s: use the release that wrote it",
			ErrInvalid, found, version)
	}
	return nil
}

func readTrailer(in io.Reader, sum hash.Hash) error {
	found, err := io.ReadAll(io.LimitReader(in, maxMarkerSize))
	if err != nil {
		return fmt.Errorf("%w: it is cut short: %w", ErrInvalid, err)
	}
	if !bytes.Equal(found, trailer(sum)) {
		return fmt.Errorf("%w: it is cut short or corrupt: it does not end with its checksum", ErrInvalid)
	}
	return nil
}
