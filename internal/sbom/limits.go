package sbom

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Read and ReadRecord refuse a document that exceeds one of these. Its size alone does not limit their memory, because
// two bytes of JSON can become a struct of 200.
const (
	maxPackages = 250_000
	// maxTextBytes applies to what is kept of all packages, without their details.
	maxTextBytes = 64 << 20
	// maxLicenseLinks applies to the references between the packages and licences of an SPDX 3 document.
	maxLicenseLinks = 4 * maxPackages
	// maxElementValues applies to one element of an SBOM, such as a component with all that is nested in it.
	maxElementValues = 500_000
	// maxRecordElementValues is higher, because a record lists a package's files and decodes into smaller structs.
	maxRecordElementValues = 2_000_000
)

// ErrOverLimit marks a document that may be valid, but would need too much memory.
var ErrOverLimit = errors.New("it is over the catalog's limits")

// fits reports whether count is within limit. If it is not, the document is refused once it has been read.
func (b *builder) fits(count, limit int, what string) bool {
	if b.wantsDetails && count > limit && b.limitErr == nil {
		b.limitErr = fmt.Errorf("%w: it has more than %d %s", ErrOverLimit, limit, what)
	}
	return b.limitErr == nil
}

// MaxFieldLength is the number of bytes that Read keeps of a package's name, version, URL, group and path.
const MaxFieldLength = 1024

// keepFields truncates a package's fields, and counts them towards maxTextBytes.
func (b *builder) keepFields(p *Package) {
	for _, field := range []*string{&p.Name, &p.Version, &p.PURL, &p.Group, &p.Path} {
		if len(*field) > MaxFieldLength {
			*field = strings.Clone((*field)[:MaxFieldLength])
		}
		b.countText(len(*field))
	}
	b.keepLicenses(p.Licenses)
}

// keepLicenses counts licences towards maxTextBytes. It copies each, because it may be part of a much longer text.
func (b *builder) keepLicenses(licenses []string) {
	for i, license := range licenses {
		licenses[i] = strings.Clone(license)
		b.countText(int(costOf(license)))
	}
}

func (b *builder) countText(size int) {
	b.textBytes += size
	b.fits(b.textBytes, maxTextBytes, "bytes of package names, versions, URLs, paths and licences")
}

// maxReadAhead keeps the decoder from reading so far ahead that the next elements would count towards this one.
const maxReadAhead = 32 << 10

// valueCounter fails once it has passed on more than limit JSON values. It estimates their number from above, as that
// of the commas and opening braces.
type valueCounter struct {
	io.Reader
	// limit is zero if there is none.
	count, limit int
}

func (c *valueCounter) Read(buffer []byte) (int, error) {
	if c.limit > 0 && c.count > c.limit {
		return 0, fmt.Errorf("%w: one of its elements has more than %d values", ErrOverLimit, c.limit)
	}
	size, err := c.Reader.Read(buffer[:min(len(buffer), maxReadAhead)])
	c.count += bytes.Count(buffer[:size], []byte(",")) + bytes.Count(buffer[:size], []byte("{"))
	return size, err
}
