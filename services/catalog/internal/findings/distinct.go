package findings

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const (
	// idSize is the number of bytes in a storage.FindingID.
	idSize = 8
	// maxTextLength limits the space that an advisory's description or a message can take.
	maxTextLength = 4096
)

// hash derives an ID from fields. IDs are stored, and some are in backups, so it must never change.
func hash(fields ...string) storage.FindingID {
	encoded := make([]byte, 0, 512)
	for _, field := range fields {
		encoded = append(binary.AppendUvarint(encoded, uint64(len(field))), field...)
	}
	sum := sha256.Sum256(encoded)
	return storage.FindingID(binary.LittleEndian.Uint64(sum[:]))
}

func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:limit], "")) // A substring would keep the original in memory.
}

type packageKey struct{ name, version, purl, path string }

func keyOf(p *catalogapi.Package) packageKey { return packageKey{p.Name, p.Version, p.PURL, p.Path} }

// distinct holds one copy of each advisory, finding and package.
type distinct struct {
	advisories map[storage.FindingID]*Advisory
	findings   map[storage.FindingID]*Finding
	packages   map[packageKey]*catalogapi.Package
}

func newDistinct() *distinct {
	return &distinct{
		advisories: map[storage.FindingID]*Advisory{},
		findings:   map[storage.FindingID]*Finding{},
		packages:   map[packageKey]*catalogapi.Package{},
	}
}

func (d *distinct) indexByName() func() map[string][]*Advisory {
	return indexByName(slices.Collect(maps.Values(d.advisories)))
}

func (d *distinct) sharedPackage(p *catalogapi.Package) *catalogapi.Package {
	key := packageKey{
		name:    truncate(p.Name, sbom.MaxFieldLength),
		version: truncate(p.Version, sbom.MaxFieldLength),
		purl:    truncate(p.PURL, sbom.MaxFieldLength),
		path:    truncate(p.Path, sbom.MaxFieldLength),
	}
	shared := d.packages[key]
	if shared == nil {
		shared = &catalogapi.Package{Name: key.name, Version: key.version, PURL: key.purl, Path: key.path}
		d.packages[key] = shared
	}
	return shared
}

// storedFinding is the JSON of a finding's row.
type storedFinding struct {
	Advisory storage.FindingID   `json:"advisory"`
	Package  *catalogapi.Package `json:"package"`
	Fix      catalogapi.Fix      `json:"fix"`
}

// staging holds what a Put adds to distinct, until the database has it.
type staging struct {
	committed *distinct
	added     *distinct
	// records holds the content of the advisories that are new or have changed.
	records map[*Advisory]*catalogapi.Advisory
	// resolved saves hashing an advisory for each of its findings.
	resolved map[*catalogapi.Advisory]*Advisory
}

func (d *distinct) stage() *staging {
	return &staging{
		committed: d,
		added:     newDistinct(),
		records:   map[*Advisory]*catalogapi.Advisory{},
		resolved:  map[*catalogapi.Advisory]*Advisory{},
	}
}

// Identify returns an advisory as it is stored, and its ID. The ID leaves out the scores, which change daily, and would
// change every finding and report with them.
func Identify(reported *catalogapi.Advisory) (catalogapi.Advisory, storage.FindingID) {
	record := *reported
	record.Description = truncate(record.Description, maxTextLength)
	identity := []string{record.ID, record.Source, string(record.Severity), strconv.FormatBool(record.KnownExploited)}
	return record, hash(append(identity, record.Aliases...)...)
}

func (s *staging) advisory(reported *catalogapi.Advisory) *Advisory {
	if advisory := s.resolved[reported]; advisory != nil {
		return advisory
	}
	record, id := Identify(reported)
	advisory := cmp.Or(s.committed.advisories[id], s.added.advisories[id])
	if advisory == nil {
		advisory = &Advisory{id: id}
		advisory.record.Store(&record)
		s.added.advisories[id] = advisory
		s.records[advisory] = &record
	} else if !hasSameRating(advisory.Record(), &record) {
		s.records[advisory] = &record
	}
	s.resolved[reported] = advisory
	return advisory
}

func hasSameRating(a, b *catalogapi.Advisory) bool {
	return a.CVSS == b.CVSS && a.EPSS == b.EPSS && a.Risk == b.Risk && a.URL == b.URL && a.Description == b.Description
}

func (s *staging) finding(reported *vuln.Finding) *Finding {
	advisory, p := s.advisory(reported.Advisory), &reported.Package
	fields := append(make([]string, 0, 8),
		strconv.FormatInt(int64(advisory.id), 16), p.Name, p.Version, p.PURL, p.Path, string(reported.Fix.State))
	id := hash(append(fields, reported.Fix.Versions...)...)

	finding := cmp.Or(s.committed.findings[id], s.added.findings[id])
	if finding == nil {
		// If the Put fails, the package stays until the next Prune.
		finding = &Finding{id: id, Advisory: advisory, Package: s.committed.sharedPackage(p), Fix: reported.Fix}
		s.added.findings[id] = finding
	}
	return finding
}

// addRows adds the advisories and findings that have to be stored.
func (s *staging) addRows(change *storage.FindingsChange) error {
	for advisory, record := range s.records {
		data, err := json.Marshal(record)
		if err != nil {
			return err
		}
		change.Advisories = append(change.Advisories, storage.Row{ID: advisory.id, Data: data})
	}
	for id, f := range s.added.findings {
		data, _ := json.Marshal(storedFinding{Advisory: f.Advisory.id, Package: f.Package, Fix: f.Fix}) // It cannot fail.
		change.Findings = append(change.Findings, storage.Row{ID: id, Data: data})
	}
	return nil
}

func (s *staging) commit() {
	maps.Copy(s.committed.advisories, s.added.advisories)
	maps.Copy(s.committed.findings, s.added.findings)
	for advisory, record := range s.records {
		advisory.record.Store(record)
	}
}
