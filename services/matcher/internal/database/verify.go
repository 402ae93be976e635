package database

import (
	"context"
	"fmt"
	"time"

	v6 "github.com/anchore/grype/grype/db/v6"
	"github.com/spf13/afero"
	"gorm.io/gorm"
)

const (
	// SampleProvider marks a database as a sample, if one of its providers has this name.
	SampleProvider = "stocktake-sample"
	// maxClockSkew is how far in the future a database may have been built. A later date would hide its age, and
	// would make every real update look older.
	maxClockSkew = time.Hour
)

// refusal is a fault of an archive's content, which another download would not fix.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

func wrongSchema(model int) error {
	return refuse("it has schema %d, and this release reads schema %d", model, v6.ModelVersion)
}

// description is what a database says about itself.
type description struct {
	built  time.Time
	sample bool
	noKEV  bool
}

// checkReplacement returns nil if next may take the place of current, which is nil if there is none.
func checkReplacement(current *description, next description, imported bool, now time.Time) error {
	switch {
	case next.built.After(now.Add(maxClockSkew)):
		// It is no refusal, because it passes once the clock is right.
		return fmt.Errorf("it was built in the future, at %s: check the clocks", formatTime(next.built))
	case current == nil || imported || current.sample && !next.sample:
		return nil
	case next.built.Before(current.built):
		return refusal{olderError{built: next.built, current: current.built}}
	}
	return nil
}

type olderError struct{ built, current time.Time }

func (e olderError) Error() string {
	return fmt.Sprintf("it was built at %s, before the one in use (%s)", formatTime(e.built), formatTime(e.current))
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// inspect reads every page of a database file, and refuses one that Grype could not use or that matches nothing.
func inspect(ctx context.Context, path string) (description, error) {
	db, err := v6.NewLowLevelDB(path, false, false, false)
	if err != nil {
		return description{}, refuse("it is damaged, or not a database: %w", err)
	}
	connection, err := db.DB()
	if err != nil {
		return description{}, err
	}
	defer connection.Close()
	db = db.WithContext(ctx)

	var integrity string
	if err := db.Raw("PRAGMA integrity_check(1)").Scan(&integrity).Error; err != nil {
		return description{}, refuse("it is damaged: %w", err)
	}
	if integrity != "ok" {
		return description{}, refuse("it is damaged: %s", integrity)
	}
	return describe(db)
}

func describe(db *gorm.DB) (description, error) {
	var metadata v6.DBMetadata
	if err := db.First(&metadata).Error; err != nil || metadata.BuildTimestamp == nil {
		return description{}, refuse("it is not a Grype database of schema %d", v6.ModelVersion)
	}
	if metadata.Model != v6.ModelVersion {
		return description{}, wrongSchema(metadata.Model)
	}

	var facts struct{ Matches, Sample, Exploited bool }
	err := db.Raw(`SELECT EXISTS (SELECT 1 FROM blobs) AND EXISTS (SELECT 1 FROM vulnerability_handles)
		AND (EXISTS (SELECT 1 FROM affected_package_handles) OR EXISTS (SELECT 1 FROM affected_cpe_handles)) AS matches,
		EXISTS (SELECT 1 FROM known_exploited_vulnerability_handles) AS exploited,
		EXISTS (SELECT 1 FROM providers WHERE id = ?) AS sample`, SampleProvider).Scan(&facts).Error
	switch {
	case err != nil:
		return description{}, refuse("it is not a whole Grype database: %w", err)
	case !facts.Matches:
		return description{}, refuse("it is empty: none of its advisories names an affected package")
	}
	return description{built: metadata.BuildTimestamp.UTC(), sample: facts.Sample, noKEV: !facts.Exploited}, nil
}

// hydrate builds the indexes, which a published database leaves out, and the import.json that Grype then expects.
func hydrate(ctx context.Context, dir, source string) error {
	// Grype's hydration takes no context, and can outlast a pod's grace period.
	done := make(chan error, 1)
	go func() { done <- v6.Hydrater()(dir) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if err != nil {
			return fmt.Errorf("indexing it: %w", err)
		}
	}
	_, err := v6.WriteImportMetadata(afero.NewOsFs(), dir, source)
	return err
}
