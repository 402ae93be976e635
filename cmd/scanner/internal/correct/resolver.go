// Package correct lists the packages that Syft misses, and leaves out those that it imagines. Each
// difference from Syft is in docs/reference/scanner.md, and has a test.
package correct

import (
	"bytes"
	"io"
	"path"
	"strings"

	"github.com/anchore/syft/syft/file"
)

// Resolver shows Syft's parsers a file in the form that they read as its real consumer does.
type Resolver struct{ file.Resolver }

// FileContentsByLocation implements file.Resolver.
func (r Resolver) FileContentsByLocation(location file.Location) (io.ReadCloser, error) {
	content, err := r.Resolver.FileContentsByLocation(location)
	rewrite := rewriterOf(location.AccessPath)
	if rewrite == nil {
		rewrite = rewriterOf(location.RealPath)
	}
	if err != nil || rewrite == nil {
		return content, err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	return io.NopCloser(bytes.NewReader(rewrite(data))), err
}

func rewriterOf(name string) func([]byte) []byte {
	switch {
	case path.Base(name) == "package.json":
		return packageJSON
	case strings.HasSuffix(name, "lib/dpkg/status"), strings.HasSuffix(name, "lib/opkg/status"),
		strings.HasSuffix(path.Dir(name), "lib/dpkg/status.d") && path.Ext(name) != ".md5sums":
		return dpkgStatus
	case path.Base(name) == "METADATA", path.Base(name) == "PKG-INFO":
		return withoutBOM
	}
	return nil
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }
