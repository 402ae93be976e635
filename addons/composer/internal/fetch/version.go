package fetch

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"
)

// selectVersion returns the available version that equals wanted, or else the highest version in the semver
// range wanted. An empty range allows every stable version. The result is empty if no version matches.
func selectVersion(available []string, wanted string) string {
	if slices.Contains(available, wanted) {
		return wanted
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return ""
	}

	var highest *semver.Version
	for _, text := range available {
		version, err := semver.NewVersion(text)
		if err != nil || !constraint.Check(version) {
			continue
		}
		if highest == nil || version.GreaterThan(highest) {
			highest = version
		}
	}

	if highest == nil {
		return ""
	}
	return highest.Original()
}
