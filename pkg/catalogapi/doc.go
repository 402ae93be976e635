// Package catalogapi defines the requests and responses of the catalog's HTTP API, which
// `kubectl sbom -o json` prints too. Fields keep their names and meanings from release to release,
// and new ones may be added.
package catalogapi

// DefaultPort is where the catalog listens on its pod's loopback interface.
const DefaultPort = 8090

// ErrorResponse is the body of every response whose status is not 200.
type ErrorResponse struct {
	Error string `json:"error"`
}
