package fixes

import (
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/internal/sbom/versions"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/exposure"
)

// upgradePackage takes the findings of one package, with the highest risk first.
func upgradePackage(findings []*exposure.Finding) catalogapi.PackageUpgrade {
	upgrade := catalogapi.PackageUpgrade{Package: *findings[0].Package}
	listed := map[string]bool{}
	fixes := make([][]string, len(findings))
	for i, f := range findings {
		fixes[i] = f.Fix.Versions
		if !listed[f.Advisory.ID] {
			listed[f.Advisory.ID] = true
			upgrade.Advisories = append(upgrade.Advisories, f.Advisory.ID)
		}
		if f.Package.Path != upgrade.Package.Path {
			upgrade.Package.Path = ""
		}
		if f.Package.PURL != upgrade.Package.PURL {
			upgrade.Package.PURL = keyOf(f.Package).purl
		}
	}
	// Most packages have one fixed version, and comparing versions is slow.
	if upgrade.To = fixes[0][0]; len(fixes) > 1 || len(fixes[0]) > 1 {
		upgrade.To = lowestFix(match.VersionScheme(upgrade.Package), upgrade.Package.Version, fixes)
	}
	return upgrade
}

// lowestFix returns the lowest version that has every fix. Each element of fixes lists one advisory's fixed versions.
// There are several if the fix was backported, and the releases between their series are still affected.
func lowestFix(scheme versions.Scheme, installed string, fixes [][]string) string {
	slices.SortFunc(fixes, slices.Compare)
	fixes = slices.CompactFunc(fixes, slices.Equal)
	for i := range fixes {
		fixes[i] = slices.SortedFunc(slices.Values(fixes[i]), scheme.Order)
	}

	target := ""
	for _, fixed := range fixes {
		next := firstAbove(scheme, fixed, installed)
		if target == "" || scheme.Order(next, target) > 0 {
			target = next
		}
	}
	// Raising the target for one advisory can move it to a series that another affects. Each round raises it.
	for range len(slices.Concat(fixes...)) {
		i := slices.IndexFunc(fixes, func(fixed []string) bool { return !hasFix(scheme, fixed, target) })
		if i < 0 {
			break
		}
		target = firstAbove(scheme, fixes[i], target)
	}
	return target
}

// firstAbove returns the first of the sorted versions that is higher than floor, or else the last.
func firstAbove(scheme versions.Scheme, sorted []string, floor string) string {
	for _, version := range sorted[:len(sorted)-1] {
		if scheme.Order(version, floor) > 0 {
			return version
		}
	}
	return sorted[len(sorted)-1]
}

// hasFix reports whether a version is at or above the last of the sorted fixed versions, or one in its own series.
func hasFix(scheme versions.Scheme, sorted []string, version string) bool {
	for i, fixed := range slices.Backward(sorted) {
		if (i == len(sorted)-1 || seriesOf(fixed) == seriesOf(version)) && scheme.Order(version, fixed) >= 0 {
			return true
		}
	}
	return false
}

// seriesOf returns the first two parts of a version, such as 2.12 of 2.12.4.
func seriesOf(version string) string {
	parts := strings.SplitN(version, ".", 3)
	return strings.Join(parts[:min(len(parts), 2)], ".")
}
