package versions

import (
	"regexp"
	"strings"
)

// Fit says how certain it is that a version is in a range. A higher value is more certain.
type Fit int

const (
	// Outside means that the version is not in the range.
	Outside Fit = iota
	// Possible means that the version cannot be compared, or only adds detail to a bound, as 4.17.20 does to 4.17.
	Possible
	// Upstream means that the version is in the range once its epoch, revision or build number is removed.
	Upstream
	// Exact means that the full version is in the range.
	Exact
)

var (
	// placeholderVersion matches branch names, commit hashes and the versions that build tools write by default.
	// Examples: "dev-main", "2.x-dev", "abcdef123456", "0.0.0-development", "1.0.0+no-version-set".
	placeholderVersion = regexp.MustCompile(`^(?:[^0-9]|$|0(?:\.0)*(?:$|[-+])|[0-9a-f]{12,}$)|no-version-set|x-dev$`)
	// untaggedPseudoVersion matches a Go pseudo-version that is not based on a release tag, and so cannot be
	// ordered against releases. Example: "0.0.0-20250101000000-abcdefabcdef".
	untaggedPseudoVersion = regexp.MustCompile(`^[0-9]+\.0\.0-[0-9]{14}-[0-9a-f]{12}`)
	// commitHash matches a full or abbreviated Git commit hash. Example: "5d4384ee4fb2".
	commitHash = regexp.MustCompile(`^[0-9a-f]{7,40}$`)
	// versionPrefix matches the "v" or "go" before a version, and captures the first digit. Example: "go1.22".
	versionPrefix = regexp.MustCompile(`^(?:[vV]|go)([0-9])`)
)

// pseudoVersionHashLength is how many characters of a commit hash a Go pseudo-version contains.
const pseudoVersionHashLength = 12

// Match returns how well a version fits the range, by the rules of the version's scheme.
func (r Range) Match(scheme Scheme, version string) Fit {
	if r == nil {
		return Exact
	}

	best := Outside
	for _, bounds := range r {
		fit := Exact
		for _, b := range bounds {
			fit = min(fit, b.match(scheme, version))
		}
		best = max(best, fit)
	}
	return best
}

func (b bound) match(scheme Scheme, version string) Fit {
	version = trimPrefix(version)
	b.version = trimPrefix(b.version)

	switch {
	case strings.EqualFold(version, b.version):
		return fitIf(b.accepts(equal), Exact)
	case isCommitHash(b.version):
		return b.matchCommit(version)
	case b.operator == inSeries:
		return b.matchSeries(version)
	case !canBeOrdered(version, b.version):
		return Possible
	}
	return b.matchByOrder(scheme, version)
}

// matchCommit never returns Outside, because a commit hash cannot be ordered against a version.
func (b bound) matchCommit(version string) Fit {
	shortHash := b.version[:min(len(b.version), pseudoVersionHashLength)]
	if b.accepts(equal) && strings.Contains(version, shortHash) {
		return Exact
	}
	return Possible
}

func (b bound) matchSeries(version string) Fit {
	rest, hasPrefix := strings.CutPrefix(trimEpoch(version), b.version)
	return fitIf(hasPrefix && !startsWithDigit(rest), Upstream)
}

func (b bound) matchByOrder(scheme Scheme, version string) Fit {
	order, err := scheme.compareToBound(version, b.version)
	if err != nil {
		return Possible
	}
	if !b.accepts(order) {
		// "=4.17" and "<=4.17" may be meant to include 4.17.20.
		endsAtBound := b.isEquality() || b.operator == "<="
		return fitIf(endsAtBound && scheme.addsDetail(version, b.version), Possible)
	}

	fullOrder, err := scheme.compareFull(version, b.version)
	if err != nil || !b.accepts(fullOrder) {
		return Upstream
	}
	return Exact
}

// canBeOrdered reports whether comparing a version with a bound gives a meaningful answer.
func canBeOrdered(version, bound string) bool {
	if !startsWithDigit(bound) {
		return false
	}

	// Two pseudo-versions are ordered by their timestamps, unless the build had uncommitted changes.
	isUntagged := untaggedPseudoVersion.MatchString(version)
	if isUntagged && untaggedPseudoVersion.MatchString(bound) && !strings.HasSuffix(version, "+dirty") {
		return true
	}
	// A timestamp such as 202303111200 would otherwise be mistaken for a commit hash.
	if len(version) > 1 && strings.Trim(version, "0123456789") == "" {
		return true
	}
	return !isUntagged && !placeholderVersion.MatchString(version)
}

// isCommitHash requires a letter, so that a date such as 20230311 is treated as a version.
func isCommitHash(text string) bool {
	return commitHash.MatchString(text) && strings.ContainsAny(text, "abcdef")
}

// fitIf returns fit if the condition is true, and Outside otherwise.
func fitIf(condition bool, fit Fit) Fit {
	if condition {
		return fit
	}
	return Outside
}

// trimPrefix removes surrounding spaces and a leading "v" or "go".
func trimPrefix(version string) string {
	return versionPrefix.ReplaceAllString(strings.TrimSpace(version), "$1")
}

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }
