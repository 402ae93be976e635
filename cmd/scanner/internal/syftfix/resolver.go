// Package syftfix corrects Syft's results: it adds packages that Syft misses, removes packages that are not
// installed, and repairs invalid output. docs/reference/scanner.md lists each correction, and each has a test.
package syftfix

import (
	"bytes"
	"io"
	"path"

	"github.com/anchore/syft/syft/file"
)

// Resolver rewrites package metadata files, so that Syft's parsers read them as Node, dpkg or Python would.
type Resolver struct{ file.Resolver }

// FileContentsByLocation implements file.Resolver.
func (r Resolver) FileContentsByLocation(location file.Location) (io.ReadCloser, error) {
	content, err := r.Resolver.FileContentsByLocation(location)
	if err != nil {
		return nil, err
	}

	rewrite := rewriterFor(location.AccessPath)
	if rewrite == nil {
		rewrite = rewriterFor(location.RealPath)
	}
	if rewrite == nil {
		return content, nil
	}

	defer content.Close()
	data, err := io.ReadAll(content)
	return io.NopCloser(bytes.NewReader(rewrite(data))), err
}

// rewriterFor returns nil for a file that needs no rewriting.
func rewriterFor(filePath string) func([]byte) []byte {
	name := path.Base(filePath)
	switch {
	case name == "package.json":
		return fixPackageJSON
	case isDpkgStatus(filePath):
		return fixDpkgStatus
	case name == "METADATA", name == "PKG-INFO":
		return trimBOM
	}
	return nil
}

// trimBOM removes a UTF-8 byte order mark.
func trimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }
