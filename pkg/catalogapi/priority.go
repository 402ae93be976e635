package catalogapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var severitiesByRank = []Severity{
	SeverityUnknown, SeverityNegligible, SeverityLow, SeverityMedium, SeverityHigh, SeverityCritical,
}

// Rank orders severities. It is 0 for SeverityUnknown, and highest for SeverityCritical.
func (s Severity) Rank() int { return max(slices.Index(severitiesByRank, s), 0) }

// ParseSeverity reads a severity in any letter case. It also accepts "moderate", which is GitHub's word for Medium.
func ParseSeverity(text string) (Severity, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, "moderate") {
		return SeverityMedium, nil
	}
	for _, severity := range severitiesByRank {
		if strings.EqualFold(text, string(severity)) {
			return severity, nil
		}
	}
	return "", fmt.Errorf("%.50q is not a severity: use critical, high, medium, low, negligible or unknown", text)
}

// ParseSeverities reads a list of severities that commas separate. It may be empty.
func ParseSeverities(list string) ([]Severity, error) {
	var severities []Severity
	for _, text := range nonBlank(strings.Split(list, ",")) {
		severity, err := ParseSeverity(text)
		if err != nil {
			return nil, err
		}
		severities = append(severities, severity)
	}
	return severities, nil
}

// CompareAdvisories puts the most urgent advisory first: those that are known to be exploited, then by EPSS, and then
// by severity.
func CompareAdvisories(a, b *Advisory) int {
	if a.KnownExploited != b.KnownExploited {
		if a.KnownExploited {
			return -1
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(b.EPSS, a.EPSS),
		cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
		cmp.Compare(b.CVSS, a.CVSS),
		cmp.Compare(a.ID, b.ID),
		cmp.Compare(a.Source, b.Source),
	)
}

// HasName reports whether name is the advisory's ID or one of its aliases, in any letter case.
func (a *Advisory) HasName(name string) bool {
	return strings.EqualFold(a.ID, name) ||
		slices.ContainsFunc(a.Aliases, func(alias string) bool { return strings.EqualFold(alias, name) })
}

// IsCVE reports whether an advisory's name is a CVE's, in any letter case.
func IsCVE(name string) bool { return len(name) > 4 && strings.EqualFold(name[:4], "CVE-") }

// IsBundle reports whether the advisory covers several CVEs. Its ID is then not another name for any one of them.
func (a *Advisory) IsBundle() bool {
	first := slices.IndexFunc(a.Aliases, IsCVE)
	return !IsCVE(a.ID) && first >= 0 && slices.ContainsFunc(a.Aliases[first+1:], IsCVE)
}

// CommonName returns the name that the records of different sources share: the CVE, if the advisory stands for exactly
// one, and otherwise its ID.
func (a *Advisory) CommonName() string {
	first := slices.IndexFunc(a.Aliases, IsCVE)
	if IsCVE(a.ID) || first < 0 || a.IsBundle() {
		return a.ID
	}
	return a.Aliases[first]
}
