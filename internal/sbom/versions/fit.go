package versions

import (
	"regexp"
	"slices"
	"strings"
)

// Fit is how surely a version is in a range. A higher one is surer.
type Fit int

// The fits.
const (
	Outside Fit = iota
	// Possible is for a version that cannot be compared, or that only adds detail to a bound.
	Possible
	// Upstream is for one that is in the range without its epoch, revision or build number.
	Upstream
	Exact
)

// Match places a version.
func (r Range) Match(scheme Scheme, version string) Fit {
	if r == nil {
		return Exact
	}
	best := Outside
	for _, bounds := range r {
		fit := Exact
		for _, b := range bounds {
			fit = min(fit, b.test(scheme, version))
		}
		best = max(best, fit)
	}
	return best
}

var (
	// placeholder matches what builds write when nobody gave them a version, and branch names.
	placeholder = regexp.MustCompile(`^(?:[^0-9]|$|0(?:\.0)*(?:$|[-+])|[0-9a-f]{12,}$)|no-version-set|x-dev$`)
	// untagged matches a Go pseudo-version that follows no release. It says nothing of where the commit is.
	untagged = regexp.MustCompile(`^[0-9]+\.0\.0-[0-9]{14}-[0-9a-f]{12}`)
	commit   = regexp.MustCompile(`^[0-9a-f]{7,40}$`)
	prefix   = regexp.MustCompile(`^(?:[vV]|go)([0-9])`)
)

func bare(version string) string { return prefix.ReplaceAllString(strings.TrimSpace(version), "$1") }

func (b bound) test(scheme Scheme, version string) Fit {
	version, b.version = bare(version), bare(b.version)
	twoCommits := untagged.MatchString(version) && untagged.MatchString(b.version) && !strings.HasSuffix(version, "+dirty")
	dated := strings.Trim(version, "0123456789") == "" && len(version) > 1
	switch {
	case strings.EqualFold(version, b.version):
		return fitIf(b.accepts(0), Exact)
	case commit.MatchString(b.version) && strings.ContainsAny(b.version, "abcdef"):
		return max(Possible, fitIf(b.accepts(0) && strings.Contains(version, b.version[:min(len(b.version), 12)]), Exact))
	case b.operator == inSeries:
		rest, ok := strings.CutPrefix(epoch.ReplaceAllString(version, ""), b.version)
		return fitIf(ok && !startsWithDigit(rest), Upstream)
	case !twoCommits && !dated && (placeholder.MatchString(version) || untagged.MatchString(version)), !startsWithDigit(b.version):
		return Possible
	}
	order, err := scheme.compareAsWritten(version, b.version)
	if err != nil {
		return Possible
	} else if !b.accepts(order) {
		return fitIf((b.isEqual() || b.operator == "<=") && scheme.refines(version, b.version), Possible)
	} else if whole, err := scheme.whole(version, b.version); err != nil || !b.accepts(whole) {
		return Upstream
	}
	return Exact
}

func fitIf(holds bool, fit Fit) Fit {
	if holds {
		return fit
	}
	return Outside
}

func startsWithDigit(text string) bool { return text != "" && text[0]-'0' < 10 }

// compareAsWritten leaves out of a version whatever kind of part the bound lacks.
func (s Scheme) compareAsWritten(version, bound string) (int, error) {
	if !epoch.MatchString(bound) {
		version = epoch.ReplaceAllString(version, "")
	}
	if s.revision == nil || s.revision.MatchString(bound) {
		return s.whole(version, bound)
	}
	version = s.revision.ReplaceAllString(version, "")
	if s.distribution && !repacked.MatchString(bound) {
		version = repacked.ReplaceAllString(really.ReplaceAllString(version, "$1"), "")
	}
	if epoch.MatchString(bound) {
		return s.whole(version, bound)
	}
	return s.upstream(version, bound)
}

var (
	epoch = regexp.MustCompile(`^[0-9]+:`)
	// really is Debian's way to go back to an older release, and repacked what it adds to a changed tarball.
	really   = regexp.MustCompile(`^([0-9]+:)?.*[+~.]really[+~.-]?`)
	repacked = regexp.MustCompile(`(?:\+|[~.-]?(?:dfsg|repack)|[~.]ds|~(?:deb|bpo)[0-9]).*$`)
)

// refines reports whether a version is the bound with more detail, as 4.17.20 is of 4.17, and 31.1-jre of 31.1.
func (s Scheme) refines(version, bound string) bool {
	return slices.ContainsFunc([]string{version, epoch.ReplaceAllString(version, ""), s.canonical(version)}, func(text string) bool {
		rest, ok := strings.CutPrefix(text, bound)
		if !ok || rest == "" || startsWithDigit(rest) {
			return false
		} else if rest[0] == '.' && startsWithDigit(rest[1:]) {
			return true
		}
		return !s.strict
	})
}
