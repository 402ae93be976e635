package catalogapi

// DiffResult is the answer of /api/v1/diff.
type DiffResult struct {
	From    Image    `json:"from"`
	To      Image    `json:"to"`
	Changes []Change `json:"changes"`
}

// The kinds of Change.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
)

// Change is a package whose versions differ between two SBOMs.
type Change struct {
	Change string `json:"change"`
	Name   string `json:"name"`
	// Type is that of its package URL, such as deb.
	Type string `json:"type,omitempty"`
	// From and To are the versions that only one side has. An image can hold several.
	From []string `json:"from,omitempty"`
	To   []string `json:"to,omitempty"`
}
