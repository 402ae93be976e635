package match

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const maxAdvisoryBytes = 128

var (
	// wholeAdvisoryID matches text that is one advisory's ID, and cannot be a package with a version.
	// Examples: "CVE-2021-44228", "RHSA-2024:1234", "GHSA-35jh-r3h4-6jhm", "DSA-5020-1".
	wholeAdvisoryID = regexp.MustCompile(`(?i)^(?:` +
		`(?:(?:[A-Z]+-)?CVE|GO|RUSTSEC|PYSEC|OSV|MAL|ALAS[0-9A-Z]*|ELSA|[AR]L?H?SA|SUSE-SU)-[0-9]{4}[-:][0-9]+(?:-[0-9]+)?` +
		`|(?:GHSA|CGA)(?:-[0-9a-z]{4}){3}` +
		`|(?:DSA|DLA|USN)-[0-9]+(?:-[0-9]+)?` +
		`|SNYK-[A-Z0-9]+-[A-Z0-9]+-[0-9]+` +
		`)$`)
	// advisoryShape matches the ID of an advisory from any source. Example: "BIT-nginx-2024-7347".
	advisoryShape = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*-[A-Za-z0-9:._-]+$`)
	// spacedCVE captures the number of a CVE that has a space for its first hyphen. Example: "CVE 2021-44228".
	spacedCVE = regexp.MustCompile(`(?i)^CVE ([0-9]{4}-[0-9]+)$`)
)

// IsAdvisory reports whether what a user searched for is one advisory and not a package: its ID, or the address of a
// page about it. ParseAdvisory returns the ID.
func IsAdvisory(text string) bool {
	name, err := ParseAdvisory(text)
	return err == nil && wholeAdvisoryID.MatchString(name)
}

// IsValidAdvisoryID reports whether text could be the ID of an advisory from any source, as many packages' names could.
// The VulnerabilityException CRD has the same rule.
func IsValidAdvisoryID(text string) bool {
	return len(text) <= maxAdvisoryBytes && advisoryShape.MatchString(text)
}

// ParseAdvisory returns the ID in pasted text that is known to mean an advisory. The ID may be of any source, and keeps
// its letter case.
func ParseAdvisory(text string) (string, error) {
	name := ""
	if len(text) <= maxQueryBytes {
		name = spacedCVE.ReplaceAllString(strings.TrimRight(cleanPastedText(enDashToHyphen(text)), "."), "CVE-$1")
	}
	if strings.Contains(name, "/") {
		name = advisoryInURL(name)
	}
	if !IsValidAdvisoryID(name) {
		return "", fmt.Errorf("%.100q is not one advisory: give an ID such as CVE-2021-44228 or GHSA-jfh8-c2jp-5v3q", text)
	}
	return name, nil
}

func enDashToHyphen(text string) string { return strings.ReplaceAll(text, "\u2013", "-") }

// advisoryInURL returns the path segment or parameter of a web address that is an advisory's ID. It returns "" unless
// there is exactly one.
func advisoryInURL(text string) string {
	address, err := url.Parse("//" + strings.TrimPrefix(strings.TrimPrefix(text, "https://"), "http://"))
	if err != nil || !strings.Contains(address.Host, ".") || strings.ContainsAny(text, " ,;\n") {
		return ""
	}
	// Without a scheme, github.com/someone/CVE-2021-44228 could be a Go module.
	if !strings.HasPrefix(text, "http") && address.Host == "github.com" && !strings.Contains(text, "/advisories/") {
		return ""
	}

	parts := strings.Split(address.Path, "/")
	for _, values := range address.Query() {
		parts = append(parts, values...)
	}
	found := ""
	for _, part := range parts {
		part = strings.TrimSuffix(strings.TrimSuffix(part, ".json"), ".html")
		if !wholeAdvisoryID.MatchString(part) {
			continue
		}
		if found != "" && !strings.EqualFold(found, part) {
			return ""
		}
		found = part
	}
	return found
}
