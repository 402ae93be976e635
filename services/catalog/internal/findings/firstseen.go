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

// historyEntrySize is the number of bytes that a key and its time take.
const historyEntrySize = idSize + 4

// history holds when each finding of an SBOM was first seen, in Unix seconds. It only gains keys and earlier times, so
// a finding that one database drops and the next has again keeps its age, and histories merge in any order.
type history map[storage.FindingID]uint32

// FirstSeenKey leaves out what a new database, scanner or format can change, such as the fix and the package URL.
func FirstSeenKey(advisory *catalogapi.Advisory, p *catalogapi.Package) storage.FindingID {
	return hash(strings.ToUpper(advisory.ID), p.Name, p.Version)
}

func historyKey(f *Finding) storage.FindingID { return FirstSeenKey(f.Advisory.Record(), f.Package) }

// mergeHistories ignores bytes at the end that are not a whole entry.
func mergeHistories(encoded ...[]byte) history {
	merged := history{}
	for _, data := range encoded {
		for ; len(data) >= historyEntrySize; data = data[historyEntrySize:] {
			merged.see(storage.FindingID(binary.LittleEndian.Uint64(data)), binary.LittleEndian.Uint32(data[idSize:]))
		}
	}
	return merged
}

// see records a time unless there is an earlier one, and returns the earliest.
func (h history) see(key storage.FindingID, at uint32) uint32 {
	if first, ok := h[key]; ok && first <= at {
		return first
	}
	h[key] = at
	return at
}

// encode defines part of the backup format.
func (h history) encode() []byte {
	encoded := make([]byte, 0, historyEntrySize*len(h))
	for _, key := range slices.Sorted(maps.Keys(h)) {
		encoded = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(encoded, uint64(key)), h[key])
	}
	return encoded
}

// EncodeTimes returns Unix times, by FirstSeenKey, in the format of History.
func EncodeTimes(times map[storage.FindingID]int64) []byte {
	seen := make(history, len(times))
	for key, at := range times {
		seen[key] = uint32(at)
	}
	return seen.encode()
}

// DecodeTimes is the inverse of EncodeTimes.
func DecodeTimes(encoded []byte) map[storage.FindingID]int64 {
	times := map[storage.FindingID]int64{}
	for key, at := range mergeHistories(encoded) {
		times[key] = int64(at)
	}
	return times
}

// date sets the times of a new report, and adds its history to change if it has new findings. previous may be nil.
func (s *Store) date(ctx context.Context, checksum string, report, previous *Report, c *storage.FindingsChange) error {
	sameFinding := func(a, b Entry) bool { return a.Finding == b.Finding }
	if previous != nil && slices.EqualFunc(report.Entries, previous.Entries, sameFinding) {
		for i := range report.Entries {
			report.Entries[i].firstSeen = previous.Entries[i].firstSeen
		}
		return nil
	}

	stored, err := s.db.Histories(ctx, checksum)
	if err != nil {
		return err
	}
	seen, now := mergeHistories(stored...), uint32(s.clock.Now().Unix())
	for i := range report.Entries {
		report.Entries[i].firstSeen = seen.see(historyKey(report.Entries[i].Finding), now)
	}
	c.Histories = append(c.Histories, storage.History{Checksum: checksum, Data: seen.encode()})
	return nil
}

// Inherit gives an SBOM's findings the times of the SBOMs that its scans had earlier for its image. Call it when the
// database has learnt which image that is, which can be after the SBOM was matched.
func (s *Store) Inherit(ctx context.Context, checksum string) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	return s.backdate(ctx, checksum)
}

// backdate applies the stored histories to the reports of SBOMs. The caller holds writeMu.
func (s *Store) backdate(ctx context.Context, checksums ...string) error {
	var change storage.FindingsChange
	backdated := map[string]*Report{}
	for _, checksum := range checksums {
		previous := s.Snapshot().reports[checksum]
		if previous == nil {
			continue
		}
		stored, err := s.db.Histories(ctx, checksum)
		if err != nil {
			return err
		}
		report, seen := *previous, mergeHistories(stored...)
		report.Entries = slices.Clone(previous.Entries)
		for i, entry := range report.Entries {
			report.Entries[i].firstSeen = seen.see(historyKey(entry.Finding), entry.firstSeen)
		}
		if !report.hasSameContent(previous) {
			backdated[checksum] = &report
			row := storage.Report{Checksum: checksum, DatabaseID: report.DatabaseID, Data: encodeReport(&report)}
			change.Reports = append(change.Reports, row)
			change.Histories = append(change.Histories, storage.History{Checksum: checksum, Data: seen.encode()})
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

// History returns when an SBOM's findings were first seen, for a backup. It is empty if there never was one.
func (s *Store) History(ctx context.Context, checksum string) ([]byte, error) {
	stored, err := s.db.Histories(ctx, checksum)
	return mergeHistories(stored...).encode(), err
}

// ValidateHistory checks what is meant to be a result of History.
func ValidateHistory(data []byte) error {
	if len(data)%historyEntrySize != 0 {
		return errors.New("it is not a list of findings and times")
	}
	return nil
}

// Restore merges results of History into the store. The earlier of two times wins.
func (s *Store) Restore(ctx context.Context, histories []storage.History) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()

	var change storage.FindingsChange
	for _, restored := range histories {
		stored, err := s.db.Histories(ctx, restored.Checksum)
		if err != nil {
			return err
		}
		restored.Data = mergeHistories(append(stored, restored.Data)...).encode()
		change.Histories = append(change.Histories, restored)
	}
	if err := s.db.ChangeFindings(ctx, change); err != nil {
		return err
	}
	// A restored SBOM may be the predecessor of any that has a report.
	return s.backdate(ctx, slices.Collect(maps.Keys(s.Snapshot().reports))...)
}
