package sbom

import (
	"encoding/json"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// UnreadableKey names a property of a CycloneDX document's metadata, and starts a line of the comment
// on an SPDX document's subject. The value is an Unreadable, as JSON.
const UnreadableKey = "stocktake:unreadable"

// MaxUnreadable is how many an SBOM lists. Databases come first. If there are more, the last has no path, and counts them.
const MaxUnreadable = 100

// Unreadable is a file whose packages the scanner could not list.
type Unreadable = catalogapi.Unreadable

// EncodeUnreadable returns the value for UnreadableKey.
func EncodeUnreadable(u Unreadable) string {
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
