// Package report converts the catalog's findings to the formats that other tools read: SARIF 2.1.0 and CycloneDX 1.6.
// Neither format has a verdict, so each carries it in properties, and also marks an incomplete answer in its own way.
package report

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const toolName = "Stocktake"

// workloadID returns namespace/Kind/name.
func workloadID(workload catalogapi.Workload) string {
	return workload.Namespace + "/" + workload.String()
}

// ownersOf returns the distinct owners of the workloads, sorted.
func ownersOf(workloads []catalogapi.Workload) []string {
	owners := []string{}
	for _, workload := range workloads {
		if workload.Owner != "" {
			owners = append(owners, workload.Owner)
		}
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

// advice says in a sentence what to do about a finding.
func advice(finding *catalogapi.Finding) string {
	name := strings.TrimSpace(finding.Package.Name + " " + finding.Package.Version)
	switch {
	case len(finding.Fix.Versions) > 0:
		return "Upgrade " + name + " to " + strings.Join(finding.Fix.Versions, " or ") + "."
	case finding.Fix.State == catalogapi.FixNotPlanned:
		return "No fix is planned for " + name + "."
	}
	return "No fixed version of " + name + " is known."
}

// explain returns an exception's name, reason and expiry as text.
func explain(exception *catalogapi.Exception) string {
	text := "The exception " + exception.ID + " says " + string(exception.Status) +
		" until " + exception.ExpiresAt.UTC().Format("2006-01-02")
	if reason := cmp.Or(exception.Statement, exception.Justification); reason != "" {
		return text + ": " + reason
	}
	return text + "."
}

// webURL returns text if it is an HTTP or HTTPS URL, and otherwise "". Viewers turn these fields into links.
func webURL(text string) string {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return ""
	}
	if strings.ContainsAny(address.RawQuery, " \"<>\\^`{|}") {
		return ""
	}
	return address.String()
}
