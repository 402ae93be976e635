package versions

import (
	"cmp"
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

// order compares two versions. It fails for one that its ecosystem would not accept.
//
// Most come from the libraries that Grype uses. Its own package would link Syft into the catalog and the plugin.
type order func(a, b string) (int, error)

func parsed[V any](parse func(string) (V, error), compare func(V, V) int) order {
	return func(a, b string) (int, error) {
		left, err := parse(a)
		right, rightErr := parse(b)
		if err = errors.Join(err, rightErr); err != nil {
			return 0, err
		}
		return compare(left, right), nil
	}
}

// respelled is an order for versions that another order can take once they are rewritten.
func respelled(compare order, rewrite func(string) string) order {
	return func(a, b string) (int, error) { return compare(rewrite(a), rewrite(b)) }
}

func compareRPM(a, b string) (int, error) {
	left := rpm.NewVersion(a)
	return left.Compare(rpm.NewVersion(b)), nil
}

var (
	compareDeb    = parsed(deb.NewVersion, func(a, b deb.Version) int { return a.Compare(b) })
	compareAPK    = parsed(apk.NewVersion, func(a, b apk.Version) int { return a.Compare(b) })
	comparePEP440 = parsed(pep440.Parse, pep440.Version.Compare)
	compareMaven  = parsed(maven.NewVersion, maven.Version.Compare)
	compareGem    = parsed(gem.NewVersion, gem.Version.Compare)
	compareSemver = respelled(parsed(semantic.Parse, semantic.Version.Compare), strings.ToLower)
)

var (
	numbers    = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)*?)(?:\.0+)*($|[^.0-9]|\.[^0-9])`)
	prerelease = regexp.MustCompile(`([0-9])[-_.~]?(?:(dev|snapshot|alpha|beta|preview|pre|rc)([^a-z]|$)|([ab])([0-9]+)$)`)
	stages     = strings.NewReplacer("~dev", "~~dev", "~snapshot", "~~dev", "~alpha", "~a", "~beta", "~b", "-", ".")
)

// compareLoosely orders versions as most programs mean them: 1.1rc1, 1.1 or 1.1.0, 1.1.0k, 1.1.1.
// rpm's rules do that, once pre-releases are marked and trailing zeros are gone.
var compareLoosely = respelled(compareRPM, func(version string) string {
	version = prerelease.ReplaceAllString(strings.ToLower(version), "$1~$2$3$4$5")
	return numbers.ReplaceAllString(stages.Replace(version), "$1$2")
})

var letterAfterDigit = regexp.MustCompile(`([0-9])([A-Za-z])`)

// comparePacman differs from rpm in that 1.0a comes before 1.0.
var comparePacman = respelled(compareRPM, func(version string) string { return letterAfterDigit.ReplaceAllString(version, "$1~$2") })

// compareComposer puts a patch after its release, where a semantic version would put it before.
var compareComposer = respelled(compareLoosely, strings.NewReplacer("patch", "p", "pl", "p", "-stable", "").Replace)

var (
	toolchain   = regexp.MustCompile(`^([0-9.]+)(rc|beta)([0-9]+)$`)
	experiments = regexp.MustCompile(`[ -]X:.*$`)
)

// compareGo also takes the toolchain's versions, such as 1.21rc2.
var compareGo = respelled(compareSemver, func(version string) string {
	return toolchain.ReplaceAllString(experiments.ReplaceAllString(version, ""), "$1-$2.$3")
})

var decimal = regexp.MustCompile(`^([0-9]+)\.([0-9]+)$`)

// comparePerl reads a version with one dot as a decimal number, whose digits go in threes: 1.1 is 1.100.0.
var comparePerl = respelled(compareLoosely, func(version string) string {
	found := decimal.FindStringSubmatch(strings.ReplaceAll(version, "_", ""))
	if found == nil {
		return version
	}
	version = found[1]
	for digits := found[2] + "00"; len(digits) >= 3; digits = digits[3:] {
		version += "." + digits[:3]
	}
	return version
})

var (
	// javaOld matches 1.8.0_352, 8u352, 8.0.352, and distributions' 1.8.0.352 and 8.352.
	javaOld    = regexp.MustCompile(`^(?:1\.)?([4-8])(?:\.0)?(?:(?:[._u]|[-_ ]?update[-_ ]?)([0-9]+))?($|[^0-9])`)
	javaNew    = regexp.MustCompile(`^[0-9]+(?:\.[0-9]+){0,3}`)
	javaUpdate = regexp.MustCompile(`[0-9][u_][0-9]`)
	javaBuild  = regexp.MustCompile(`(?:\+|[-.]?b|_p)([0-9]+).*$`)
)

// splitJVM returns a Java version as feature.interim.update, and its build number if it has one.
func splitJVM(version string) (release, build string) {
	release = javaNew.FindString(version)
	if found := javaOld.FindStringSubmatch(version); found != nil {
		release = found[1] + ".0." + cmp.Or(found[2], "0")
	}
	if strings.Contains(version, "-ea") || strings.Contains(version, "~ea") {
		release += "~ea"
	}
	if found := javaBuild.FindStringSubmatch(version); found != nil {
		build = found[1]
	}
	return release, build
}

func compareJVM(a, b string) (int, error) {
	left, leftBuild := splitJVM(a)
	right, rightBuild := splitJVM(b)
	if order, err := compareLoosely(left, right); order != 0 || leftBuild == "" {
		return order, err
	}
	return compareRPM(leftBuild, cmp.Or(rightBuild, leftBuild))
}
