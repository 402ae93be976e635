package ui

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

type advisoryData struct {
	// Record is nil if the advisory has affected no image that the caller sees.
	Record *advisoryRecord
	// NoTimeline says why Timeline is nil.
	NoTimeline string
	Timeline   *chart
	Exception  *exceptionOffer
	// Affected, Owners and Windows are among the page's tables.
	Affected, Owners, Windows *table
}

type advisoryRecord struct {
	Paragraphs []string
	Scores     []fact
}

// fact is a term with its value.
type fact struct {
	Name  string
	Value []part
}

func advisoryPage(r *request) (*page, error) {
	name, err := match.ParseAdvisory(r.http.PathValue("name"))
	if err != nil {
		return nil, badRequest("%v", err)
	}
	r.scope.Advisory, r.scope.Target, r.scope.Excepted = name, r.params.Get("target"), true
	r.scope.Platform = r.params.Get("platform")
	answer, err := r.view.Affected(r.ctx, r.scope)
	if err != nil {
		return nil, err
	}

	rows := affectedRows(r, &answer.FindingsResult)
	data := &advisoryData{Affected: affectedTable(r, rows, answer.Answer), Owners: ownersTable(r, rows)}
	p := &page{Template: "advisory.html", Section: "/findings", Kind: "Advisory", Title: name, Search: name, Data: data}
	words := headlines{yes: "Affected", no: "Not affected", isAlarm: true, excepted: answer.Excepted}
	p.Verdict, p.Tables = newVerdict(r, answer.Verdict, words), []*table{data.Affected, data.Owners}

	advisories := answer.Advisories
	if past, err := exposureOver(r, answer); err != nil {
		data.NoTimeline = whyNoChart(err)
	} else {
		advisories = slices.Concat(advisories, past.Advisories)
		data.Windows = windowsTable(r, past)
		p.Tables = append(p.Tables, data.Windows)
		if data.Timeline, err = timelineOf(r, past); err != nil {
			return nil, err
		}
	}
	if len(advisories) > 0 {
		p.Title, data.Record = spelledAs(&advisories[0], name), newAdvisoryRecord(r, advisories)
		p.Facts = headlineOf(&advisories[0])
	}
	data.Exception, err = newExceptionOffer(r, p.Title, rows)
	return p, err
}

func headlineOf(advisory *catalogapi.Advisory) []part {
	parts := severityCell(advisory.Severity, advisory.KnownExploited).Parts
	if advisory.CVSS > 0 {
		parts = append(parts, link(fmt.Sprintf("CVSS %.1f", advisory.CVSS), "#about"))
	}
	return append(parts, part{Text: firstSentence(advisory.Description), Class: "clamp"})
}

// spelledAs returns one of an advisory's names as its source spells it.
func spelledAs(advisory *catalogapi.Advisory, name string) string {
	for _, known := range append([]string{advisory.ID}, advisory.Aliases...) {
		if strings.EqualFold(known, name) {
			return known
		}
	}
	return name
}

// newAdvisoryRecord takes the records of all sources, with the most urgent first. It has each score from the first
// that gives one.
func newAdvisoryRecord(r *request, advisories []catalogapi.Advisory) *advisoryRecord {
	merged, names, sources := advisories[0], []string{}, []part{}
	for _, a := range advisories {
		merged.Description, merged.CVSS = cmp.Or(merged.Description, a.Description), cmp.Or(merged.CVSS, a.CVSS)
		names = append(append(names, a.ID), a.Aliases...)
		if source := sourceLink(&a); source.Text != "" && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}

	cvss, epss, exploited := faint("none given"), faint("none given"), text("Not in CISA's catalogue")
	if merged.CVSS > 0 {
		cvss = text(fmt.Sprintf("%.1f of 10", merged.CVSS))
	}
	if merged.EPSS > 0 {
		epss = text(formatEPSS(merged.EPSS) + " likely to be exploited within 30 days")
	}
	if merged.KnownExploited {
		exploited = badge("Yes, in CISA's catalogue", "exploited")
	} else if !r.knowsExploits() {
		exploited = badge("Not known", "unknown")
	}
	return &advisoryRecord{Paragraphs: paragraphsOf(merged.Description), Scores: []fact{
		{"Severity", []part{severityBadge(merged.Severity)}},
		{"CVSS", []part{cvss}},
		{"EPSS", []part{epss}},
		{"Exploited", []part{exploited}},
		{"Names", firstFew(partsOf(sortedSet(names), code), 10)},
		{"Sources", firstFew(sources, 5)},
	}}
}

// sourceLink leads only to a web page, and shows its host, because the address is untrusted.
func sourceLink(advisory *catalogapi.Advisory) part {
	address, err := url.Parse(advisory.URL)
	if err != nil || (address.Scheme != "https" && address.Scheme != "http") {
		return text(advisory.Source)
	}
	return link(address.Hostname(), address.String())
}

func paragraphsOf(description string) (paragraphs []string) {
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(description, "\r", ""), "\n\n") {
		if words := strings.Fields(paragraph); len(words) > 0 {
			paragraphs = append(paragraphs, strings.Join(words, " "))
		}
	}
	return paragraphs
}
