package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// maxListedChanges limits each list of what a rollout changed. The comparison has all packages, and the CSV has all.
const maxListedChanges = 20

func rolloutsTable(r *request) (*table, error) {
	scope, err := r.recent(rolloutDays)
	if err != nil {
		return nil, err
	}
	scope.Owner = "" // A rollout is compared with the one before, whoever owned that.
	history, err := r.view.History(r.ctx, scope)
	if isNotFound(err) {
		history = &catalogapi.HistoryResult{}
	} else if err != nil {
		return nil, err
	}

	type row = *catalogapi.Rollout
	isOwner := func(owner string) bool { return strings.EqualFold(owner, r.scope.Owner) }
	rows := keep(pointersTo(history.Rollouts), func(o row) bool {
		return r.scope.Owner == "" || slices.ContainsFunc(o.Owners, isOwner)
	})
	slices.Reverse(rows)
	t := newTable(r, tableSpec[row]{
		ID: "rollouts", Title: "Rollouts", Noun: "rollout", IsSecondary: true, PageSize: 20, Rows: rows,
		Columns: rolloutColumns(r),
		Empty:   "No pod of it was seen at that time. Choose a longer time to look further back.",
	})
	if history.Time != nil {
		t.Verdict = newVerdict(r, history.Verdict, headlines{yes: "Recorded", no: "Nothing ran"})
	}
	if history.Omitted > 0 {
		t.Note = fmt.Sprintf("Choose an earlier time to see %s.", plural(history.Omitted, "older rollout"))
	}
	if !r.isPast() {
		t.Choices = []choice{{Text: "Last year", URL: r.with("since", "365d") + "#rollouts"}}
	}
	return t, nil
}

func rolloutColumns(r *request) []column[*catalogapi.Rollout] {
	type row = *catalogapi.Rollout
	remarks := func(o row) []part {
		if o.Rollback {
			return append(periodRemarks(&o.Period), badge("rollback", "high"))
		}
		return periodRemarks(&o.Period)
	}
	return slices.Concat(
		imageColumns(r, func(o row) *catalogapi.Image { return &o.Image }),
		[]column[row]{{
			Key: "container", Title: "Container", Text: func(o row) string { return o.Container },
			Cell: func(o row) cell { return cellOf(text(o.Container)).below(remarks(o)...) },
		}},
		spanColumns(r, func(o row) summary.Span { return spanOf(&o.Period) }),
		[]column[row]{
			{Key: "remarks", Text: func(o row) string { return joinedParts(remarks(o)) }},
			changesColumn("packages", "Packages", r.packageChanges),
			changesColumn("findings", "Findings", r.findingChanges),
		})
}

// changesColumn takes a function that returns a cell with whole lists.
func changesColumn(key, title string, of func(*catalogapi.Rollout) cell) column[*catalogapi.Rollout] {
	return column[*catalogapi.Rollout]{
		Key: key, Title: title, Class: "wide",
		Text: func(o *catalogapi.Rollout) string {
			c := of(o)
			texts := []string{joinedParts(c.Parts)}
			for _, l := range c.Lists {
				var items []string
				for _, item := range l.Items {
					items = append(items, strings.ReplaceAll(joinedParts(item), ", ", " "))
				}
				texts = append(texts, l.Title+": "+joined(items))
			}
			return strings.TrimPrefix(strings.Join(texts, "; "), "; ")
		},
		Cell: func(o *catalogapi.Rollout) cell {
			c := of(o)
			for i, l := range c.Lists {
				if omitted := len(l.Items) - maxListedChanges; omitted > 0 {
					c.Lists[i].Items = append(l.Items[:maxListedChanges], []part{more(omitted)})
				}
			}
			return c
		},
	}
}

// unchanged says why a rollout has no list of changes.
func unchanged(o *catalogapi.Rollout, areKnown bool) cell {
	switch {
	case o.Previous == "":
		return cellOf(faint("First seen"))
	case !areKnown:
		return cellOf(badge("Not known", "unknown"))
	}
	return cellOf(faint("No change"))
}

func (r *request) packageChanges(o *catalogapi.Rollout) cell {
	if o.Packages == nil || len(o.Packages.Changes) == 0 {
		return unchanged(o, o.Packages != nil)
	}
	var c cell
	for _, kind := range []string{catalogapi.Added, catalogapi.Removed, catalogapi.Changed, catalogapi.Relicensed} {
		var items [][]part
		for _, change := range o.Packages.Changes {
			if change.Change == kind {
				items = append(items, []part{text(change.Name), code(versionChange(&change))})
			}
		}
		c.addList(kind, items)
	}
	pairs := append(imageParams("to", &o.Image), "from", o.Previous, "from.platform", o.Image.Platform)
	return c.below(link("Compare", r.link("/diff", pairs...)))
}

func versionChange(change *catalogapi.Change) string {
	if change.Change == catalogapi.Changed {
		return joined(change.From) + " → " + joined(change.To)
	}
	return joined(slices.Concat(change.From, change.To, change.Version))
}

func (r *request) findingChanges(o *catalogapi.Rollout) cell {
	if o.Findings == nil || len(o.Findings.Added)+len(o.Findings.Removed) == 0 {
		return unchanged(o, o.Findings != nil)
	}
	itemsOf := func(changes []catalogapi.FindingChange) (items [][]part) {
		for _, f := range changes {
			item := []part{link(f.Advisory, r.advisoryURL(f.Advisory)), text(f.Package)}
			items = append(items, append(item, severityCell(f.Severity, f.KnownExploited).Parts...))
		}
		return items
	}
	var c cell
	c.addList("added", itemsOf(o.Findings.Added))
	c.addList("removed", itemsOf(o.Findings.Removed))
	return c
}

// addList unfolds a short list.
func (c *cell) addList(verb string, items [][]part) {
	if len(items) > 0 {
		c.Lists = append(c.Lists, list{Title: formatNumber(len(items)) + " " + verb, Items: items, IsOpen: len(items) <= 3})
	}
}
