package correct

import (
	"bytes"
	"regexp"
)

var statusField = regexp.MustCompile(`(?mi)^Status:[ \t]*\S+[ \t]+\S+[ \t]+(\S+)[ \t]*$`)

// dpkgStatus lets the third word of each Status decide, which says what is on the disk. Syft goes by
// the first, which is only what was asked for. It also drops a last line that has no line break.
func dpkgStatus(data []byte) []byte {
	data = bytes.ReplaceAll(append(data, '\n'), []byte("\r\n"), []byte("\n"))
	return statusField.ReplaceAllFunc(data, func(field []byte) []byte {
		switch string(statusField.FindSubmatch(field)[1]) {
		case "not-installed", "config-files":
			return []byte("Status: deinstall ok config-files")
		}
		return []byte("Status: install ok installed")
	})
}
