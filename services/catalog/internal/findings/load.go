package findings

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// entrySize is the number of bytes that a finding's ID, its first-seen time and its layer take.
const entrySize = idSize + 4 + 4

// reportSummary is all of a report but its database and entries.
type reportSummary struct {
	Gaps       []catalogapi.MatchGap `json:"gaps,omitempty"`
	Layers     []string              `json:"layers,omitempty"`
	LayerNames []string              `json:"layerNames,omitempty"`
}

// encodeReport returns the number of entries, the entries, and the JSON of the summary.
func encodeReport(r *Report) []byte {
	summary, _ := json.Marshal(reportSummary{r.Gaps, r.Layers, r.layerNames}) // It cannot fail for this type.
	data := make([]byte, 0, 4+entrySize*len(r.Entries)+len(summary))
	data = binary.LittleEndian.AppendUint32(data, uint32(len(r.Entries)))
	for _, entry := range r.Entries {
		data = binary.LittleEndian.AppendUint64(data, uint64(entry.id))
		data = binary.LittleEndian.AppendUint32(data, entry.firstSeen)
		data = binary.LittleEndian.AppendUint32(data, entry.layer)
	}
	return append(data, summary...)
}

func (d *distinct) decodeReport(row storage.Report) (*Report, error) {
	if len(row.Data) < 4 || int(binary.LittleEndian.Uint32(row.Data)) > (len(row.Data)-4)/entrySize {
		return nil, errors.New("its report is cut short")
	}
	entries, data := make([]Entry, binary.LittleEndian.Uint32(row.Data)), row.Data[4:]
	var summary reportSummary
	if err := json.Unmarshal(data[entrySize*len(entries):], &summary); err != nil {
		return nil, err
	}
	for i := range entries {
		encoded := data[entrySize*i:]
		entries[i] = Entry{
			Finding:   d.findings[storage.FindingID(binary.LittleEndian.Uint64(encoded))],
			firstSeen: binary.LittleEndian.Uint32(encoded[idSize:]),
			layer:     binary.LittleEndian.Uint32(encoded[idSize+4:]),
		}
		if entries[i].Finding == nil || int(entries[i].layer) >= len(summary.LayerNames) {
			return nil, errors.New("its report refers to a finding or layer that is not stored")
		}
	}
	return &Report{
		DatabaseID: row.DatabaseID,
		Gaps:       summary.Gaps,
		Layers:     summary.Layers,
		Entries:    entries,
		keys:       keysOf(entries),
		layerNames: summary.LayerNames,
	}, nil
}

// load returns the first Snapshot. It skips a row that it cannot decode, and every report that needs the row, so that
// those SBOMs are matched again.
func (s *Store) load(ctx context.Context) (*Snapshot, error) {
	first := &Snapshot{store: s, reports: map[string]*Report{}}
	err := s.db.ReadFindings(ctx, storage.FindingsReader{
		Advisory: s.distinct.loadAdvisory,
		Finding:  s.distinct.loadFinding,
		Report: func(row storage.Report) {
			report, err := s.distinct.decodeReport(row)
			if err != nil {
				log.FromContext(ctx).Info("An SBOM will be matched again", "checksum", row.Checksum, "cause", err.Error())
				return
			}
			first.reports[row.Checksum] = report
		},
	})
	database, databaseErr := s.db.Value(ctx, databaseKey)
	names, namesErr := s.db.Value(ctx, namesKey)

	if json.Unmarshal(database, &first.database) != nil {
		first.database = nil
	}
	first.known = decodeKnownNames(names)
	first.byName = s.distinct.indexByName()
	return first, errors.Join(err, databaseErr, namesErr)
}

func (d *distinct) loadAdvisory(row storage.Row) {
	var record catalogapi.Advisory
	if json.Unmarshal(row.Data, &record) == nil {
		advisory := &Advisory{id: row.ID}
		advisory.record.Store(&record)
		d.advisories[row.ID] = advisory
	}
}

func (d *distinct) loadFinding(row storage.Row) {
	var stored storedFinding
	if json.Unmarshal(row.Data, &stored) != nil || stored.Package == nil {
		return
	}
	if advisory := d.advisories[stored.Advisory]; advisory != nil {
		d.findings[row.ID] = &Finding{
			id: row.ID, Advisory: advisory, Package: d.sharedPackage(stored.Package), Fix: stored.Fix,
		}
	}
}
