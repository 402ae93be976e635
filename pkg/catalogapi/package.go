package catalogapi

// Package is what the three formats agree on. Its texts are the SBOM's, and may hold anything.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	PURL    string `json:"purl,omitempty"`
	// Group is set where the SBOM states a namespace. That of a Maven URL may otherwise be a guess.
	Group string `json:"group,omitempty"`
	// Path is the file in the image that the package was found by.
	Path string `json:"path,omitempty"`
	// Licenses all apply, and are sorted. Each is a name, or an expression with OR or WITH.
	Licenses []string `json:"licenses,omitempty"`
}

// Unreadable is a file that the scanner could not read the packages of.
type Unreadable struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Database is set for a package manager's database, which may list any package.
	Database bool `json:"database,omitempty"`
}
