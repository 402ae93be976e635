package match

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	// idSeparator matches what people type for a hyphen, which may be nothing.
	idSeparator = `[ _.:#\p{Pd}]*`
	ghsaGroup   = `([2-9cfghjmpqrvwx]{4})`
	cveNumber   = `(1999|20[0-9]{2})` + idSeparator + `([0-9]{4,})`
	ghsaNumber  = ghsaGroup + idSeparator + ghsaGroup + idSeparator + ghsaGroup
)

var (
	// looseCVE and looseGHSA match an ID with any separators. Examples: "CVE_2021_44228", "GHSAjfh8c2jp5v3q".
	looseCVE  = regexp.MustCompile(`(?i)\b(CVE)` + idSeparator + cveNumber + `\b`)
	looseGHSA = regexp.MustCompile(`(?i)\b(GHSA)` + idSeparator + ghsaNumber + `\b`)
	// bareCVE and bareGHSA match an ID that has no prefix. Examples: "2021-44228", "jfh8-c2jp-5v3q".
	bareCVE  = regexp.MustCompile(`^` + cveNumber + `$`)
	bareGHSA = regexp.MustCompile(`(?i)^` + ghsaNumber + `$`)
	// brokenID matches text that only starts like an ID. Examples: "CVE-44228", "GHSA-jfh8-c2jp".
	brokenID = regexp.MustCompile(`(?i)^(?:CVE` + idSeparator + `[0-9]{2}|GHSA` + idSeparator + ghsaGroup + `)`)
)

// hyphenateIDs gives each CVE and GHSA in a text its hyphens.
func hyphenateIDs(text string) string {
	return looseGHSA.ReplaceAllString(looseCVE.ReplaceAllString(text, "$1-$2-$3"), "$1-$2-$3-$4")
}

// withIDPrefix completes a CVE or GHSA that lacks its prefix, and returns any other text unchanged.
func withIDPrefix(text string) string {
	return bareGHSA.ReplaceAllString(bareCVE.ReplaceAllString(text, "CVE-$1-$2"), "GHSA-$1-$2-$3")
}

// checkMisspeltID returns an error if an item looks like a part of a CVE or GHSA. A package could still have that name.
func checkMisspeltID(item string) error {
	firstWord, _, _ := strings.Cut(item, " ")
	for _, text := range []string{item, firstWord} {
		if id := withIDPrefix(text); id != text {
			return fmt.Errorf("%.100q looks like an advisory: write it as %.100s", text, id)
		}
	}
	if brokenID.MatchString(item) {
		return fmt.Errorf("%.100q looks like an advisory: give its whole ID, such as CVE-2021-44228 or GHSA-jfh8-c2jp-5v3q",
			item)
	}
	return nil
}
