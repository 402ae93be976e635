package grypedb

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// githubEcosystems translates OSV's names.
var githubEcosystems = map[string]string{"Maven": "java", "npm": "npm", "PyPI": "python", "RubyGems": "gem"}

var githubSeverities = map[string]string{"CRITICAL": "Critical", "HIGH": "High", "MODERATE": "Medium", "LOW": "Low"}

type osvRecord struct {
	ID, Summary, Details, Withdrawn string
	Aliases                         []string
	Severity                        []struct{ Score string }
	Affected                        []struct {
		Package struct{ Ecosystem, Name string }
		Ranges  []osvRange
	}
	DatabaseSpecific struct{ Severity string } `json:"database_specific"`
}

type osvRange struct {
	Type   string
	Events []struct {
		Introduced, Fixed string
		LastAffected      string `json:"last_affected"`
	}
}

// readAsGitHub converts an OSV record, because Grype's builder skips those of GitHub and PyPA.
func readAsGitHub(_ string, data []byte) ([]Record, error) {
	var record osvRecord
	if err := yaml.Unmarshal(data, &record); err != nil {
		return nil, err
	}

	byEcosystem := map[string][]Affected{}
	for _, affected := range record.Affected {
		ecosystem, known := githubEcosystems[affected.Package.Ecosystem]
		for _, versions := range affected.Ranges {
			if known && versions.Type != "GIT" {
				byEcosystem[ecosystem] = append(byEcosystem[ecosystem], versions.of(affected.Package.Name)...)
			}
		}
	}

	var records []Record
	for _, ecosystem := range slices.Sorted(maps.Keys(byEcosystem)) {
		advisory := record.advisory()
		advisory.Ecosystem, advisory.Affected = ecosystem, byEcosystem[ecosystem]
		records = append(records, advisory)
	}
	return records, nil
}

func (r osvRecord) advisory() GitHub {
	advisory := GitHub{
		ID: r.ID, Summary: cmp.Or(r.Summary, r.Details), Withdrawn: r.Withdrawn != "",
		Severity: cmp.Or(githubSeverities[r.DatabaseSpecific.Severity], "Unknown"),
	}
	for _, alias := range r.Aliases {
		if strings.HasPrefix(alias, "CVE-") {
			advisory.CVEs = append(advisory.CVEs, alias)
		} else if strings.HasPrefix(alias, "GHSA-") && !strings.HasPrefix(advisory.ID, "GHSA-") {
			advisory.ID = alias
		}
	}
	for _, severity := range r.Severity {
		if strings.HasPrefix(severity.Score, "CVSS:3.1/") {
			advisory.Vector = severity.Score
		}
	}
	return advisory
}

// of returns one range for each introduction of the vulnerability.
func (r osvRange) of(name string) (ranges []Affected) {
	for _, event := range r.Events {
		if event.Introduced != "" {
			ranges = append(ranges, Affected{Package: name, Range: ">= " + event.Introduced})
		}
		if len(ranges) == 0 {
			continue
		}
		last := &ranges[len(ranges)-1]
		if event.Fixed != "" {
			last.Range, last.Fixed = last.Range+" < "+event.Fixed, event.Fixed
		} else if event.LastAffected != "" {
			last.Range += " <= " + event.LastAffected
		}
	}
	return ranges
}
