package versions

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	// legacyJavaVersion captures the feature and update numbers of Java 4 to 8.
	// Examples: "1.8.0_352", "8u352", "8.0.352", and the distributions' "1.8.0.352" and "8.352".
	legacyJavaVersion = regexp.MustCompile(
		`^(?:1\.)?([4-8])(?:\.0)?(?:(?:[._u]|[-_ ]?update[-_ ]?)([0-9]+))?($|[^0-9])`)
	// modernJavaVersion matches the release number of Java 9 and later. Example: the "17.0.9" of "17.0.9+9".
	modernJavaVersion = regexp.MustCompile(`^[0-9]+(?:\.[0-9]+){0,3}`)
	// javaUpdateNotation matches the update separator that only Java versions use. Examples: "8u352", "1.8.0_352".
	javaUpdateNotation = regexp.MustCompile(`[0-9][u_][0-9]`)
	// javaBuildNumber captures a build number. Examples: the "+9" of "17.0.9+9", the "-b08" of "1.8.0_352-b08".
	javaBuildNumber = regexp.MustCompile(`(?:\+|[-.]?b|_p)([0-9]+).*$`)
)

// compareJVM orders Java runtime versions. Build numbers are compared only if both versions have one.
func compareJVM(a, b string) (int, error) {
	leftRelease, leftBuild := splitJVM(a)
	rightRelease, rightBuild := splitJVM(b)

	order, err := compareLoosely(leftRelease, rightRelease)
	if order != 0 || leftBuild == "" || rightBuild == "" {
		return order, err
	}
	return compareRPM(leftBuild, rightBuild)
}

// splitJVM returns a Java version as feature.interim.update, and its build number if it has one.
func splitJVM(version string) (release, build string) {
	release = modernJavaVersion.FindString(version)
	if groups := legacyJavaVersion.FindStringSubmatch(version); groups != nil {
		release = groups[1] + ".0." + cmp.Or(groups[2], "0")
	}

	isEarlyAccess := strings.Contains(version, "-ea") || strings.Contains(version, "~ea")
	if isEarlyAccess {
		release += "~ea"
	}

	if groups := javaBuildNumber.FindStringSubmatch(version); groups != nil {
		build = groups[1]
	}
	return release, build
}
