package catalogapi

// DiffResult is the response of /api/v1/diff, which compares the packages of two images.
type DiffResult struct {
	// From is the image that the comparison starts from.
	From Image `json:"from"`
	// To is the image that From is compared with.
	To Image `json:"to"`
	// Changes is sorted by package name. It is empty if both images have the same packages.
	Changes []Change `json:"changes"`
}

// The values of Change.Change.
const (
	// Added means that only the second image has versions that the other lacks.
	Added = "added"
	// Removed means that only the first image has versions that the other lacks.
	Removed = "removed"
	// Changed means that each image has a version that the other lacks.
	Changed = "changed"
	// Relicensed means that both images have the same versions, with different licences.
	Relicensed = "relicensed"
)

// Change is a package whose versions or licences differ between two images. An image can contain several versions
// of a package.
type Change struct {
	// Change is Added, Removed, Changed or Relicensed.
	Change string `json:"change"`
	// Name is the name of the package.
	Name string `json:"name"`
	// Type is the type in the package URL, such as "deb" or "npm".
	Type string `json:"type,omitempty"`
	// From lists the versions that only the first image has.
	From []string `json:"from,omitempty"`
	// To lists the versions that only the second image has.
	To []string `json:"to,omitempty"`
	// Version lists the versions of a Relicensed package.
	Version []string `json:"version,omitempty"`
	// Licenses is set if both images have the package, and its licences differ.
	Licenses *LicenseChange `json:"licenses,omitempty"`
}

// LicenseChange holds a package's licences in two images. An empty list means that they are not known.
type LicenseChange struct {
	// From lists them for the first image.
	From []string `json:"from"`
	// To lists them for the second.
	To []string `json:"to"`
}
