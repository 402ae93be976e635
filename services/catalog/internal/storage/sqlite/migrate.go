package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// migrations[n] takes the schema from version n to n+1. A released migration never changes: append another.
var migrations = []string{`
CREATE TABLE sboms (
	checksum TEXT PRIMARY KEY, format TEXT NOT NULL, stored_at INTEGER NOT NULL, recorded INTEGER NOT NULL,
	unused_since INTEGER
) WITHOUT ROWID;
CREATE TABLE uploads (
	checksum TEXT REFERENCES sboms ON DELETE CASCADE, token_id TEXT, scan TEXT NOT NULL,
	PRIMARY KEY (checksum, token_id)
) WITHOUT ROWID;
CREATE INDEX uploads_by_token ON uploads (token_id);
CREATE TABLE images (
	id INTEGER PRIMARY KEY, digest TEXT NOT NULL, platform TEXT NOT NULL, UNIQUE (digest, platform)
);
CREATE TABLE image_sboms (
	checksum TEXT REFERENCES sboms ON DELETE CASCADE, image INTEGER REFERENCES images, scan TEXT,
	PRIMARY KEY (checksum, image, scan)
) WITHOUT ROWID;
CREATE INDEX image_sboms_by_image ON image_sboms (image);

CREATE TABLE packages (
	id INTEGER PRIMARY KEY, name TEXT, version TEXT, purl TEXT, namespace TEXT, path TEXT, licenses TEXT
);
CREATE TABLE terms (kind INTEGER, term TEXT, package INTEGER, PRIMARY KEY (kind, term, package)) WITHOUT ROWID;
CREATE TABLE documents (checksum TEXT PRIMARY KEY, packages BLOB, summary BLOB);
CREATE TABLE document_details (checksum TEXT PRIMARY KEY, details BLOB);
`, `
CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB);
CREATE TABLE advisories (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE findings (id INTEGER PRIMARY KEY, data BLOB);
-- A new database changes every report's row, and seldom its data.
CREATE TABLE reports (checksum TEXT PRIMARY KEY, database_id TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE report_data (checksum TEXT PRIMARY KEY, data BLOB);
CREATE TABLE histories (checksum TEXT PRIMARY KEY, data BLOB);

CREATE TABLE announcements (namespace TEXT, key TEXT, data BLOB, PRIMARY KEY (namespace, key)) WITHOUT ROWID;
CREATE TABLE outbox (sequence INTEGER PRIMARY KEY AUTOINCREMENT, data BLOB);
`, `
CREATE TABLE periods (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE coverage (key TEXT PRIMARY KEY, data BLOB);

CREATE TABLE archive_sboms (checksum TEXT PRIMARY KEY, data BLOB) WITHOUT ROWID;
CREATE TABLE archive_postings (
	series INTEGER, item INTEGER, first INTEGER, last INTEGER NOT NULL, PRIMARY KEY (series, item, first)
) WITHOUT ROWID;
CREATE INDEX archive_postings_by_item ON archive_postings (item, last);
CREATE TABLE archive_packages (
	id INTEGER PRIMARY KEY, name TEXT, version TEXT, purl TEXT, namespace TEXT, path TEXT, licenses TEXT
);
CREATE TABLE archive_terms (kind INTEGER, term TEXT, package INTEGER, PRIMARY KEY (kind, term, package)) WITHOUT ROWID;
CREATE TABLE fragments (number INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER UNIQUE, format TEXT, data BLOB);
CREATE TABLE fragment_results (id INTEGER PRIMARY KEY REFERENCES fragments (id) ON DELETE CASCADE, data BLOB);
CREATE TABLE fragment_names (
	id INTEGER REFERENCES fragment_results ON DELETE CASCADE, name TEXT, PRIMARY KEY (id, name)
) WITHOUT ROWID;
CREATE INDEX fragment_names_by_name ON fragment_names (name);
CREATE TABLE archive_advisories (id INTEGER PRIMARY KEY, database_id TEXT NOT NULL, data BLOB);
CREATE TABLE first_known (key INTEGER PRIMARY KEY, time INTEGER NOT NULL);
`}

// migrate applies each missing migration in a transaction of its own.
func (db *DB) migrate(ctx context.Context) error {
	version, err := db.schemaVersion(ctx)
	if err != nil {
		return err
	}
	if version < 0 || version > len(migrations) {
		return fmt.Errorf("a newer release wrote it: its schema version is %d, and this release knows up to %d. "+
			"It has not been changed. Upgrade again, or restore a backup to an empty volume", version, len(migrations))
	}

	for ; version < len(migrations); version++ {
		err := db.write(ctx, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[version], version+1))
			return err
		})
		if err != nil {
			return fmt.Errorf("migrating to schema version %d: %w", version+1, err)
		}
	}
	return nil
}

// schemaVersion uses a read-only connection, because any other would write to the file of a newer release.
func (db *DB) schemaVersion(ctx context.Context) (version int, err error) {
	if _, err := os.Stat(db.file); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	pool := newPool(db.file, "mode=ro")
	defer pool.Close()
	err = pool.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version)
	return version, db.classify(err)
}
