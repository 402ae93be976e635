package grypedb

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	v6 "github.com/anchore/grype/grype/db/v6"
	"github.com/anchore/grype/grype/db/v6/distribution"
	"github.com/klauspost/compress/zstd"
)

// Publish makes site a mirror of Grype's listing: it writes a tar.zst archive into site/v6, and then replaces
// site/v6/latest.json. As in a published archive, the database has no indexes. It returns the archive's path.
func Publish(site string, built time.Time, records ...Record) (archive string, err error) {
	return PublishSeq(site, built, slices.Values(records))
}

// PublishSeq is Publish for more records than should be held in memory.
func PublishSeq(site string, built time.Time, records iter.Seq[Record]) (archive string, err error) {
	built = built.UTC().Truncate(time.Second)
	content, err := os.MkdirTemp("", "grypedb")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(content)
	if err := buildWithoutIndexes(content, built, records); err != nil {
		return "", err
	}

	dir := filepath.Join(site, fmt.Sprint("v", v6.ModelVersion))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	archive = filepath.Join(dir, fmt.Sprintf("vulnerability-db_v%d_%d.tar.zst", v6.ModelVersion, built.Unix()))
	if err := pack(archive, content); err != nil {
		return "", fmt.Errorf("packing the database: %w", err)
	}
	return archive, writeListing(archive, built)
}

// pack stands in for Grype's db.Package, which changes the working directory of the whole process.
func pack(archive, content string) error {
	file, err := os.Create(archive)
	if err != nil {
		return err
	}
	compressor, err := zstd.NewWriter(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	writer := tar.NewWriter(compressor)
	return errors.Join(writer.AddFS(os.DirFS(content)), writer.Close(), compressor.Close(), file.Close())
}

// writeListing replaces the listing in one step, because a matcher may be reading it.
func writeListing(archive string, built time.Time) error {
	entry, err := distribution.NewArchive(archive, built, v6.ModelVersion, v6.Revision, v6.Addition)
	if err != nil {
		return err
	}
	var document bytes.Buffer
	if err := distribution.NewLatestDocument(*entry).Write(&document); err != nil {
		return err
	}
	listing := filepath.Join(filepath.Dir(archive), distribution.LatestFileName)
	if err := os.WriteFile(listing+".new", document.Bytes(), 0o644); err != nil {
		return err
	}
	return os.Rename(listing+".new", listing)
}
