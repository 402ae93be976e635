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
