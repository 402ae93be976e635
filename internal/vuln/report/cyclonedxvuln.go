package report

import (
	"slices"
	"strconv"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// entryKey identifies an entry of vulnerabilities. An analysis applies to all that its entry affects, so each
// exception of an advisory needs an entry of its own.
type entryKey struct{ advisory, exception int }

type entry struct {
	affects []cdx.Affects
	advice  []string
}

func (b *bomBuilder) addFinding(finding *catalogapi.Finding, occurrences []*occurrence) {
	status := cdx.VulnerabilityStatusAffected
	if finding.Uncertain {
		status = cdx.VulnerabilityStatusUnknown
	}
	sentence := advice(finding)

	for _, in := range occurrences {
		key := entryKey{advisory: finding.Advisory, exception: b.exceptionOf(in)}
		e := b.entries[key]
		if e == nil {
			e = &entry{}
			b.entries[key], b.order = e, append(b.order, key)
		}

		affects := cdx.Affects{Ref: b.packageRef(in.image, &finding.Package)}
		if finding.Package.Version != "" && key.exception == notExcepted {
			affects.Range = &[]cdx.AffectedVersions{{Version: finding.Package.Version, Status: status}}
		}
		e.affects = append(e.affects, affects)
		if !slices.Contains(e.advice, sentence) {
			e.advice = append(e.advice, sentence)
		}
	}
}

// byConcern lists the statuses, with the least reassuring first.
var byConcern = []stocktake.VEXStatus{
	stocktake.VEXAffected, stocktake.VEXUnderInvestigation, stocktake.VEXNotAffected, stocktake.VEXFixed,
}

// exceptionOf returns the exception that speaks for a whole image, which has no namespaces in CycloneDX. That is none
// if any workload has none, and otherwise the least reassuring.
func (b *bomBuilder) exceptionOf(in *occurrence) int {
	groups := in.groups()
	if groups[0].exception == notExcepted {
		return notExcepted
	}
	rank := func(e workloadGroup) int { return slices.Index(byConcern, b.result.Exceptions[e.exception].Status) }
	return slices.MinFunc(groups, func(x, y workloadGroup) int { return rank(x) - rank(y) }).exception
}

func (b *bomBuilder) vulnerability(key entryKey) cdx.Vulnerability {
	advisory, e := &b.result.Advisories[key.advisory], b.entries[key]
	rating := cdx.VulnerabilityRating{Severity: severityOf(advisory.Severity)}
	if advisory.CVSS > 0 {
		rating.Score = &advisory.CVSS
	}
	references := []cdx.VulnerabilityReference{}
	for _, alias := range advisory.Aliases {
		scheme, _, _ := strings.Cut(alias, "-")
		references = append(references, cdx.VulnerabilityReference{ID: alias, Source: &cdx.Source{Name: scheme}})
	}

	// CycloneDX forbids listing a component twice.
	slices.SortFunc(e.affects, func(x, y cdx.Affects) int { return strings.Compare(x.Ref, y.Ref) })
	affects := slices.CompactFunc(e.affects, func(x, y cdx.Affects) bool { return x.Ref == y.Ref })

	properties := []cdx.Property{property("knownExploited", strconv.FormatBool(advisory.KnownExploited))}
	if advisory.EPSS > 0 {
		properties = append(properties, property("epss", strconv.FormatFloat(advisory.EPSS, 'f', -1, 64)))
	}

	vulnerability := cdx.Vulnerability{
		ID:             advisory.ID,
		Source:         &cdx.Source{Name: advisory.Source, URL: webURL(advisory.URL)},
		References:     &references,
		Ratings:        &[]cdx.VulnerabilityRating{rating},
		Description:    advisory.Description,
		Recommendation: strings.Join(e.advice, " "),
		Affects:        &affects,
		Properties:     &properties,
	}
	if key.exception != notExcepted {
		vulnerability.Analysis = analysisOf(&b.result.Exceptions[key.exception])
	}
	return vulnerability
}

var analysisStates = map[stocktake.VEXStatus]cdx.ImpactAnalysisState{
	stocktake.VEXNotAffected:        cdx.IASNotAffected,
	stocktake.VEXFixed:              cdx.IASResolved,
	stocktake.VEXAffected:           cdx.IASExploitable,
	stocktake.VEXUnderInvestigation: cdx.IASInTriage,
}

// analysisJustifications lacks vulnerable_code_cannot_be_controlled_by_adversary, which has no equivalent.
var analysisJustifications = map[string]cdx.ImpactAnalysisJustification{
	"component_not_present":               cdx.IAJCodeNotPresent,
	"vulnerable_code_not_present":         cdx.IAJCodeNotPresent,
	"vulnerable_code_not_in_execute_path": cdx.IAJCodeNotReachable,
	"inline_mitigations_already_exist":    cdx.IAJProtectedByMitigatingControl,
}

func analysisOf(exception *catalogapi.Exception) *cdx.VulnerabilityAnalysis {
	return &cdx.VulnerabilityAnalysis{
		State:         analysisStates[exception.Status],
		Justification: analysisJustifications[exception.Justification],
		Detail:        explain(exception),
	}
}
