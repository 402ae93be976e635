package syftfix

import (
	"bytes"
	"path"
	"regexp"
	"strings"
)

// statusField captures the third word of a Status field. Example: "installed" in "Status: deinstall ok installed".
var statusField = regexp.MustCompile(`(?mi)^Status:[ \t]*\S+[ \t]+\S+[ \t]+(\S+)[ \t]*$`)

func isDpkgStatus(filePath string) bool {
	if strings.HasSuffix(filePath, "lib/dpkg/status") || strings.HasSuffix(filePath, "lib/opkg/status") {
		return true
	}
	// Distroless images have one status file for each package.
	return strings.HasSuffix(path.Dir(filePath), "lib/dpkg/status.d") && path.Ext(filePath) != ".md5sums"
}

// fixDpkgStatus makes the first word of each Status field agree with the third. Syft reads the first word, which is
// only the requested action. The third word says what is on disk.
func fixDpkgStatus(data []byte) []byte {
	// Syft drops a last line that has no line break.
	data = append(data, '\n')
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))

	return statusField.ReplaceAllFunc(data, func(field []byte) []byte {
		switch string(statusField.FindSubmatch(field)[1]) {
		case "not-installed", "config-files":
			return []byte("Status: deinstall ok config-files")
		}
		return []byte("Status: install ok installed")
	})
}
