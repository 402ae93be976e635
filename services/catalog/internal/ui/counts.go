package ui

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/summary"
)

// levels describes each summary.Level. key is its value in a URL and in a CSV, and tone its class.
var levels = [summary.LevelCount]struct{ key, title, tone string }{
	summary.LevelNone:           {"none", "None found", "good"},
	summary.LevelUnknown:        {"unknown", "Not known", "unknown"},
	summary.LevelLower:          {"lower", "Medium or lower", "lower"},
	summary.LevelHigh:           {"high", "High", "high"},
	summary.LevelCritical:       {"critical", "Critical", "critical"},
	summary.LevelKnownExploited: {"exploited", "Known exploited", "exploited"},
}

// traits describes each filter of findings, with the parameter that sets it.
var traits = []struct {
	trait                    summary.Trait
	key, title, param, value string
}{
	{summary.KnownExploited, "exploited", "Exploited", "kev", "true"},
	{summary.Critical, "critical", "Critical", "severity", "critical"},
	{summary.High, "high", "High", "severity", "high"},
	{summary.Fixable, "fixable", "Fixable", "fixable", "true"},
}

func levelCell(counts *summary.Counts) cell {
	level := counts.Level()
	c := cellOf(badge(levels[level].title, levels[level].tone))
	if counts.Incomplete && level != summary.LevelUnknown {
		c.Parts = append(c.Parts, badge("may be more", "unknown"))
	}
	return c
}

// urgency orders by level, and then by the number of findings.
func urgency(counts *summary.Counts) float64 {
	return float64(counts.Level())*1e9 + float64(counts.With(summary.AnyFinding))
}

// findingColumns returns the worst level and the counts. url gives the link to a row's findings, with more parameters.
func findingColumns[T any](
	r *request, of func(T) *summary.Counts, url func(row T, pairs ...string) string,
) []column[T] {
	columns := []column[T]{
		{
			Key: "worst", Title: "Worst finding", Class: "wide",
			Text:   func(row T) string { return levels[of(row).Level()].title },
			Number: func(row T) float64 { return urgency(of(row)) },
			Cell:   func(row T) cell { return levelCell(of(row)) },
		},
		{Key: "incomplete", Text: func(row T) string { return strconv.FormatBool(of(row).Incomplete) }},
	}
	add := func(key, title string, trait summary.Trait, pairs ...string) {
		c := countColumn(key, title,
			func(row T) int { return of(row).With(trait) }, func(row T) string { return url(row, pairs...) })
		isUnrated := trait == summary.KnownExploited && !r.knowsExploits()
		columns = append(columns, unknownIf(c, func(row T) bool {
			return of(row).Level() == summary.LevelUnknown || (isUnrated && of(row).With(trait) == 0)
		}))
	}
	for _, t := range traits {
		add(t.key, t.title, t.trait, t.param, t.value)
	}
	add("findings", "All", summary.AnyFinding)
	return columns
}

// knowsExploits reports whether the database says which vulnerabilities are known to be exploited.
func (r *request) knowsExploits() bool {
	database := r.view.Database().Database
	return database != nil && !database.NoKEV
}

// formatFindings does not show a zero if nothing at all is known to have been found.
func formatFindings(counts *summary.Counts, trait summary.Trait) string {
	if counts.Level() == summary.LevelUnknown {
		return "?"
	}
	return formatNumber(counts.With(trait))
}

// keepsLevel applies the parameters worst and incomplete.
func (r *request) keepsLevel(counts *summary.Counts) bool {
	worst := r.params.Get("worst")
	return (worst == "" || worst == levels[counts.Level()].key) && (counts.Incomplete || !r.isSet("incomplete"))
}

func (r *request) levelChoices() (choices []choice) {
	for _, level := range slices.Backward(levels[:]) {
		choices = append(choices, r.toggle(level.title, "worst", level.key))
	}
	return append(choices, r.toggle("Not fully checked", "incomplete", "true"))
}

func severityBadge(severity catalogapi.Severity) part {
	return badge(string(severity), levels[summary.LevelOf(&catalogapi.Advisory{Severity: severity})].tone)
}

func severityCell(severity catalogapi.Severity, knownExploited bool) cell {
	if knownExploited {
		return cellOf(severityBadge(severity), badge("Known exploited", "exploited"))
	}
	return cellOf(severityBadge(severity))
}

func fixText(fix *catalogapi.Fix) string {
	switch {
	case len(fix.Versions) > 0:
		return joined(fix.Versions)
	case fix.State == catalogapi.FixNotPlanned:
		return "will not be fixed"
	case fix.State == catalogapi.FixNotYet:
		return "no fix yet"
	}
	return "not known"
}

func fixColumn[T any](of func(T) *catalogapi.Fix) column[T] {
	return column[T]{
		Key: "fixed_in", Title: "Fixed in",
		Text: func(row T) string { return fixText(of(row)) },
		Cell: func(row T) cell {
			if len(of(row).Versions) == 0 {
				return cellOf(faint(fixText(of(row))))
			}
			return cellOf(firstFew(partsOf(of(row).Versions, code), 3)...)
		},
	}
}

func formatEPSS(score float64) string {
	if score < 0.001 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", math.Floor(1000*score)/10)
}
