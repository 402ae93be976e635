package sbom

import (
	"encoding/json"
	"strings"
)

// UnreadableKey names a property of a CycloneDX document's metadata, and starts a line of the comment
// on an SPDX document's subject. The value is an Unreadable, as JSON.
const UnreadableKey = "stocktake:unreadable"

// MaxUnreadable is how many an SBOM lists. Databases come first. If there are more, the last has no path, and counts them.
const MaxUnreadable = 100

// Unreadable is a file that the scanner could not read the packages of.
type Unreadable struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Database is set for a package manager's database, which may list any package.
	Database bool `json:"database,omitempty"`
}

// Encode returns the value for UnreadableKey.
func (u Unreadable) Encode() string {
	data, _ := json.Marshal(u) // strings always encode
	return string(data)
}

func (d *Document) addUnreadable(value string) {
	var file Unreadable
	if json.Unmarshal([]byte(value), &file) == nil && len(d.Unreadable) < MaxUnreadable {
		d.Unreadable = append(d.Unreadable, file)
	}
}

func (d *Document) readComment(comment string) {
	for line := range strings.Lines(comment) {
		if value, ok := strings.CutPrefix(line, UnreadableKey); ok {
			d.addUnreadable(value)
		}
	}
}
