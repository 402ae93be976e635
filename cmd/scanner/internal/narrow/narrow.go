// Package narrow speeds up the cataloger that knows programs by their version strings. Its regular
// expressions take seconds over a large binary, so they are shown only the parts near such a string.
package narrow

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/rootfs"
)

// programs are large, and each of their patterns matches a number like 1.2.3 and nothing further
// than their reach from it. A test holds that against Syft's source.
var programs = []string{
	"arangosh", "auditbeat", "bun", "cabal", "chrome", "consul", "dart", "deno", "elastic-agent", "envoy", "filebeat", "fluent-bit",
	"heartbeat", "helm", "metricbeat", "mongod", "nginx-ingress-controller", "node", "packetbeat", "stack", "traefik",
}

// farReaching have patterns that skip up to 1,000 characters, of up to four bytes each. The others' skip under 300.
var farReaching = []string{"envoy", "helm", "nginx-ingress-controller"}

const (
	nearReach, farReach = 1280, 4352
	chunk               = 1 << 20
	// longestNumber is how far chunks overlap.
	longestNumber = 64
	// maxExcerpt bounds memory. A file with more is shown whole.
	maxExcerpt = 32 << 20
)

// Cataloger wraps Syft's binary classifier.
type Cataloger struct{ pkg.Cataloger }

// Catalog implements pkg.Cataloger.
func (c Cataloger) Catalog(ctx context.Context, files file.Resolver) ([]pkg.Package, []artifact.Relationship, error) {
	return c.Cataloger.Catalog(ctx, &resolver{Resolver: files})
}

// resolver remembers its last excerpt, since the patterns for one file are tried in turn.
type resolver struct {
	file.Resolver
	last    string
	excerpt []byte
}

func (r *resolver) FileContentsByLocation(location file.Location) (io.ReadCloser, error) {
	whole, err := r.Resolver.FileContentsByLocation(location)
	content, ours := whole.(rootfs.File)
	if err != nil || !ours || content.Size() < chunk || !slices.Contains(programs, path.Base(location.AccessPath)) {
		return whole, err
	}
	if r.last != location.RealPath {
		reach := nearReach
		if slices.Contains(farReaching, path.Base(location.AccessPath)) {
			reach = farReach
		}
		if r.excerpt, err = excerpt(content.SectionReader, reach); err != nil {
			return nil, err
		}
		r.last = location.RealPath
	}
	if len(r.excerpt) > maxExcerpt {
		return whole, nil
	}
	return rootfs.File{SectionReader: io.NewSectionReader(bytes.NewReader(r.excerpt), 0, int64(len(r.excerpt)))}, nil
}

// excerpt joins the stretches within reach of a number like 1.2.3.
func excerpt(content *io.SectionReader, reach int) (joined []byte, err error) {
	buffer := make([]byte, reach+chunk+longestNumber+reach)
	var copied int64 // the offset up to which the file has been taken or passed over
	for offset := int64(0); offset < content.Size() && len(joined) <= maxExcerpt; offset += chunk {
		base := max(offset-int64(reach), 0)
		n, err := content.ReadAt(buffer, base)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		data := buffer[:n]
		for i, end := int(offset-base), min(int(offset-base)+chunk, n); ; i++ {
			dot := bytes.IndexByte(data[i:end], '.')
			if dot < 0 {
				break
			}
			if i += dot; isVersion(data, i) {
				to := min(i+reach, n)
				joined = append(joined, data[max(i-reach, int(copied-base), 0):to]...)
				copied = base + int64(to)
			}
		}
	}
	return joined, nil
}

// isVersion reports whether the dot at i is the first of digit, dot, digits, dot, digit.
func isVersion(data []byte, i int) bool {
	digit := func(at int) bool { return at >= 0 && at < len(data) && data[at]-'0' < 10 }
	if !digit(i-1) || !digit(i+1) {
		return false
	}
	for i++; digit(i); {
		i++
	}
	return digit(i+1) && data[i] == '.'
}
