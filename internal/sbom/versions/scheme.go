package versions

import (
	"regexp"
	"slices"
	"strings"
)

// Scheme describes how one ecosystem writes and orders versions.
type Scheme struct {
	// compareFull orders complete versions by the ecosystem's rules.
	compareFull compareFunc
	// compareUpstream orders versions that have no epoch or revision.
	compareUpstream compareFunc
	// revision matches the suffix that a packager or a build appends. It may be nil.
	revision *regexp.Regexp
	// suffixIsNewRelease is true if a version with a suffix, such as 1.0.0-rc1, is never a variant of 1.0.0.
	suffixIsNewRelease bool
	// isDistribution is true if the ecosystem packages other projects' releases, and may repack them.
	isDistribution bool
	// isJVM is true for a Java runtime.
	isJVM bool
}

var (
	// epochPrefix matches the epoch of a distribution's version. Example: the "1:" of "1:9.2p1-2".
	epochPrefix = regexp.MustCompile(`^[0-9]+:`)
	// dashRevision matches a Debian revision or an RPM release. Example: the "-24.el9" of "3.0.7-24.el9".
	dashRevision = regexp.MustCompile(`-[0-9][^-]*$`)
	// apkRevision matches an Alpine or Gentoo revision. Example: the "-r1" of "8.4.0-r1".
	apkRevision = regexp.MustCompile(`-r[0-9]+$`)
	// brewRevision matches a Homebrew revision. Example: the "_1" of "1.2_1".
	brewRevision = regexp.MustCompile(`_[0-9]+$`)
	// gemPlatform matches the platform of a native gem. Example: the "-x86_64-linux" of "1.13.0-x86_64-linux".
	gemPlatform = regexp.MustCompile(`-(?:x86|x64|aarch64|arm|universal|java).*$`)
	// buildMetadata matches everything from a plus sign on. Example: the "+k3s1" of "1.28.3+k3s1".
	buildMetadata = regexp.MustCompile(`\+.*$`)
	// debianRollback matches the prefix that Debian adds to go back to an older release, and captures any epoch.
	// Example: the "5.6.1+really" of "5.6.1+really5.4.5".
	debianRollback = regexp.MustCompile(`^([0-9]+:)?.*[+~.]really[+~.-]?`)
	// repackSuffix matches the suffix of a modified or backported upstream tarball.
	// Example: the ".dfsg" of "1.2.13.dfsg".
	repackSuffix = regexp.MustCompile(`(?:\+|[~.-]?(?:dfsg|repack)|[~.]ds|~(?:deb|bpo)[0-9]).*$`)
)

var (
	semverScheme = languageScheme(compareSemver, nil)
	// defaultScheme is for standalone programs, and for ecosystems that have no version rules.
	defaultScheme = Scheme{compareFull: compareLoosely, compareUpstream: compareLoosely, revision: buildMetadata}
)

// schemes is keyed by package URL type.
var schemes = map[string]Scheme{
	"alpm":     distributionScheme(comparePacman, dashRevision),
	"apk":      distributionScheme(compareAPK, apkRevision),
	"bitnami":  distributionScheme(compareRPM, dashRevision),
	"brew":     distributionScheme(compareLoosely, brewRevision),
	"deb":      distributionScheme(compareDeb, dashRevision),
	"ebuild":   distributionScheme(compareAPK, apkRevision), // apk uses Gentoo's rules.
	"luarocks": distributionScheme(compareRPM, dashRevision),
	"rpm":      distributionScheme(compareRPM, dashRevision),

	"cargo":     semverScheme,
	"cocoapods": semverScheme,
	"hex":       semverScheme,
	"npm":       semverScheme,
	"nuget":     semverScheme,
	"pub":       semverScheme,
	"swift":     semverScheme,
	"terraform": semverScheme,

	"composer": languageScheme(compareComposer, buildMetadata),
	"cpan":     languageScheme(comparePerl, nil),
	"gem":      languageScheme(compareGem, gemPlatform),
	"golang":   languageScheme(compareGo, nil),
	"opam":     languageScheme(compareDeb, nil),
	"pear":     languageScheme(compareComposer, buildMetadata),
	"pypi":     languageScheme(comparePEP440, buildMetadata),

	// In Maven a suffix can mark a variant of the same release, as in 31.1-jre.
	"maven": {compareFull: compareMaven, compareUpstream: compareMaven, revision: buildMetadata},
}

func distributionScheme(compare compareFunc, revision *regexp.Regexp) Scheme {
	return Scheme{compareFull: compare, compareUpstream: compareLoosely, revision: revision, isDistribution: true}
}

func languageScheme(compare compareFunc, revision *regexp.Regexp) Scheme {
	return Scheme{compareFull: compare, compareUpstream: compare, revision: revision, suffixIsNewRelease: true}
}

// SchemeOf returns the scheme for a package URL type. Set isJVM for a Java runtime, whose upstream version
// follows Java's rules however it is packaged.
func SchemeOf(purlType string, isJVM bool) Scheme {
	scheme, known := schemes[purlType]
	if !known {
		scheme = defaultScheme
	}
	if !isJVM {
		return scheme
	}

	scheme.isJVM = true
	scheme.compareUpstream = compareJVM
	if !scheme.isDistribution {
		scheme.compareFull = compareJVM
		scheme.revision = javaBuildNumber
	}
	return scheme
}

// compareToBound compares only the parts that the bound has. Against the bound 1.2.13, for example, the version
// 1:1.2.13.dfsg-1 loses its epoch, its repack suffix and its revision.
func (s Scheme) compareToBound(version, bound string) (int, error) {
	boundHasEpoch := epochPrefix.MatchString(bound)
	if !boundHasEpoch {
		version = trimEpoch(version)
	}
	if s.revision == nil || s.revision.MatchString(bound) {
		return s.compareFull(version, bound)
	}

	version = s.revision.ReplaceAllString(version, "")
	if s.isDistribution && !repackSuffix.MatchString(bound) {
		version = debianRollback.ReplaceAllString(version, "$1")
		version = repackSuffix.ReplaceAllString(version, "")
	}

	if boundHasEpoch {
		return s.compareFull(version, bound)
	}
	return s.compareUpstream(version, bound)
}

// addsDetail reports whether a version is the bound with more detail, as 4.17.20 is of 4.17, and 31.1-jre of 31.1.
func (s Scheme) addsDetail(version, bound string) bool {
	forms := []string{version, trimEpoch(version)}
	if s.isJVM {
		release, _ := splitJVM(trimEpoch(version))
		forms = append(forms, release)
	}

	return slices.ContainsFunc(forms, func(form string) bool {
		suffix, hasPrefix := strings.CutPrefix(form, bound)
		if !hasPrefix || suffix == "" || startsWithDigit(suffix) {
			return false
		}
		addsNumber := suffix[0] == '.' && startsWithDigit(suffix[1:])
		return addsNumber || !s.suffixIsNewRelease
	})
}

func trimEpoch(version string) string { return epochPrefix.ReplaceAllString(version, "") }
