// Package dbarchive is the protocol by which vulnerability database archives pass between the catalog and the matcher.
//
// The matcher's disk does not outlive its pod, so the catalog keeps the last good archive. The catalog also holds a
// file that a user is importing, until the matcher has accepted or refused it. Only the matcher opens an archive.
package dbarchive

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// The catalog's routes for the matcher. A failure's body is a sentence in plain text.
const (
	// Prefix starts every route.
	Prefix = "/v1/matcher/database/"
	// StatePath answers a GET with the State. If the parameter "unless" is the state's Tag, it waits for a change.
	StatePath = Prefix + "state"
	// ArchivesPath is followed by a checksum. A GET reads that archive. A PUT, with the parameter "source", makes it the
	// saved one.
	ArchivesPath = Prefix + "archives/"
	// ImportsPath is followed by an import's ID. A GET reads its file, and a POST gives the Answer.
	ImportsPath = Prefix + "imports/"
)

const (
	// MaxSize is the size of the largest archive, in bytes.
	MaxSize = 1 << 30
	// SourceImported is the source of a database that came from kubectl sbom db import.
	SourceImported = "an imported file"
)

var (
	// ErrTooLarge marks an archive that is larger than MaxSize.
	ErrTooLarge = fmt.Errorf("it is larger than the limit of %d GiB", MaxSize>>30)
	// ErrChecksum marks an archive that is not the one that was asked for.
	ErrChecksum = errors.New("it does not match its checksum")
	// ErrCutShort marks an archive that could not be read to its end.
	ErrCutShort = errors.New("it was cut short")
)

// Archive describes a file with a database in it.
type Archive struct {
	// Checksum is sha256:HEX.
	Checksum string `json:"checksum"`
	// Source is as in catalogapi.VulnerabilityDatabase.
	Source string `json:"source"`
}

// State is what the catalog has. A field is zero if it has no such thing.
type State struct {
	// Saved is the last good archive.
	Saved Archive `json:"saved,omitzero"`
	// Import is the file that waits for the matcher's answer.
	Import Import `json:"import,omitzero"`
}

// Tag changes whenever the state does.
func (s State) Tag() string { return s.Saved.Checksum + "," + s.Import.ID }

// Import is one attempt to import a file.
type Import struct {
	ID       string `json:"id"`
	Checksum string `json:"checksum"`
}

// Answer is the matcher's decision on an import. One field is set.
type Answer struct {
	// Database is the imported database, which is now in use.
	Database *catalogapi.VulnerabilityDatabase `json:"database,omitempty"`
	// Refusal says why the file is not in use.
	Refusal string `json:"refusal,omitempty"`
}

var checksumPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// IsChecksum reports whether text is a SHA-256 checksum, which is safe in a path.
func IsChecksum(text string) bool { return checksumPattern.MatchString(text) }

// Copy copies an archive of up to MaxSize bytes, and returns its checksum.
func Copy(to io.Writer, from io.Reader) (string, error) {
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(to, hash), markedReader{io.LimitReader(from, MaxSize+1)})
	if size > MaxSize {
		return "", ErrTooLarge
	}
	return output.FormatChecksum(hash.Sum(nil)), err
}

// CopyVerified is like Copy, but fails unless the archive has the given checksum.
func CopyVerified(to io.Writer, from io.Reader, checksum string) error {
	got, err := Copy(to, from)
	if err == nil && got != checksum {
		return fmt.Errorf("%w: it has %.19s, not %.19s", ErrChecksum, got, checksum)
	}
	return err
}

// markedReader wraps its errors in ErrCutShort, to tell them from the writer's.
type markedReader struct{ io.Reader }

func (r markedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", ErrCutShort, err)
	}
	return n, err
}
