package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxSilence is how long the matcher may go without reporting its status before answers say so.
const maxSilence = 5 * time.Minute

// Snapshot is the findings at one moment, and does not change. Take all of an answer from one Snapshot: a later one
// can have advisories that Named did not return.
type Snapshot struct {
	store      *Store
	generation uint64
	options    Options

	database *catalogapi.VulnerabilityDatabase
	problem  string
	known    knownNames
	// reports is keyed by the SBOM's checksum.
	reports map[string]*Report
	// byName is keyed by a name in upper case.
	byName func() map[string][]*Advisory
}

// Generation is higher in each later Snapshot.
func (s *Snapshot) Generation() uint64 { return s.generation }

// IsDisabled reports whether the installation has no matcher.
func (s *Snapshot) IsDisabled() bool { return s.options.Disabled }

// Matching describes the database. It sets Database, Stale and Problem.
func (s *Snapshot) Matching(now time.Time) catalogapi.Matching {
	if s.options.Disabled {
		return catalogapi.Matching{Problem: "The matcher is turned off: set the chart's matcher.enabled."}
	}

	matching := catalogapi.Matching{Database: s.database, Problem: s.problem}
	matching.Stale = s.database != nil && now.Sub(s.database.Built.Time) > cmp.Or(s.options.MaxAge, DefaultMaxAge)
	switch heard := time.Unix(s.store.heardAt.Load(), 0).UTC(); {
	case now.Sub(heard) > maxSilence:
		matching.Problem = fmt.Sprintf("The matcher has not reported since %s.", heard.Format(time.RFC3339))
	case s.database == nil && s.problem == "":
		matching.Problem = "The matcher has not loaded a database yet."
	}
	return matching
}

// Of returns an SBOM's report, which may be from an earlier database.
func (s *Snapshot) Of(checksum string) (*Report, bool) {
	if s.options.Disabled {
		return nil, false
	}
	report, ok := s.reports[checksum]
	return report, ok
}

// IsCurrent reports whether a report is from the database in use.
func (s *Snapshot) IsCurrent(report *Report) bool {
	return s.database != nil && report.DatabaseID == s.database.ID
}

// Named returns the advisories that have a name or alias, in any letter case, for Report.Matching.
func (s *Snapshot) Named(name string) []*Advisory { return s.byName()[strings.ToUpper(name)] }

// Knows reports whether the database in use says which packages an advisory affects. It is false for every name until
// the matcher has sent that database's names.
func (s *Snapshot) Knows(name string) bool {
	return !s.options.Disabled && s.database != nil && s.known.databaseID == s.database.ID && s.known.has(name)
}

// indexByName does its work at the first search, because most snapshots are replaced before there is one.
func indexByName(advisories []*Advisory) func() map[string][]*Advisory {
	return sync.OnceValue(func() map[string][]*Advisory {
		byName := make(map[string][]*Advisory, len(advisories))
		add := func(name string, advisory *Advisory) {
			name = strings.ToUpper(name)
			if !slices.Contains(byName[name], advisory) {
				byName[name] = append(byName[name], advisory)
			}
		}
		for _, advisory := range advisories {
			record := advisory.Record()
			add(record.ID, advisory)
			for _, alias := range record.Aliases {
				add(alias, advisory)
			}
		}
		return byName
	})
}
