// Package openvex converts OpenVEX documents to VulnerabilityExceptions, and back. What one of the two cannot express
// is left out and reported, and never replaced by something wider.
package openvex

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// Skipped is a part of the input that was not converted.
type Skipped struct {
	// What names a statement or an exception.
	What string
	// Reason says why.
	Reason string
}

// String returns one line, without control characters.
func (s Skipped) String() string { return redact.Text(s.What+": "+s.Reason, 1000) }

// OpenVEX has no expiry, so a statement's notes end with it.
var expiryNote = regexp.MustCompile(`\s*The exception \S+ expires at (\S+)\.$`)

func joinNotes(notes, id string, expiry time.Time) string {
	note := fmt.Sprintf("The exception %s expires at %s.", id, expiry.UTC().Format(time.RFC3339))
	return strings.TrimSpace(notes + " " + note)
}

// splitNotes is the reverse of joinNotes. The expiry is zero if the notes have none.
func splitNotes(text string) (notes string, expiry time.Time) {
	groups := expiryNote.FindStringSubmatch(text)
	if groups == nil {
		return text, time.Time{}
	}
	expiry, err := time.Parse(time.RFC3339, groups[1])
	if err != nil {
		return text, time.Time{}
	}
	return strings.TrimSuffix(text, groups[0]), expiry
}
