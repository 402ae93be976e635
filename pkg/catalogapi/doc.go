// Package catalogapi defines the requests and responses of the Stocktake catalog's HTTP API. `kubectl sbom -o json`
// prints the same types. JSON fields keep their names and meanings across releases, and new fields may be added.
//
// A NamespaceScan selects workloads, and Stocktake creates an ImageScan for each image that they use. Once an image
// has been scanned, its ImageScan points to a stored SBOM. The catalog indexes those SBOMs, and answers these GET
// requests:
//
//	/api/v1/find                       FindResult, for a Query in the URL's parameters
//	/api/v1/overview                   Overview
//	/api/v1/images                     []Image
//	/api/v1/images/{namespace}/{name}  ImageDetail
//	/api/v1/diff?from=A&to=B           DiffResult
//	/api/v1/affected, /api/v1/vulns    FindingsResult, for a FindingsQuery in the URL's parameters
//	/api/v1/fixes                      FixesResult, for a FindingsQuery
//	/api/v1/history                    HistoryResult, for a FindingsQuery with a Target
//	/api/v1/history/images             PastImages, for the same
//	/api/v1/database                   Matching, without its Gaps
//	/api/v1/exceptions                 []Exception
//
// A POST to /api/v1/affected takes an OSV record as JSON, in place of the query's Advisory.
//
// An empty list of matches does not prove that a package is absent. Check the result's Verdict.
package catalogapi

// DefaultPort is the port on which the catalog listens on its pod's loopback interface.
const DefaultPort = 8090

// ErrorResponse is the body of an API response whose status is not 200.
type ErrorResponse struct {
	// Error is a human-readable message.
	Error string `json:"error"`
}
