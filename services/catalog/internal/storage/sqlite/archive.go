package sqlite

import (
	"context"
	"database/sql"
	"slices"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const selectPostings = "SELECT series, item, first, last FROM archive_postings WHERE "

func (db *DB) archivedPackages() packageTables {
	return packageTables{db: db, packages: "archive_packages", terms: "archive_terms"}
}

// ArchivedPackages implements storage.Archive.
func (db *DB) ArchivedPackages() storage.PackageSet { return db.archivedPackages() }

// ChangeArchive implements storage.Archive.
func (db *DB) ChangeArchive(ctx context.Context, change storage.ArchiveChange) error {
	statements := slices.Concat(
		putOrDelete("archive_sboms", "checksum", change.SBOMs),
		putOrDelete("state", "key", change.Values),
		itemStatements(&change),
		resultStatements(&change),
	)
	return db.write(ctx, func(tx *sql.Tx) error {
		if err := db.archivedPackages().insertPackages(ctx, tx, change.Packages); err != nil {
			return err
		}
		return execMany(ctx, tx, statements)
	})
}

func itemStatements(change *storage.ArchiveChange) (statements []statement) {
	add := func(text string, args ...any) { statements = append(statements, newStatement(text, args...)) }
	for _, f := range change.Fragments {
		// INSERT OR IGNORE would use up a number each time.
		add("INSERT INTO fragments (id, format, data) SELECT ?1, ?2, ?3 "+
			"WHERE NOT EXISTS (SELECT 1 FROM fragments WHERE id = ?1)", int64(f.ID), f.Format, f.Data)
	}
	for _, p := range change.Postings {
		add("INSERT OR REPLACE INTO archive_postings VALUES (?, ?, ?, ?)", int64(p.Series), int64(p.Item), p.First, p.Last)
	}
	if len(change.DeletedPostings) == 0 {
		return statements
	}

	items := make([]storage.ItemID, len(change.DeletedPostings))
	for i, p := range change.DeletedPostings {
		items[i] = p.Item
		add("DELETE FROM archive_postings WHERE series = ? AND item = ? AND first = ?",
			int64(p.Series), int64(p.Item), p.First)
	}
	const orphans = ` IN (SELECT value FROM json_each(?)
		WHERE NOT EXISTS (SELECT 1 FROM archive_postings WHERE item = value))`
	list := jsonArray(items)
	add("DELETE FROM archive_packages WHERE id"+orphans, list)
	add("DELETE FROM archive_terms WHERE package"+orphans, list)
	add("DELETE FROM fragments WHERE id"+orphans, list)
	return statements
}

func resultStatements(change *storage.ArchiveChange) (statements []statement) {
	add := func(text string, args ...any) { statements = append(statements, newStatement(text, args...)) }
	for _, result := range change.Results {
		id := int64(result.ID)
		add("DELETE FROM fragment_results WHERE id = ?", id)
		if result.Data == nil {
			continue
		}
		add("INSERT INTO fragment_results SELECT id, ? FROM fragments WHERE id = ?", result.Data, id)
		for _, name := range result.Names {
			add("INSERT OR IGNORE INTO fragment_names SELECT id, ? FROM fragment_results WHERE id = ?", name, id)
		}
	}
	for _, row := range change.Advisories {
		add("INSERT OR REPLACE INTO archive_advisories VALUES (?, ?, ?)", int64(row.ID), change.DatabaseID, row.Data)
	}
	if change.DeleteOtherAdvisories {
		add("DELETE FROM archive_advisories WHERE database_id != ?", change.DatabaseID)
	}
	for key, time := range change.FirstKnown {
		add("INSERT INTO first_known VALUES (?, ?) ON CONFLICT DO UPDATE SET time = ?2 WHERE ?2 < time", int64(key), time)
	}
	return statements
}

// ReadArchivedSBOMs implements storage.Archive.
func (db *DB) ReadArchivedSBOMs(ctx context.Context, visit func(checksum string, data []byte) error) error {
	return visitRows(ctx, db, "SELECT checksum, data FROM archive_sboms", visit)
}

// PostingsOf implements storage.Archive.
func (db *DB) PostingsOf(ctx context.Context, items []storage.ItemID) ([]storage.Posting, error) {
	return selectRows(ctx, db, scanPosting, selectPostings+"item"+inList, jsonArray(items))
}

// PostingsIn implements storage.Archive.
func (db *DB) PostingsIn(ctx context.Context, series storage.Series, first, last int64) ([]storage.Posting, error) {
	const query = selectPostings + "series = ? AND last >= ? AND first <= ?"
	return selectRows(ctx, db, scanPosting, query, int64(series), first, last)
}

func scanPosting(rows *sql.Rows, p *storage.Posting) error {
	var series int64
	err := rows.Scan(&series, (*int64)(&p.Item), &p.First, &p.Last)
	p.Series = storage.Series(series)
	return err
}

// Fragments implements storage.Archive.
func (db *DB) Fragments(ctx context.Context, format string, after int64, limit int) ([]storage.Fragment, error) {
	scan := func(rows *sql.Rows, f *storage.Fragment) error {
		return rows.Scan(&f.Number, (*int64)(&f.ID), &f.Format, &f.Data)
	}
	const query = "SELECT number, id, format, data FROM fragments WHERE number > ? AND format = ? ORDER BY number LIMIT ?"
	return selectRows(ctx, db, scan, query, after, format, limit)
}

// LastFragment implements storage.Archive.
func (db *DB) LastFragment(ctx context.Context) (int64, error) {
	numbers, err := selectColumn[int64](ctx, db,
		"SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'fragments'")
	if err != nil {
		return 0, err
	}
	return numbers[0], nil
}

// Results implements storage.Archive.
func (db *DB) Results(ctx context.Context, fragments []storage.ItemID) ([]storage.FragmentResult, error) {
	return selectRows(ctx, db, scanResult, "SELECT id, data FROM fragment_results WHERE id"+inList, jsonArray(fragments))
}

// ResultsNamed implements storage.Archive.
func (db *DB) ResultsNamed(ctx context.Context, names []string) ([]storage.FragmentResult, error) {
	const query = "SELECT id, data FROM fragment_results WHERE id IN (SELECT id FROM fragment_names WHERE name" +
		inList + ")"
	return selectRows(ctx, db, scanResult, query, jsonArray(names))
}

func scanResult(rows *sql.Rows, result *storage.FragmentResult) error {
	return rows.Scan((*int64)(&result.ID), &result.Data)
}

// ArchivedAdvisories implements storage.Archive.
func (db *DB) ArchivedAdvisories(ctx context.Context, ids []storage.FindingID) ([]storage.Row, error) {
	scan := func(rows *sql.Rows, row *storage.Row) error { return rows.Scan((*int64)(&row.ID), &row.Data) }
	return selectRows(ctx, db, scan, "SELECT id, data FROM archive_advisories WHERE id"+inList, jsonArray(ids))
}

// FirstKnown implements storage.Archive.
func (db *DB) FirstKnown(ctx context.Context, keys ...storage.FindingID) (map[storage.FindingID]int64, error) {
	query, args := "SELECT key, time FROM first_known", []any(nil)
	if len(keys) > 0 {
		query, args = query+" WHERE key"+inList, []any{jsonArray(keys)}
	}
	times := map[storage.FindingID]int64{}
	_, err := selectRows(ctx, db, func(rows *sql.Rows, _ *struct{}) error {
		var key, time int64
		err := rows.Scan(&key, &time)
		times[storage.FindingID(key)] = time
		return err
	}, query, args...)
	return times, err
}
