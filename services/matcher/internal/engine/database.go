package engine

import (
	"context"
	"database/sql"
	"errors"
	"hash/maphash"
	"runtime"
	"strings"

	v6 "github.com/anchore/grype/grype/db/v6"
	"github.com/anchore/grype/grype/vulnerability"
	"gorm.io/gorm"
)

// store is what Grype's reader is, and what its provider expects one to be.
type store interface {
	v6.Reader
	GetDB() *gorm.DB
}

// database is one Grype database, through Grype's reader and, for what that cannot be asked, through SQL.
type database struct {
	reader store
	sql    *sql.DB
	// provider is for matching. Its vulnerabilities have no KEV or EPSS data.
	provider vulnerability.Provider

	// packages, unaffected and products hold the names for which a query can return something.
	packages, unaffected, products nameSet
	// ecosystems holds the package types that have advisories.
	ecosystems nameSet
	aliases    aliasIndex
	unreviewed unreviewed
	mavenNames map[string][]string
}

func openDatabase(dir string) (*database, error) {
	reader, err := v6.NewReader(v6.Config{DBDirPath: dir})
	if err != nil {
		return nil, err
	}
	d := &database{reader: reader.(store)}
	if d.sql, err = d.reader.GetDB().DB(); err != nil {
		return nil, errors.Join(err, d.close())
	}
	// A new connection has to read the schema again.
	d.sql.SetMaxIdleConns(runtime.GOMAXPROCS(0) + 1)
	if err := d.load(context.Background()); err != nil {
		return nil, errors.Join(err, d.close())
	}
	// The reader caches the date of the scores on its first use, without a lock. An error comes again with a finding.
	_, _ = reader.GetEpss("")
	d.provider = v6.NewVulnerabilityProvider(matchingReader{store: d.reader, names: d})
	return d, nil
}

func (d *database) close() error { return d.reader.Close() }

// load reads what is kept in memory.
func (d *database) load(ctx context.Context) error {
	metadata, err := d.reader.GetDBMetadata()
	if err != nil {
		return err
	}
	if d.aliases, err = d.loadAliases(ctx); err != nil {
		return err
	}
	if d.unreviewed, err = d.loadUnreviewed(ctx, *metadata.BuildTimestamp); err != nil {
		return err
	}
	if d.mavenNames, err = d.loadMavenNames(ctx); err != nil {
		return err
	}
	return d.loadNames(ctx)
}

func (d *database) loadNames(ctx context.Context) error {
	const (
		unaffected = `SELECT name FROM packages p
			WHERE EXISTS (SELECT 1 FROM unaffected_package_handles WHERE package_id = p.id)`
		// A database may file one type of package under another, as it does Jenkins's plugins under Java.
		ecosystems = `SELECT DISTINCT ecosystem FROM packages UNION ALL
			SELECT ecosystem FROM package_specifier_overrides
			WHERE replacement_ecosystem IN (SELECT ecosystem FROM packages)`
	)
	for set, query := range map[*nameSet]string{
		&d.packages:   "SELECT name FROM packages",
		&d.unaffected: unaffected,
		&d.products:   "SELECT product FROM cpes",
		&d.ecosystems: ecosystems,
	} {
		*set = nameSet{}
		var name sql.NullString
		err := d.forEachRow(ctx, query, nil, []any{&name}, func() error {
			set.add(name.String)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// forEachRow scans each of a query's rows into columns, and then calls visit.
func (d *database) forEachRow(ctx context.Context, query string, args, columns []any, visit func() error) error {
	rows, err := d.sql.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// texts returns the only column of a query.
func (d *database) texts(ctx context.Context, query string, args ...any) (texts []string, err error) {
	var text sql.NullString
	err = d.forEachRow(ctx, query, args, []any{&text}, func() error {
		texts = append(texts, text.String)
		return nil
	})
	return texts, err
}

// nameSet ignores letter case, as the database does. It keeps only hashes, so it may hold a name that was not added.
type nameSet map[uint64]struct{}

var nameSeed = maphash.MakeSeed()

func (s nameSet) add(name string) { s[maphash.String(nameSeed, strings.ToLower(name))] = struct{}{} }

func (s nameSet) has(name string) bool {
	_, found := s[maphash.String(nameSeed, strings.ToLower(name))]
	return found
}
