package archive

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// everyAdvisory is the name of the results whose gaps concern any advisory.
const everyAdvisory = ""

// Result is what matching a fragment has found.
type Result struct {
	Fragment storage.ItemID        `json:"-"`
	Findings []Finding             `json:"findings,omitempty"`
	Gaps     []catalogapi.MatchGap `json:"gaps,omitempty"`
}

// Finding is a package that an advisory affects.
type Finding struct {
	AdvisoryID storage.FindingID  `json:"advisory"`
	Package    catalogapi.Package `json:"package"`
	Fix        catalogapi.Fix     `json:"fix"`
	// Advisory is shared by the findings of one call.
	Advisory *catalogapi.Advisory `json:"-"`
	// FirstKnown is when any fragment first had the finding.
	FirstKnown time.Time `json:"-"`
}

// FragmentID returns a fragment's matchapi.Fragment.ID.
func FragmentID(f *storage.Fragment) string { return strconv.FormatInt(f.Number, 10) }

// PutResults stores the results of the fragments that are due next, keyed by FragmentID. It ignores any others.
func (a *Archive) PutResults(ctx context.Context, databaseID string, results map[string]*vuln.Result) error {
	a.writeMu.Lock()
	defer a.writeMu.Unlock()
	next := a.state
	due, err := a.db.Fragments(ctx, next.Progress.Format, next.Progress.Through, len(results)+1)
	if err != nil || databaseID != next.Progress.DatabaseID {
		return err
	}
	answered := slices.IndexFunc(due, func(f storage.Fragment) bool { return results[FragmentID(&f)] == nil })
	if answered == 0 || len(due) == 0 {
		return nil
	}

	change := storage.ArchiveChange{DatabaseID: databaseID, FirstKnown: map[storage.FindingID]int64{}}
	if answered > 0 {
		due = due[:answered]
	}
	if err := a.addResults(ctx, &change, due, results); err != nil {
		return err
	}
	next.Progress.Through = due[len(due)-1].Number
	if err := a.commit(ctx, change, nil, next); err != nil {
		a.savedAdvisories = nil
		return err
	}
	return nil
}

// addResults adds the results that differ from the stored ones. Most stay the same from one database to the next.
func (a *Archive) addResults(
	ctx context.Context, change *storage.ArchiveChange, fragments []storage.Fragment, results map[string]*vuln.Result,
) error {
	ids := make([]storage.ItemID, len(fragments))
	for i := range fragments {
		ids[i] = fragments[i].ID
	}
	rows, err := a.db.Results(ctx, ids)
	if err != nil {
		return err
	}
	stored := make(map[storage.ItemID][]byte, len(rows))
	for _, row := range rows {
		stored[row.ID] = row.Data
	}

	identified, now := map[*catalogapi.Advisory]storage.FindingID{}, a.clock.Now().Unix()
	for i := range fragments {
		reported := results[FragmentID(&fragments[i])]
		for _, finding := range reported.Findings {
			if _, known := identified[finding.Advisory]; !known {
				identified[finding.Advisory] = a.addAdvisory(change, finding.Advisory)
			}
		}
		if row := newRow(ids[i], reported, identified); !bytes.Equal(row.Data, stored[ids[i]]) {
			change.Results = append(change.Results, row)
			for _, finding := range reported.Findings {
				change.FirstKnown[findings.FirstSeenKey(finding.Advisory, &finding.Package)] = now
			}
		}
	}
	return nil
}

func (a *Archive) addAdvisory(change *storage.ArchiveChange, reported *catalogapi.Advisory) storage.FindingID {
	record, id := findings.Identify(reported)
	if a.savedAdvisories == nil {
		a.savedAdvisories = map[storage.FindingID]bool{}
	}
	if !a.savedAdvisories[id] {
		a.savedAdvisories[id] = true
		change.Advisories = append(change.Advisories, storage.Row{ID: id, Data: encode(&record)})
	}
	return id
}

func newRow(
	id storage.ItemID, reported *vuln.Result, advisories map[*catalogapi.Advisory]storage.FindingID,
) storage.FragmentResult {
	row, result := storage.FragmentResult{ID: id}, Result{Gaps: reported.Gaps}
	for _, f := range reported.Findings {
		result.Findings = append(result.Findings, Finding{AdvisoryID: advisories[f.Advisory], Package: f.Package, Fix: f.Fix})
		row.Names = append(append(row.Names, f.Advisory.ID), f.Advisory.Aliases...)
	}
	for _, gap := range reported.Gaps {
		if row.Names = append(row.Names, gap.Advisories...); len(gap.Advisories) == 0 {
			row.Names = append(row.Names, everyAdvisory)
		}
	}
	for i, name := range row.Names {
		row.Names[i] = strings.ToUpper(name)
	}
	if len(row.Names) > 0 {
		row.Data = encode(&result)
	}
	return row
}

// ResultsNamed returns the results that concern an advisory, by any of its names. They have no other findings.
func (a *Archive) ResultsNamed(ctx context.Context, name string) ([]Result, error) {
	rows, err := a.db.ResultsNamed(ctx, []string{strings.ToUpper(name), everyAdvisory})
	if err != nil {
		return nil, err
	}
	isName := func(other string) bool { return strings.EqualFold(other, name) }
	return a.decodeResults(ctx, rows, func(advisory *catalogapi.Advisory) bool {
		return isName(advisory.ID) || slices.ContainsFunc(advisory.Aliases, isName)
	})
}

// Results returns the results of those fragments that have a finding or a gap.
func (a *Archive) Results(ctx context.Context, fragments []storage.ItemID) ([]Result, error) {
	rows, err := a.db.Results(ctx, fragments)
	if err != nil {
		return nil, err
	}
	return a.decodeResults(ctx, rows, func(*catalogapi.Advisory) bool { return true })
}

func (a *Archive) decodeResults(
	ctx context.Context, rows []storage.FragmentResult, keep func(*catalogapi.Advisory) bool,
) ([]Result, error) {
	results := make([]Result, len(rows))
	advisories := map[storage.FindingID]*catalogapi.Advisory{}
	for i, row := range rows {
		results[i].Fragment = row.ID
		if err := json.Unmarshal(row.Data, &results[i]); err != nil {
			return nil, fmt.Errorf("decoding a fragment's findings: %w", err)
		}
		for _, finding := range results[i].Findings {
			advisories[finding.AdvisoryID] = nil
		}
	}
	if err := a.loadAdvisories(ctx, advisories); err != nil {
		return nil, err
	}

	for i := range results {
		results[i].resolve(advisories, keep)
	}
	return results, a.loadFirstKnown(ctx, results)
}

func (r *Result) resolve(advisories map[storage.FindingID]*catalogapi.Advisory, keep func(*catalogapi.Advisory) bool) {
	kept := r.Findings[:0]
	for _, finding := range r.Findings {
		switch finding.Advisory = advisories[finding.AdvisoryID]; {
		case finding.Advisory == nil: // The result is from an earlier database.
			r.Gaps = append(r.Gaps, catalogapi.MatchGap{Kind: catalogapi.GapNotMatched, Message: NotMatched})
		case keep(finding.Advisory):
			kept = append(kept, finding)
		}
	}
	r.Findings = kept
}

// NotMatched is the message of a catalogapi.GapNotMatched.
const NotMatched = "Not matched against the current database yet."

func (a *Archive) loadAdvisories(ctx context.Context, into map[storage.FindingID]*catalogapi.Advisory) error {
	rows, err := a.db.ArchivedAdvisories(ctx, slices.Collect(maps.Keys(into)))
	for _, row := range rows {
		into[row.ID] = &catalogapi.Advisory{}
		if err := json.Unmarshal(row.Data, into[row.ID]); err != nil {
			return fmt.Errorf("decoding an advisory: %w", err)
		}
	}
	return err
}
