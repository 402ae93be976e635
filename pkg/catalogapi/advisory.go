package catalogapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Severity is an advisory's severity, as its source rates it.
type Severity string

// The severities, from the highest to the lowest.
const (
	SeverityCritical   Severity = "Critical"
	SeverityHigh       Severity = "High"
	SeverityMedium     Severity = "Medium"
	SeverityLow        Severity = "Low"
	SeverityNegligible Severity = "Negligible"
	SeverityUnknown    Severity = "Unknown"
)

// Advisory is one source's record of a vulnerability. Several sources can have a record with the same ID, and rate it
// differently. Its text is untrusted, so escape it before you display it.
type Advisory struct {
	// ID is the name under which the source publishes it, such as GHSA-jfh8-c2jp-5v3q.
	ID string `json:"id"`
	// Source is the feed that it comes from, such as github:language:java or debian:distro:debian:12.
	Source string `json:"source,omitempty"`
	// Aliases lists the other names of the same vulnerability, sorted.
	Aliases []string `json:"aliases,omitempty"`
	// Description says what the vulnerability is.
	Description string `json:"description,omitempty"`
	// URL is the source's page about it.
	URL string `json:"url,omitempty"`
	// Severity is the source's rating.
	Severity Severity `json:"severity"`
	// CVSS is the base score, or zero if there is none.
	CVSS float64 `json:"cvss,omitempty"`
	// EPSS is the estimated probability of exploitation within 30 days, from 0 to 1. It is zero if there is none.
	EPSS float64 `json:"epss,omitempty"`
	// KnownExploited is true if it is in CISA's catalogue of known exploited vulnerabilities.
	KnownExploited bool `json:"knownExploited,omitempty"`
	// Risk combines the severity and the likelihood of exploitation, from 0 to 100.
	Risk float64 `json:"risk"`
}

// FixState says whether a fixed version exists.
type FixState string

// The fix states.
const (
	FixAvailable  FixState = "fixed"
	FixNotYet     FixState = "not-fixed"
	FixNotPlanned FixState = "wont-fix"
	FixUnknown    FixState = "unknown"
)

// Fix says how to get rid of a finding.
type Fix struct {
	// State says whether a fixed version exists.
	State FixState `json:"state"`
	// Versions lists the versions that fix it.
	Versions []string `json:"versions,omitempty"`
}

// Exception summarizes a VulnerabilityException.
type Exception struct {
	// ID is the VulnerabilityException, as namespace/name.
	ID string `json:"id"`
	// VulnerabilityExceptionSpec is its spec.
	stocktake.VulnerabilityExceptionSpec
}

// VulnerabilityDatabase describes the database that the findings come from.
type VulnerabilityDatabase struct {
	// ID changes whenever the database or the matcher's version does.
	ID string `json:"id"`
	// Built is when its publisher built it.
	Built metav1.Time `json:"built"`
	// Source says where it came from. It holds no credential.
	Source string `json:"source"`
	// Sample is true if it holds only a few advisories, for a demonstration.
	Sample bool `json:"sample,omitempty"`
	// NoKEV is true if it does not say which vulnerabilities are known to be exploited.
	NoKEV bool `json:"noKEV,omitempty"`
}
