// Package binaryscan speeds up Syft's binary classifier, which recognizes programs by their version strings.
// The classifier's regular expressions take seconds on a large binary, so this package gives them an excerpt: only
// the bytes near a number such as 1.2.3.
package binaryscan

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

// excerptedPrograms are large programs whose patterns all match within a fixed distance of a number such as 1.2.3.
// A test checks that against Syft's source code.
var excerptedPrograms = []string{
	"arangosh", "auditbeat", "bun", "cabal", "chrome", "consul", "dart", "deno", "elastic-agent", "envoy", "filebeat",
	"fluent-bit", "heartbeat", "helm", "metricbeat", "mongod", "nginx-ingress-controller", "node", "packetbeat",
	"stack", "traefik",
}

// wideMarginPrograms have patterns that skip up to 1,000 characters. Other programs' patterns skip fewer than 300.
var wideMarginPrograms = []string{"envoy", "helm", "nginx-ingress-controller"}

const (
	// defaultMargin and wideMargin are how many bytes an excerpt keeps on each side of a version number.
	// They allow four bytes for each skipped character.
	defaultMargin = 1280
	wideMargin    = 4352

	chunkSize = 1 << 20
	// maxVersionLength is the extra overlap that lets a version number cross the end of a chunk.
	maxVersionLength = 64
	// maxExcerptSize limits memory use. If an excerpt would be larger, the classifier reads the whole file.
	maxExcerptSize = 32 << 20
)

// Cataloger wraps Syft's binary classifier.
type Cataloger struct{ pkg.Cataloger }

// Catalog implements pkg.Cataloger.
func (c Cataloger) Catalog(ctx context.Context, files file.Resolver) ([]pkg.Package, []artifact.Relationship, error) {
	return c.Cataloger.Catalog(ctx, &excerptResolver{Resolver: files})
}

// excerptResolver caches its last excerpt, because the classifier opens a file once for each of its patterns.
type excerptResolver struct {
	file.Resolver
	lastPath    string
	lastExcerpt []byte
}

func (r *excerptResolver) FileContentsByLocation(location file.Location) (io.ReadCloser, error) {
	whole, err := r.Resolver.FileContentsByLocation(location)
	if err != nil {
		return nil, err
	}

	program := path.Base(location.AccessPath)
	content, isImageFile := whole.(rootfs.File)
	if !isImageFile || content.Size() < chunkSize || !slices.Contains(excerptedPrograms, program) {
		return whole, nil
	}

	if r.lastPath != location.RealPath {
		r.lastExcerpt, err = excerpt(content.SectionReader, marginFor(program))
		if err != nil {
			return nil, err
		}
		r.lastPath = location.RealPath
	}
	if len(r.lastExcerpt) > maxExcerptSize {
		return whole, nil
	}
	reader := bytes.NewReader(r.lastExcerpt)
	return rootfs.File{SectionReader: io.NewSectionReader(reader, 0, reader.Size())}, nil
}

func marginFor(program string) int {
	if slices.Contains(wideMarginPrograms, program) {
		return wideMargin
	}
	return defaultMargin
}

// excerpt concatenates the parts of a file that are within margin bytes of a number such as 1.2.3.
// It stops early once the result is larger than maxExcerptSize.
func excerpt(content *io.SectionReader, margin int) ([]byte, error) {
	var result []byte
	// copiedUpTo is a file offset. It prevents overlapping parts from being copied twice.
	var copiedUpTo int64
	buffer := make([]byte, margin+chunkSize+maxVersionLength+margin)

	for offset := int64(0); offset < content.Size() && len(result) <= maxExcerptSize; offset += chunkSize {
		// The window is one chunk, with a margin on each side.
		windowOffset := max(offset-int64(margin), 0)
		n, err := content.ReadAt(buffer, windowOffset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		window := buffer[:n]
		chunkStart := int(offset - windowOffset)
		chunkEnd := min(chunkStart+chunkSize, n)

		for dot := nextVersion(window, chunkStart, chunkEnd); dot >= 0; dot = nextVersion(window, dot+1, chunkEnd) {
			from := max(dot-margin, int(copiedUpTo-windowOffset), 0)
			to := min(dot+margin, n)
			result = append(result, window[from:to]...)
			copiedUpTo = windowOffset + int64(to)
		}
	}
	return result, nil
}

// nextVersion returns the index of the first dot in data[start:end] that belongs to a version number, or -1.
func nextVersion(data []byte, start, end int) int {
	for {
		distance := bytes.IndexByte(data[start:end], '.')
		if distance < 0 {
			return -1
		}
		dot := start + distance
		if isVersionDot(data, dot) {
			return dot
		}
		start = dot + 1
	}
}

// isVersionDot reports whether data[dot] is the first dot of a sequence of digit, dot, digits, dot, digit.
func isVersionDot(data []byte, dot int) bool {
	isDigit := func(i int) bool { return i >= 0 && i < len(data) && '0' <= data[i] && data[i] <= '9' }
	if !isDigit(dot-1) || !isDigit(dot+1) {
		return false
	}

	afterDigits := dot + 1
	for isDigit(afterDigits) {
		afterDigits++
	}
	return isDigit(afterDigits+1) && data[afterDigits] == '.'
}
