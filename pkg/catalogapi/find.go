package catalogapi

// FindResult is the answer of /api/v1/find.
type FindResult struct {
	Verdict
	Matches []Match `json:"matches"`
	// Images are distinct, each with the workloads that any scan sees using it.
	Images []Image `json:"images"`
	Gaps
}

// Match is a package, and the images that hold it.
type Match struct {
	Package
	Match MatchKind `json:"match"`
	// Uncertain is set for a possible match.
	Uncertain bool `json:"uncertain,omitempty"`
	// Images are indexes of Found.Images.
	Images []int `json:"images"`
}

// MatchKind says how a package matches.
type MatchKind string

// The kinds. MatchNone is no match.
const (
	MatchNone MatchKind = ""
	// MatchPossible is for a package that may be the one, or whose version may be in the range.
	MatchPossible MatchKind = "possible"
	// MatchSource is for one that is built from the source package that was asked for.
	MatchSource MatchKind = "source"
	// MatchUpstream is for one that is in the range without its epoch, revision or build number.
	MatchUpstream MatchKind = "upstream"
	MatchExact    MatchKind = "exact"
)
