package findings

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// timeEntrySize is the number of bytes that a key and its time take.
const timeEntrySize = idSize + 4

// firstSeenTimes holds when each finding of an SBOM was first seen, in Unix seconds. It only gains keys and earlier
// times, so a finding that one database drops and the next has again keeps its age, and they merge in any order.
type firstSeenTimes map[storage.FindingID]uint32

// FirstSeenKey leaves out what a new database, scanner or format can change, such as the fix and the package URL.
func FirstSeenKey(advisory *catalogapi.Advisory, p *catalogapi.Package) storage.FindingID {
	return hash(strings.ToUpper(advisory.ID), p.Name, p.Version)
}

func keyOfTimes(f *Finding) storage.FindingID { return FirstSeenKey(f.Advisory.Record(), f.Package) }

// mergeTimes ignores bytes at the end that are not a whole entry.
func mergeTimes(encoded ...[]byte) firstSeenTimes {
	merged := firstSeenTimes{}
	for _, data := range encoded {
		for ; len(data) >= timeEntrySize; data = data[timeEntrySize:] {
			merged.see(storage.FindingID(binary.LittleEndian.Uint64(data)), binary.LittleEndian.Uint32(data[idSize:]))
		}
	}
	return merged
}

// see records a time unless there is an earlier one, and returns the earliest.
func (h firstSeenTimes) see(key storage.FindingID, at uint32) uint32 {
	if first, ok := h[key]; ok && first <= at {
		return first
	}
	h[key] = at
	return at
}

// encode defines part of the backup format.
func (h firstSeenTimes) encode() []byte {
	encoded := make([]byte, 0, timeEntrySize*len(h))
	for _, key := range slices.Sorted(maps.Keys(h)) {
		encoded = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(encoded, uint64(key)), h[key])
	}
	return encoded
}

// EncodeTimes returns Unix times, by FirstSeenKey, in the format of FirstSeen.
func EncodeTimes(times map[storage.FindingID]int64) []byte {
	seen := make(firstSeenTimes, len(times))
	for key, at := range times {
		seen[key] = uint32(at)
	}
	return seen.encode()
}

// DecodeTimes is the inverse of EncodeTimes.
func DecodeTimes(encoded []byte) map[storage.FindingID]int64 {
	times := map[storage.FindingID]int64{}
	for key, at := range mergeTimes(encoded) {
		times[key] = int64(at)
	}
	return times
}

// date sets the times of a new report, and adds its first-seen times to change if it has new findings. previous may be
// nil.
func (s *Store) date(ctx context.Context, checksum string, report, previous *Report, c *storage.FindingsChange) error {
	sameFinding := func(a, b Entry) bool { return a.Finding == b.Finding }
	if previous != nil && slices.EqualFunc(report.Entries, previous.Entries, sameFinding) {
		for i := range report.Entries {
			report.Entries[i].firstSeen = previous.Entries[i].firstSeen
		}
		return nil
	}

	stored, err := s.db.FirstSeen(ctx, checksum)
	if err != nil {
		return err
	}
	seen, now := mergeTimes(stored...), uint32(s.clock.Now().Unix())
	for i := range report.Entries {
		report.Entries[i].firstSeen = seen.see(keyOfTimes(report.Entries[i].Finding), now)
	}
	c.FirstSeen = append(c.FirstSeen, storage.FirstSeen{Checksum: checksum, Data: seen.encode()})
	return nil
}

// Inherit gives an SBOM's findings the times of the SBOMs that its scans had earlier for its image. Call it when the
// database has learnt which image that is, which can be after the SBOM was matched.
func (s *Store) Inherit(ctx context.Context, checksum string) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return s.backdate(ctx, checksum)
}

// backdate applies the stored times to the reports of SBOMs. The caller holds writeMu.
func (s *Store) backdate(ctx context.Context, checksums ...string) error {
	var change storage.FindingsChange
	backdated := map[string]*Report{}
	for _, checksum := range checksums {
		previous := s.Snapshot().reports[checksum]
		if previous == nil {
			continue
		}
		stored, err := s.db.FirstSeen(ctx, checksum)
		if err != nil {
			return err
		}
		report, seen := *previous, mergeTimes(stored...)
		report.Entries = slices.Clone(previous.Entries)
		for i, entry := range report.Entries {
			report.Entries[i].firstSeen = seen.see(keyOfTimes(entry.Finding), entry.firstSeen)
		}
		if !report.hasSameContent(previous) {
			backdated[checksum] = &report
			row := storage.Report{Checksum: checksum, DatabaseID: report.DatabaseID, Data: encodeReport(&report)}
			change.Reports = append(change.Reports, row)
			change.FirstSeen = append(change.FirstSeen, storage.FirstSeen{Checksum: checksum, Data: seen.encode()})
		}
	}
	if len(backdated) == 0 {
		return nil
	}
	if err := s.db.ChangeFindings(ctx, change); err != nil {
		return err
	}
	s.replaceReports(backdated)
	return nil
}

// FirstSeen returns when an SBOM's findings were first seen, for a backup. It is empty if there never was one.
func (s *Store) FirstSeen(ctx context.Context, checksum string) ([]byte, error) {
	stored, err := s.db.FirstSeen(ctx, checksum)
	return mergeTimes(stored...).encode(), err
}

// ValidateTimes checks what is meant to be a result of FirstSeen.
func ValidateTimes(data []byte) error {
	if len(data)%timeEntrySize != 0 {
		return errors.New("it is not a list of findings and times")
	}
	return nil
}

// Restore merges results of FirstSeen into the store. The earlier of two times wins.
func (s *Store) Restore(ctx context.Context, histories []storage.FirstSeen) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()

	var change storage.FindingsChange
	for _, restored := range histories {
		stored, err := s.db.FirstSeen(ctx, restored.Checksum)
		if err != nil {
			return err
		}
		restored.Data = mergeTimes(append(stored, restored.Data)...).encode()
		change.FirstSeen = append(change.FirstSeen, restored)
	}
	if err := s.db.ChangeFindings(ctx, change); err != nil {
		return err
	}
	// A restored SBOM may be the predecessor of any that has a report.
	return s.backdate(ctx, slices.Collect(maps.Keys(s.Snapshot().reports))...)
}
