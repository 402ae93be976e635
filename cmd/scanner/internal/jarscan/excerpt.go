package jarscan

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zip"
)

const (
	bufferSize = 64 << 10
	// maxNestedSize limits memory use. A larger archive within an archive is copied whole.
	maxNestedSize = 32 << 20
)

// isMetadata reports whether the cataloger may read an entry that is not an archive. A test checks that against Syft's
// source code.
func isMetadata(name string) bool {
	dir, _, inDir := strings.Cut(strings.TrimLeft(name, "/"), "/")
	return !inDir || strings.EqualFold(dir, "META-INF") ||
		strings.HasSuffix(name, "pom.xml") || strings.HasSuffix(name, "pom.properties")
}

// writeExcerpt writes an archive's metadata, and an excerpt of each archive in it. original is the archive's bytes.
func (r *excerptResolver) writeExcerpt(w io.Writer, archive *zip.Reader, original io.Reader) error {
	originalHash, hashed := sha1.New(), make(chan error, 1)
	go func() {
		_, err := io.CopyBuffer(originalHash, original, make([]byte, bufferSize))
		hashed <- err
	}()

	excerptHash := sha1.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(w, excerptHash), bufferSize)
	excerpt := zip.NewWriter(buffered)
	if err := errors.Join(r.copyEntries(excerpt, archive), <-hashed); err != nil {
		return err
	}

	// The comment keeps apart the excerpts of archives that differ only in their classes.
	originalDigest := hex.EncodeToString(originalHash.Sum(nil))
	if err := errors.Join(excerpt.SetComment(originalDigest), excerpt.Close(), buffered.Flush()); err != nil {
		return err
	}
	r.noteDigest(hex.EncodeToString(excerptHash.Sum(nil)), originalDigest)
	return nil
}

func (r *excerptResolver) copyEntries(excerpt *zip.Writer, archive *zip.Reader) error {
	for _, entry := range archive.File {
		var err error
		switch {
		case strings.HasSuffix(entry.Name, "/"):
		case r.archives().Match("/" + entry.Name):
			err = r.copyNested(excerpt, entry)
		case isMetadata(entry.Name):
			err = copyEntry(excerpt, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *excerptResolver) copyNested(excerpt *zip.Writer, entry *zip.File) error {
	content := readEntry(entry)
	nested, _ := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if nested == nil {
		return copyEntry(excerpt, entry)
	}
	w, err := excerpt.CreateHeader(&zip.FileHeader{Name: entry.Name, Method: zip.Store})
	if err != nil {
		return err
	}
	return r.writeExcerpt(w, nested, bytes.NewReader(content))
}

// readEntry returns nil for an entry that is damaged or too large.
func readEntry(entry *zip.File) []byte {
	if entry.UncompressedSize64 > maxNestedSize {
		return nil
	}
	reader, err := entry.Open()
	if err != nil {
		return nil
	}
	defer reader.Close()
	content := bytes.NewBuffer(make([]byte, 0, entry.UncompressedSize64+bytes.MinRead))
	if _, err := content.ReadFrom(reader); err != nil {
		return nil
	}
	return content.Bytes()
}

// copyEntry does not decompress an entry, so a damaged one stays damaged, and the cataloger treats it as it would have.
func copyEntry(excerpt *zip.Writer, entry *zip.File) error {
	header := entry.FileHeader
	w, err := excerpt.CreateRaw(&header)
	if err != nil {
		return err
	}
	if raw, err := entry.OpenRaw(); err == nil {
		_, err = io.Copy(w, raw)
		return err
	}
	return nil
}
