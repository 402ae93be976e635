// Package vuln holds what the matcher reports to the catalog. It does not import Grype, whose SQLite driver cannot
// share a binary with the catalog's.
package vuln

import "github.com/stocktake-k8s/stocktake/pkg/catalogapi"

// Result is the outcome of matching one SBOM against one database.
type Result struct {
	// Findings has no two entries with the same advisory, source and package.
	Findings []Finding `json:"findings"`
	// Gaps has no Images. An SBOM that could not be matched at all has one, of the kind GapMatcherError.
	Gaps []catalogapi.MatchGap `json:"gaps,omitempty"`
	// Layers lists the diff IDs of the image's layers, base first, if they are known.
	Layers []string `json:"layers,omitempty"`
}

// Finding is a package that an advisory affects.
type Finding struct {
	// Advisory is shared by the findings that have it, and must not be changed.
	Advisory *catalogapi.Advisory `json:"advisory"`
	// Package has its Name, Version, PURL and Path.
	Package catalogapi.Package `json:"package"`
	Fix     catalogapi.Fix     `json:"fix"`
	// Layer is the diff ID of the layer from which the package came, if that is known.
	Layer string `json:"layer,omitempty"`
}

// Status is the matcher's report on its database. It is sent regularly, so it is also the matcher's heartbeat.
type Status struct {
	// Database is nil if the matcher has none.
	Database *catalogapi.VulnerabilityDatabase `json:"database,omitempty"`
	// Problem says why there is no database, or why its latest update failed. It holds no credential.
	Problem string `json:"problem,omitempty"`
}
