package osv

import (
	"cmp"
	"slices"
	"strings"

	cvss30 "github.com/pandatix/go-cvss/30"
	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// source is the Source of a record's advisory.
const source = "osv"

// score is a CVSS vector, or a word such as Ubuntu's "high".
type score struct {
	Score string `json:"score"`
}

func (d *document) advisory() catalogapi.Advisory {
	advisory := catalogapi.Advisory{
		ID:          d.ID,
		Source:      source,
		Aliases:     slices.Compact(slices.Sorted(slices.Values(d.Aliases))),
		Description: strings.TrimSpace(cmp.Or(d.Summary, d.Details)),
	}
	for _, reference := range d.References {
		if reference.Type == "ADVISORY" && strings.HasPrefix(reference.URL, "https://") {
			advisory.URL = reference.URL
			break
		}
	}

	word, _ := d.DatabaseSpecific.Severity.(string)
	advisory.Severity, _ = catalogapi.ParseSeverity(word) // Any other word leaves it empty.
	for _, s := range d.Severity {
		advisory.CVSS = max(advisory.CVSS, baseScore(s.Score))
		if severity, err := catalogapi.ParseSeverity(s.Score); err == nil {
			advisory.Severity = severity
		}
	}
	advisory.Severity = cmp.Or(advisory.Severity, severityOf(advisory.CVSS))
	return advisory
}

// baseScore returns zero unless the text is a vector of CVSS 3 or 4.
func baseScore(vector string) float64 {
	if parsed, err := cvss31.ParseVector(vector); err == nil {
		return parsed.BaseScore()
	}
	if parsed, err := cvss30.ParseVector(vector); err == nil {
		return parsed.BaseScore()
	}
	if parsed, err := cvss40.ParseVector(vector); err == nil {
		return parsed.Score()
	}
	return 0
}

func severityOf(score float64) catalogapi.Severity {
	rating, _ := cvss31.Rating(score) // Versions 3 and 4 have the same scale, and the score is on it.
	if severity, err := catalogapi.ParseSeverity(rating); err == nil {
		return severity
	}
	return catalogapi.SeverityUnknown
}
