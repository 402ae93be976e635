package sbom

import (
	"encoding/json"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// UnreadableKey marks an unreadable file in an SBOM. In CycloneDX it is the name of a metadata property. In SPDX it
// starts a line in the comment of the package that describes the image. The value is an Unreadable, as JSON.
const UnreadableKey = "stocktake:unreadable"

// MaxUnreadable is the most unreadable files that an SBOM lists. Package databases come first. If there are more
// files, the last entry has no path and gives the number of remaining files.
const MaxUnreadable = 100

// Unreadable is a file whose packages the scanner could not list.
type Unreadable = catalogapi.Unreadable

// EncodeUnreadable returns the value for UnreadableKey.
func EncodeUnreadable(u Unreadable) string {
	data, _ := json.Marshal(u) // Strings and booleans always encode.
	return string(data)
}

func (d *Document) addUnreadable(value string) {
	var file Unreadable
	err := json.Unmarshal([]byte(value), &file)
	if err == nil && len(d.Unreadable) < MaxUnreadable {
		d.Unreadable = append(d.Unreadable, file)
	}
}

func (d *Document) addUnreadableFromComment(comment string) {
	for line := range strings.Lines(comment) {
		if value, ok := strings.CutPrefix(line, UnreadableKey); ok {
			d.addUnreadable(value)
		}
	}
}
