// Package jarscan speeds up Syft's cataloger of Java archives. That copies each archive to disk and matches every entry
// against some twenty patterns, so this package gives it an excerpt: the archive without its classes and resources.
package jarscan

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
	"github.com/klauspost/compress/zip" // The catalogers register their decompressors with this package.

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/glob"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/rootfs"
)

// maxConcurrentExcerpts limits memory use, because Syft reads four archives at once for each of the node's cores.
const maxConcurrentExcerpts = 4

// Cataloger wraps Syft's cataloger of Java archives.
type Cataloger struct{ pkg.Cataloger }

// Catalog implements pkg.Cataloger. Each package has the digest of its original archive.
func (c Cataloger) Catalog(ctx context.Context, files file.Resolver) ([]pkg.Package, []artifact.Relationship, error) {
	resolver := &excerptResolver{Resolver: files, writing: make(chan struct{}, maxConcurrentExcerpts)}
	resolver.archives = sync.OnceValue(func() *glob.Set { return glob.NewSet(resolver.patterns...) })

	packages, relationships, err := c.Cataloger.Catalog(ctx, resolver)
	for _, p := range packages {
		// Every copy of a package shares this slice, and its ID does not depend on it.
		metadata, _ := p.Metadata.(pkg.JavaArchive)
		for i, digest := range metadata.ArchiveDigests {
			metadata.ArchiveDigests[i].Value = resolver.originalDigest(digest.Value)
		}
	}
	return packages, relationships, err
}

// excerptResolver replaces each zip archive with its excerpt.
type excerptResolver struct {
	file.Resolver
	// patterns are the cataloger's searches, which all precede its first read. archives matches any of them.
	patterns []string
	archives func() *glob.Set
	// writing has an element for each excerpt that is being written.
	writing chan struct{}

	mu sync.Mutex
	// originals maps the SHA-1 of each excerpt to that of its archive.
	originals map[string]string
}

func (r *excerptResolver) FilesByGlob(patterns ...string) ([]file.Location, error) {
	r.patterns = append(r.patterns, patterns...)
	return r.Resolver.FilesByGlob(patterns...)
}

func (r *excerptResolver) FileContentsByLocation(location file.Location) (io.ReadCloser, error) {
	whole, err := r.Resolver.FileContentsByLocation(location)
	content, isImageFile := whole.(rootfs.File)
	if !isImageFile {
		return whole, err
	}
	archive, _ := zip.NewReader(content, content.Size())
	if archive == nil {
		return whole, nil // The cataloger reports the damage.
	}

	excerpt, writer := io.Pipe()
	go func() {
		r.writing <- struct{}{}
		defer func() { <-r.writing }()
		writer.CloseWithError(r.writeExcerpt(writer, archive, content))
	}()
	return excerpt, nil
}

func (r *excerptResolver) noteDigest(excerpt, original string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.originals == nil {
		r.originals = map[string]string{}
	}
	r.originals[excerpt] = original
}

func (r *excerptResolver) originalDigest(digest string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.originals[digest], digest)
}
