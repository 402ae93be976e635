// Package grypedb builds vulnerability databases offline, with Grype's own builder, for tests and the demo.
//
// It links Grype's SQLite driver, so it cannot share a binary with the catalog's storage.
package grypedb

import (
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/anchore/grype/grype/db"
	v6 "github.com/anchore/grype/grype/db/v6"
	"github.com/spf13/afero"
)

// cacheKiB replaces the builder's default of 1 GiB.
const cacheKiB = 128 << 10

// Build writes a database that is ready for use, as root/6/vulnerability.db. Its build time is cut to a second.
func Build(root string, built time.Time, records ...Record) error {
	return BuildSeq(root, built, slices.Values(records))
}

// BuildSeq is Build for more records than should be held in memory.
func BuildSeq(root string, built time.Time, records iter.Seq[Record]) error {
	dir := filepath.Join(root, strconv.Itoa(v6.ModelVersion))
	if err := buildWithoutIndexes(dir, built, records); err != nil {
		return err
	}
	if err := v6.Hydrater()(dir); err != nil {
		return fmt.Errorf("indexing the database: %w", err)
	}
	_, err := v6.WriteImportMetadata(afero.NewOsFs(), dir, "grypedb")
	return err
}

// buildWithoutIndexes writes dir/vulnerability.db as it is published.
func buildWithoutIndexes(dir string, built time.Time, records iter.Seq[Record]) error {
	built = built.UTC().Truncate(time.Second)
	workspace, err := os.MkdirTemp("", "grypedb")
	if err != nil {
		return err
	}
	defer os.RemoveAll(workspace)

	states, err := writeWorkspace(workspace, built, records)
	if err != nil {
		return fmt.Errorf("writing the builder's input: %w", err)
	}
	err = db.Build(db.BuildConfig{
		SchemaVersion:       v6.ModelVersion,
		Directory:           dir,
		States:              states,
		IncludeCPEParts:     []string{"a", "h", "o"},
		InferNVDFixVersions: true,
		SQLiteCacheSizeKiB:  cacheKiB,
	})
	if err != nil {
		return fmt.Errorf("building the database: %w", err)
	}
	return setBuildTime(filepath.Join(dir, v6.VulnerabilityDBFileName), built)
}

// setBuildTime is needed because the builder always writes the current time.
func setBuildTime(file string, built time.Time) error {
	database, err := sql.Open("sqlite", file)
	if err != nil {
		return err
	}
	_, err = database.Exec("UPDATE db_metadata SET build_timestamp = ?", built)
	return errors.Join(err, database.Close())
}
