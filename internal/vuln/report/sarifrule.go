package report

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// rulesOf returns one rule for each advisory ID, and its index. Of several sources, the highest score wins.
func rulesOf(advisories []catalogapi.Advisory) ([]*sarif.ReportingDescriptor, map[string]int) {
	rules := []*sarif.ReportingDescriptor{}
	index, scores := map[string]int{}, map[string]float64{}
	for i := range advisories {
		advisory := &advisories[i]
		score := scoreOf(advisory)
		if at, exists := index[advisory.ID]; !exists {
			index[advisory.ID], scores[advisory.ID] = len(rules), score
			rules = append(rules, ruleOf(advisory))
		} else if score > scores[advisory.ID] {
			rules[at], scores[advisory.ID] = ruleOf(advisory), score
		}
	}
	return rules, index
}

func ruleOf(advisory *catalogapi.Advisory) *sarif.ReportingDescriptor {
	title := strings.Join(append([]string{advisory.ID}, advisory.Aliases...), ", ")
	description := cmp.Or(advisory.Description, title)
	rule := sarif.NewReportingDescriptor().WithID(advisory.ID).
		WithShortDescription(sarif.NewMultiformatMessageString().WithText(plainText.Replace(title))).
		WithFullDescription(sarif.NewMultiformatMessageString().WithText(plainText.Replace(description))).
		WithHelp(sarif.NewMultiformatMessageString().WithText(plainText.Replace(description)))
	if address := webURL(advisory.URL); address != "" {
		rule.HelpURI = &address
	}

	rule.Properties = sarif.NewPropertyBag().AddTag("security").AddTag("vulnerability").
		Add("severity", advisory.Severity).Add("knownExploited", advisory.KnownExploited)
	if advisory.EPSS > 0 {
		rule.Properties.Add("epss", advisory.EPSS)
	}
	if score := scoreOf(advisory); score > 0 {
		rule.Properties.Add("security-severity", strconv.FormatFloat(score, 'f', 1, 64))
	}
	return rule
}

// cvssBands holds the lowest and the highest CVSS score of each severity.
var cvssBands = map[catalogapi.Severity][2]float64{
	catalogapi.SeverityCritical:   {9.1, 10},
	catalogapi.SeverityHigh:       {7, 8.9},
	catalogapi.SeverityMedium:     {4, 6.9},
	catalogapi.SeverityLow:        {0.1, 3.9},
	catalogapi.SeverityNegligible: {0.1, 0.1},
}

// scoreOf returns the number from which GitHub derives a severity. A distribution often rates an advisory otherwise
// than its CVSS score does, so the score is kept within the band of the source's rating.
func scoreOf(advisory *catalogapi.Advisory) float64 {
	band, rated := cvssBands[advisory.Severity]
	if !rated {
		return advisory.CVSS
	}
	return min(max(advisory.CVSS, band[0]), band[1])
}

func levelOf(advisory *catalogapi.Advisory) string {
	switch severity := advisory.Severity; {
	case advisory.KnownExploited || severity == catalogapi.SeverityCritical || severity == catalogapi.SeverityHigh:
		return sarif.LevelError
	case severity == catalogapi.SeverityLow || severity == catalogapi.SeverityNegligible:
		return sarif.LevelNote
	}
	return sarif.LevelWarning
}
