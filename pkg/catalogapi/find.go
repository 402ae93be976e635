package catalogapi

// FindResult is the response of /api/v1/find. Its Rows method flattens it to one entry per package and container.
type FindResult struct {
	// Verdict is the overall answer.
	Verdict
	// Matches lists the packages that match the query, sorted by name.
	Matches []Match `json:"matches"`
	// Images lists each image that contains a match once, with its workloads from all scans. SBOM is not set.
	Images []Image `json:"images"`
	// Gaps describes what could not be searched.
	Gaps
}

// Match is a package that matches a query, with the images that contain it.
type Match struct {
	// Package is the package as the SBOMs describe it.
	Package
	// Match says how the package matches.
	Match MatchKind `json:"match"`
	// Uncertain is true if Match is MatchPossible.
	Uncertain bool `json:"uncertain,omitempty"`
	// Images holds indexes into FindResult.Images.
	Images []int `json:"images"`
}

// MatchKind says how a package matches a query.
type MatchKind string

const (
	// MatchNone means that the package does not match. It never appears in a response.
	MatchNone MatchKind = ""
	// MatchPossible means that the SBOM does not say enough to rule the package out, for example because its
	// version is unknown.
	MatchPossible MatchKind = "possible"
	// MatchSource means that the package is built from the requested source package, as libssl3 is from openssl.
	MatchSource MatchKind = "source"
	// MatchUpstream means that the version is in the requested range once its epoch, revision or build number has
	// been removed.
	MatchUpstream MatchKind = "upstream"
	// MatchExact means that the name and the version match as they are written.
	MatchExact MatchKind = "exact"
)
