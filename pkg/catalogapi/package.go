package catalogapi

// Package is a software package in an SBOM, reduced to the fields that CycloneDX and SPDX have in common.
// The values come from the scanned image and are untrusted, so escape them before you display them.
type Package struct {
	// Name is the package's name, as the SBOM gives it.
	Name string `json:"name"`
	// Version is the package's version, as the SBOM gives it. It may be empty, or a placeholder such as UNKNOWN.
	Version string `json:"version"`
	// PURL is the package URL, such as pkg:npm/lodash@4.17.20.
	PURL string `json:"purl,omitempty"`
	// Group is the package's namespace, such as a Maven group ID, if the SBOM states one explicitly. If Group is
	// empty, the namespace in a Maven package URL may be the scanner's guess.
	Group string `json:"group,omitempty"`
	// Path is the file in the image in which the scanner found the package.
	Path string `json:"path,omitempty"`
	// Licenses is sorted, and all of its entries apply. Each is a licence name, or an SPDX expression with OR or WITH.
	Licenses []string `json:"licenses,omitempty"`
	// Details is set for the packages of one image, and not in the results of a search.
	Details *PackageDetails `json:"details,omitempty"`
}

// PackageDetails holds the rest of what is known about a package in one image.
type PackageDetails struct {
	// Paths lists every file in which the scanner found evidence of the package.
	Paths []string `json:"paths,omitempty"`
	// Layer is the diff ID of the layer that holds the package's main file.
	Layer string `json:"layer,omitempty"`
	// InstalledLayer is the diff ID of the layer that installed this version of a distribution's package, if that is
	// known. Its main file is the package database, which every later installation changes.
	InstalledLayer string `json:"installedLayer,omitempty"`
	// SourceName is the source package that a distribution built this package from.
	SourceName string `json:"sourceName,omitempty"`
	// SourceVersion is that source package's version.
	SourceVersion string `json:"sourceVersion,omitempty"`
	// CPEs lists the package's Common Platform Enumeration names.
	CPEs []string `json:"cpes,omitempty"`
	// LicenseExpression joins all of the package's licences into one expression.
	LicenseExpression string `json:"licenseExpression,omitempty"`
	// DependsOn lists the packages in the same image that this one needs, each by its package URL or else as
	// name@version.
	DependsOn []string `json:"dependsOn,omitempty"`
}

// Distro is the Linux distribution of an image, as its os-release file names it.
type Distro struct {
	// ID is the distribution's short name, such as debian.
	ID string `json:"id"`
	// Version is its VERSION_ID, such as 12.
	Version string `json:"version,omitempty"`
	// Codename is its VERSION_CODENAME, such as bookworm.
	Codename string `json:"codename,omitempty"`
	// IDLike lists the distributions that it derives from.
	IDLike []string `json:"idLike,omitempty"`
}

// Unreadable is a file in an image from which the scanner could not read packages.
type Unreadable struct {
	// Path is the file's path. It is empty in an entry that stands for further files, which were too many to list.
	Path string `json:"path"`
	// Reason is a human-readable description of the error.
	Reason string `json:"reason"`
	// Database is true if the file is a package manager's database, which could list any package.
	Database bool `json:"database,omitempty"`
}
