package match

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const maxAdvisoryBytes = 128

// advisoryIDPattern matches the IDs of every source in the OSV schema, and of some others. Many prefixes are also the
// names of packages, as in curl-8.5.0 and bit-buffer, so each is listed with the form of the rest.
const advisoryIDPattern = `(?:` +
	// A year and a number: "CVE-2021-44228", "RHSA-2024:1234", "openSUSE-SU-2024:1234-1", "PHSA-2024-4.0-0581".
	`(?:CVE|AL[BES]A|ALAS[0-9A-Z.]*(?:-[0-9.]+)?|BREW|CLSA|CNN?VD|DHI|DRUPAL(?:-[A-Z]+)?|ELSA|EUVD|GO|GSD|HSEC|JLSEC` +
	`|KUBE|LBSEC|MAL|MGASA|OESA|OSEC|OSV|PHSA|PSF|PYSEC|RH[BES]A|RHLW|R[LX]SA|RSEC|RUSTSEC|(?:OPEN)?SUSE-[SRFO]U|V8` +
	`|VCPKG)[- ][0-9]{4}[-:](?:[0-9]\.[0-9]-)?[0-9]+(?:-[0-9]+)?` +
	// A vendor's record of a CVE: "UBUNTU-CVE-2024-0727", "ROOT-OS-DEBIAN-12-CVE-2024-0727".
	`|(?:[A-Z0-9]+|(?:BREW|DHI|ROOT|VCPKG)-[A-Z0-9._-]+)-CVE-[0-9]{4}-[0-9]+` +
	// A serial number: "DSA-5020-1", "ASB-A-123456789".
	`|(?:ASB-A|PUB-A|AZL|DLA|DSA|DTSA|ELA|LSN|USN)-[0-9]+(?:-[0-9]+)?` +
	// Three groups of characters: "GHSA-35jh-r3h4-6jhm".
	`|(?:GHSA|CGA)(?:-[0-9A-Z]{4}){3}|MINI(?:-[2-9CFGHJMPQRVWX]{4}){3}|ECHO(?:-[0-9A-F]{4}){3}` +
	// Forms that one source has: "BIT-nginx-2024-7347", "FreeBSD-SA-24:04.openssh", "SNYK-JS-LODASH-567746".
	`|BIT-[A-Z0-9._-]+-[0-9]{4}-[0-9]+` +
	`|CLEANSTART-[0-9]{4}-[0-9A-Z]+` +
	`|FREEBSD-(?:[0-9]{4}-[0-9]+|(?:SA|EN)-[0-9]{2}:[0-9]+(?:\.[A-Z0-9_]+)?)` +
	`|SNYK-[A-Z0-9]+-[A-Z0-9-]+-[0-9]+` +
	`|TEMP-[0-9]{7}-[0-9A-F]{6}` +
	`)`

var (
	// wholeAdvisoryID matches text that is one advisory's ID, and cannot be a package with a version.
	wholeAdvisoryID = regexp.MustCompile(`(?i)^` + advisoryIDPattern + `$`)
	// advisoryID captures the ID of an advisory or a weakness, in a phrase or a URL. What goes on like a version, as
	// "dsa-0.6.3" does, is not one.
	advisoryID = regexp.MustCompile(
		`(?i)(?:^|[\s/=(])(` + advisoryIDPattern + `|CWE-[0-9]+)(?:$|[^0-9.]|\.$|\.[^0-9])`)
	// advisoryShape matches the ID of an advisory from any source. Example: "BIT-nginx-2024-7347".
	advisoryShape = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*-[A-Za-z0-9:._-]+$`)
	// anyAdvisoryID is for counting IDs. Unlike advisoryID, it does not consume the character between two of them.
	anyAdvisoryID = regexp.MustCompile(`(?i)\b` + advisoryIDPattern)
)

// IsAdvisory reports whether what a user searched for is one advisory and not a package: its ID, or the address of a
// page about it. ParseAdvisory returns the ID.
func IsAdvisory(text string) bool {
	name := pastedID(text)
	return IsValidAdvisoryID(name) && wholeAdvisoryID.MatchString(name)
}

// IsValidAdvisoryID reports whether text could be the ID of an advisory from any source, as many packages' names could.
// The VulnerabilityException CRD has the same rule.
func IsValidAdvisoryID(text string) bool {
	return len(text) <= maxAdvisoryBytes && advisoryShape.MatchString(text)
}

// ParseAdvisory returns the ID in pasted text that is known to mean an advisory. The ID may be of any source, and keeps
// its letter case.
func ParseAdvisory(text string) (string, error) {
	name := withIDPrefix(pastedID(text))
	if !IsValidAdvisoryID(name) {
		return "", fmt.Errorf("%.100q is not one advisory: give an ID such as CVE-2021-44228 or GHSA-jfh8-c2jp-5v3q", text)
	}
	return name, nil
}

// pastedID returns what would be the ID in pasted text, which may not be a valid one.
func pastedID(text string) string {
	if len(text) > maxQueryBytes {
		return ""
	}
	name := hyphenateIDs(strings.TrimRight(cleanPastedText(enDashToHyphen(text)), "."))
	if strings.Contains(name, "/") {
		return advisoryInURL(name)
	}
	return name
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
