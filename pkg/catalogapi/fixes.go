package catalogapi

// FixesResult is the response of /api/v1/fixes.
type FixesResult struct {
	// Verdict is that of the findings that the question is about, whether they have a fix or not.
	Verdict
	// Upgrades is sorted by the risk that each removes, highest first.
	Upgrades []Upgrade `json:"upgrades"`
	// Images lists each image that one of the upgrades applies to, with the workloads that the question is about.
	Images []Image `json:"images"`
	// Unfixable counts the findings that have no fixed version, once for each image.
	Unfixable int `json:"unfixable"`
	// Excepted is as in FindingsResult.
	Excepted int `json:"excepted"`
	// Matching says how current and complete the findings are.
	Matching Matching `json:"matching"`
	// Gaps describes what could not be searched.
	Gaps
}

// Origin says how a package got into an image.
type Origin string

const (
	// OriginBase is a base layer, so the fix is to rebuild on a newer base image.
	OriginBase Origin = "base"
	// OriginApplication is a layer of the image's own.
	OriginApplication Origin = "application"
	// OriginUnknown means that the SBOM does not say which layer the package came from.
	OriginUnknown Origin = "unknown"
)

// Upgrade is one change that removes findings: a newer base for the images that share one, or a newer version of one
// of an application's packages.
type Upgrade struct {
	// Origin says where the packages came from.
	Origin Origin `json:"origin"`
	// Base describes the base layers, such as "debian 12 (sha256:1f2e3d4c5b6a)", if Origin is OriginBase.
	Base string `json:"base,omitempty"`
	// Packages has the package that removes the most risk first.
	Packages []PackageUpgrade `json:"packages"`
	// Images has an index into FixesResult.Images for each image that needs the upgrade.
	Images []int `json:"images"`
	// Findings counts the findings that it removes, once for each image.
	Findings int `json:"findings"`
	// KnownExploited counts those of them that are known to be exploited.
	KnownExploited int `json:"knownExploited"`
	// Severity is the highest of theirs.
	Severity Severity `json:"severity"`
	// Risk is the sum of their advisories' Risk.
	Risk float64 `json:"risk"`
}

// PackageUpgrade is a package with the version that it needs.
type PackageUpgrade struct {
	// Package is the installed package.
	Package Package `json:"package"`
	// To is the lowest version that fixes all the advisories.
	To string `json:"to"`
	// Advisories lists their IDs, with the highest risk first.
	Advisories []string `json:"advisories"`
}
