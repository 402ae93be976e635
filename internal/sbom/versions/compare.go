package versions

import (
	"errors"
	"regexp"
	"strings"

	gem "github.com/aquasecurity/go-gem-version"
	pep440 "github.com/aquasecurity/go-pep440-version"
	semantic "github.com/aquasecurity/go-version/pkg/version"
	apk "github.com/knqyf263/go-apk-version"
	deb "github.com/knqyf263/go-deb-version"
	rpm "github.com/knqyf263/go-rpm-version"
	maven "github.com/masahiro331/go-mvn-version"
)

// compareFunc returns a negative number if a is older than b, zero if they are equal, and a positive number if a is
// newer. It returns an error for a version that is not valid in its ecosystem.
type compareFunc func(a, b string) (int, error)

// Most of these use the same libraries as Grype. Importing Grype itself would link Syft into the catalog and the
// kubectl plugin.
var (
	compareDeb    = afterParsing(deb.NewVersion, func(a, b deb.Version) int { return a.Compare(b) })
	compareAPK    = afterParsing(apk.NewVersion, func(a, b apk.Version) int { return a.Compare(b) })
	comparePEP440 = afterParsing(pep440.Parse, pep440.Version.Compare)
	compareMaven  = afterParsing(maven.NewVersion, maven.Version.Compare)
	compareGem    = afterParsing(gem.NewVersion, gem.Version.Compare)
	compareSemver = afterRewriting(strings.ToLower, afterParsing(semantic.Parse, semantic.Version.Compare))

	// compareLoosely orders versions as most projects mean them: 1.1rc1 < 1.1 = 1.1.0 < 1.1.0k < 1.1.1.
	compareLoosely  = afterRewriting(looseToRPM, compareRPM)
	comparePacman   = afterRewriting(pacmanToRPM, compareRPM)
	compareComposer = afterRewriting(composerToLoose, compareLoosely)
	comparePerl     = afterRewriting(perlToLoose, compareLoosely)
	compareGo       = afterRewriting(goToSemver, compareSemver)
)

// afterParsing adapts a library's parser and comparison to a compareFunc.
func afterParsing[V any](parse func(string) (V, error), compare func(V, V) int) compareFunc {
	return func(a, b string) (int, error) {
		left, leftErr := parse(a)
		right, rightErr := parse(b)
		if err := errors.Join(leftErr, rightErr); err != nil {
			return 0, err
		}
		return compare(left, right), nil
	}
}

// afterRewriting returns a compareFunc that rewrites both versions into the notation that compare understands.
func afterRewriting(rewrite func(string) string, compare compareFunc) compareFunc {
	return func(a, b string) (int, error) { return compare(rewrite(a), rewrite(b)) }
}

func compareRPM(a, b string) (int, error) {
	left := rpm.NewVersion(a)
	return left.Compare(rpm.NewVersion(b)), nil
}

var (
	// prereleaseLabel matches a pre-release label and the digit before it. Examples: "1.1-rc1", "1.0b2".
	prereleaseLabel = regexp.MustCompile(
		`([0-9])[-_.~]?(?:(dev|snapshot|alpha|beta|preview|pre|rc)([^a-z]|$)|([ab])([0-9]+)$)`)
	// trailingZeros captures the text before and after the zeros that end a release number.
	// Example: "1.1" and "k" in "1.1.0k".
	trailingZeros = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)*?)(?:\.0+)*($|[^.0-9]|\.[^0-9])`)
	// prereleaseOrder rewrites labels so that RPM sorts dev before alpha before beta. It also replaces dashes,
	// which RPM would treat as the start of a revision.
	prereleaseOrder = strings.NewReplacer(
		"~dev", "~~dev",
		"~snapshot", "~~dev",
		"~alpha", "~a",
		"~beta", "~b",
		"-", ".",
	)
)

// looseToRPM marks pre-releases with a tilde, which RPM sorts before the release, and removes trailing zeros.
func looseToRPM(version string) string {
	version = prereleaseLabel.ReplaceAllString(strings.ToLower(version), "$1~$2$3$4$5")
	version = prereleaseOrder.Replace(version)
	return trailingZeros.ReplaceAllString(version, "$1$2")
}

// letterAfterDigit captures a digit and the letter that follows it. Example: the "0a" of "1.0a".
var letterAfterDigit = regexp.MustCompile(`([0-9])([A-Za-z])`)

// pacmanToRPM handles the one difference between the two: pacman sorts 1.0a before 1.0.
func pacmanToRPM(version string) string { return letterAfterDigit.ReplaceAllString(version, "$1~$2") }

// composerToLoose gives patch releases one notation. Composer sorts 2.4.4-p9 after 2.4.4, unlike semantic versioning.
var composerToLoose = strings.NewReplacer("patch", "p", "pl", "p", "-stable", "").Replace

var (
	// goPrerelease matches a pre-release of the Go toolchain. Example: "1.21rc2".
	goPrerelease = regexp.MustCompile(`^([0-9.]+)(rc|beta)([0-9]+)$`)
	// goExperiments matches the GOEXPERIMENT suffix of a toolchain version. Example: " X:boringcrypto".
	goExperiments = regexp.MustCompile(`[ -]X:.*$`)
)

// goToSemver rewrites toolchain versions. Module versions are already semantic versions.
func goToSemver(version string) string {
	version = goExperiments.ReplaceAllString(version, "")
	return goPrerelease.ReplaceAllString(version, "$1-$2.$3")
}

// perlDecimal matches a version with exactly one dot. Example: "1.02".
var perlDecimal = regexp.MustCompile(`^([0-9]+)\.([0-9]+)$`)

// perlToLoose rewrites a decimal version as Perl reads it, in groups of three digits: 1.1 becomes 1.100.
func perlToLoose(version string) string {
	groups := perlDecimal.FindStringSubmatch(strings.ReplaceAll(version, "_", ""))
	if groups == nil {
		return version
	}

	dotted := groups[1]
	for digits := groups[2] + "00"; len(digits) >= 3; digits = digits[3:] {
		dotted += "." + digits[:3]
	}
	return dotted
}
