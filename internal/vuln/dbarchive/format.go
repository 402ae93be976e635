package dbarchive

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// Format is the outermost format of a file.
type Format int

// The formats that a database can come in. A compressed file holds a tar archive or a SQLite database.
const (
	Zstd Format = iota + 1
	Gzip
	XZ
	Tar
	SQLite
)

// ErrUnknownFormat marks a file that cannot hold a database.
var ErrUnknownFormat = errors.New(
	"it is not a Grype database: use a .tar.zst, .tar.gz, .tar.xz or .tar archive, or a vulnerability.db")

// headSize is enough bytes for every signature.
const headSize = 512

var signatures = []struct {
	format Format
	offset int
	magic  string
}{
	{Zstd, 0, "\x28\xb5\x2f\xfd"},
	{Gzip, 0, "\x1f\x8b"},
	{XZ, 0, "\xfd7zXZ\x00"},
	{SQLite, 0, "SQLite format 3\x00"},
	{Tar, 257, "ustar"},
}

// Sniff recognizes a format by the first bytes, and does not consume them.
func Sniff(r *bufio.Reader) (Format, error) {
	head, err := r.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	for _, s := range signatures {
		if len(head) > s.offset && bytes.HasPrefix(head[s.offset:], []byte(s.magic)) {
			return s.format, nil
		}
	}
	return 0, ErrUnknownFormat
}
