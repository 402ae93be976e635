// Package matchapi is the protocol by which the matcher gets SBOMs from the catalog, and gives findings back.
//
// The matcher is the client, on the port to which Jobs upload. It repeats these steps:
//
//  1. It reports its status, and sends the names of its database's advisories if the catalog lacks them.
//  2. It waits for a batch of SBOMs that have no result for that database.
//  3. It fetches and matches each one, and posts the batch's results.
//
// Images that no longer run are too many to match again whenever the database changes. So when no SBOM is due, the
// catalog has each SBOM of the history split into fragments, once, and hands out the distinct fragments instead. A
// fragment is the smallest part of an SBOM whose findings and gaps do not depend on the rest, most often one package.
//
// Every step can be repeated, so either side can restart at any moment. The protocol is internal, and both sides come
// from the same release.
package matchapi

import (
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The catalog's routes. A failure's body is a sentence in plain text.
const (
	// Prefix starts every route that needs the matcher's token, including those of package dbarchive.
	Prefix = "/v1/matcher/"
	// StatusPath takes a PUT of a vuln.Status, and answers with a StatusResponse.
	StatusPath = Prefix + "status"
	// AdvisoriesPath takes a PUT of AdvisoryNames.
	AdvisoriesPath = Prefix + "advisories"
	// WorkPath takes a POST of a WorkRequest, and answers with Work. It waits up to MaxWait for there to be some.
	WorkPath = Prefix + "work"
	// DocumentsPath is followed by an SBOM's checksum. A GET returns its scan record, or else the SBOM, in zstd.
	DocumentsPath = Prefix + "documents/"
	// ResultsPath takes a POST of a Batch.
	ResultsPath = Prefix + "results"
	// SplitsPath takes a POST of Splits.
	SplitsPath = Prefix + "splits"
	// FragmentResultsPath takes a POST of a Batch that is keyed by Fragment.ID. A Work's Fragments may be answered
	// in several posts, in order. The catalog stores the consecutive run that is due next, and ignores any others.
	FragmentResultsPath = Prefix + "fragment-results"
)

const (
	// MaxWait is how long the catalog holds a request for work.
	MaxWait = 20 * time.Second
	// MaxBodySize is the size of the largest JSON request, in bytes.
	MaxBodySize = 64 << 20
)

// StatusResponse answers a status report.
type StatusResponse struct {
	// NeedsAdvisoryNames is true if the catalog lacks the names for the reported database.
	NeedsAdvisoryNames bool `json:"needsAdvisoryNames"`
}

// AdvisoryNames lists each name for which a database says which packages are affected.
type AdvisoryNames struct {
	DatabaseID string   `json:"databaseID"`
	Names      []string `json:"names"`
}

// WorkRequest asks for the next batch. It ends the matcher's work on the previous one.
type WorkRequest struct {
	// Process is different each time that the matcher starts. That tells the catalog which batch it did not survive.
	Process    string `json:"process"`
	DatabaseID string `json:"databaseID"`
	// FragmentFormat changes whenever the same SBOM could be split differently. Every SBOM is then split again.
	FragmentFormat string `json:"fragmentFormat"`
}

// Work has at most one of its fields. It is empty if there was nothing to do within MaxWait.
type Work struct {
	// Checksums names the SBOMs to match.
	Checksums []string `json:"checksums"`
	// Split names the SBOMs to split into fragments.
	Split []string `json:"split,omitempty"`
	// Fragments are to be matched. They are in the request's FragmentFormat.
	Fragments []Fragment `json:"fragments,omitempty"`
}

// Fragment is a part of one or more SBOMs.
type Fragment struct {
	ID string `json:"id"`
	// Data belongs to the matcher.
	Data []byte `json:"data"`
}

// Splits holds the fragments of some SBOMs.
type Splits struct {
	FragmentFormat string `json:"fragmentFormat"`
	// SBOMs is keyed by checksum.
	SBOMs map[string]Split `json:"sboms"`
}

// Split is one SBOM's fragments, or a sentence that says why it cannot be split.
type Split struct {
	Fragments [][]byte `json:"fragments,omitempty"`
	Problem   string   `json:"problem,omitempty"`
}

// Encode writes a body. Text from an image or an advisory need not be valid UTF-8.
func Encode(w io.Writer, body any) error {
	return json.MarshalWrite(w, body, jsontext.AllowInvalidUTF8(true))
}

// Decode reads a body.
func Decode(r io.Reader, body any) error { return json.UnmarshalRead(r, body) }
