package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v6 "github.com/anchore/grype/grype/db/v6"
	"github.com/anchore/grype/grype/distro"
	"github.com/anchore/grype/grype/vulnerability"
	syftpkg "github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// coverage is what the database has on one release of a distribution.
type coverage struct {
	hasAdvisories bool
	// packageType is that of the packages in its advisories.
	packageType syftpkg.Type
	// endOfLife is nil if it is not known.
	endOfLife *time.Time
}

// addDistroGaps says whether the advisories for a distribution's packages can be relied on, whether any matched or not.
func (e *Engine) addDistroGaps(ctx context.Context, found *gaps, traits imageTraits, release *distro.Distro) error {
	const notCovered = catalogapi.GapDistroNotCovered
	types := traits.DistroTypes
	switch {
	case len(types) == 0:
		return nil
	case release == nil && traits.UnknownDistro == "":
		found.add(notCovered, "The image has %s packages, and does not say which distribution they are from.", types[0])
		return nil
	case release == nil:
		found.add(notCovered, "The database has no advisories for the distribution %.60q.", traits.UnknownDistro)
		return nil
	}

	covered, err := e.database.coverageOf(ctx, release)
	if err != nil {
		return fmt.Errorf("looking up its distribution: %w", err)
	}
	name := releaseName(release)
	if !covered.hasAdvisories {
		found.add(notCovered, "The database has no advisories for %s.", name)
	}
	for _, packageType := range types {
		if isDistroType(covered.packageType) && packageType != covered.packageType {
			found.add(notCovered, "The advisories for %s do not cover %s packages.", name, packageType)
		}
	}
	if covered.endOfLife != nil && covered.endOfLife.Before(e.now()) {
		found.add(catalogapi.GapEndOfLife, "%s is past its end of life.", name)
	}
	return nil
}

// releaseName is such as "debian 12". The version is untrusted, so one that is not plain is quoted.
func releaseName(release *distro.Distro) string {
	version := cut(release.VersionString(), 40)
	if quoted := fmt.Sprintf("%q", version); quoted != `"`+version+`"` {
		version = quoted
	}
	return strings.TrimSpace(release.Name() + " " + version)
}

func (d *database) coverageOf(ctx context.Context, release *distro.Distro) (coverage, error) {
	systems, err := d.reader.GetOperatingSystems(v6.OSSpecifier{
		Name:             release.Name(),
		MajorVersion:     release.MajorVersion(),
		MinorVersion:     release.MinorVersion(),
		RemainingVersion: release.RemainingVersion(),
		LabelVersion:     release.LabelVersion(),
	})
	if err != nil {
		return coverage{}, err
	}
	systems = slices.DeleteFunc(systems, func(system v6.OperatingSystem) bool { return isSibling(system, release) })
	covered := coverage{hasAdvisories: len(systems) > 0, endOfLife: release.SupportEnd}

	// The database's own date for a release takes precedence. A rebuild otherwise ends with the advisories that it uses.
	if len(systems) == 1 && systems[0].EOLDate != nil {
		covered.endOfLife = systems[0].EOLDate
	}
	ownDate, _, err := d.provider.(vulnerability.EOLChecker).GetOperatingSystemEOL(release)
	if ownDate != nil {
		covered.endOfLife = ownDate
	}
	if len(systems) == 0 {
		return covered, err
	}

	types, typeErr := d.texts(ctx, `SELECT ecosystem FROM packages WHERE id =
		(SELECT package_id FROM affected_package_handles WHERE operating_system_id = ? LIMIT 1)`, int64(systems[0].ID))
	if len(types) > 0 {
		covered.packageType = syftpkg.Type(types[0])
	}
	return covered, errors.Join(err, typeErr)
}

// isSibling reports whether a system is another minor release. Grype falls back on those, so it would judge a new
// Alpine by the advisories of older ones.
func isSibling(system v6.OperatingSystem, release *distro.Distro) bool {
	number := func(text string) string { return strings.TrimLeft(text, "0") }
	return system.MinorVersion != "" && release.MinorVersion() != "" &&
		number(system.MajorVersion) == number(release.MajorVersion()) &&
		number(system.MinorVersion) != number(release.MinorVersion())
}
