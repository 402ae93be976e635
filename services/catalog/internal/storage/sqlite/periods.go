package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// ChangePeriods implements storage.Periods.
func (db *DB) ChangePeriods(ctx context.Context, change storage.PeriodsChange) error {
	return db.writeMany(ctx, slices.Concat(
		putOrDelete("periods", "id", change.Periods),
		putOrDelete("coverage", "key", change.Coverage),
		putOrDelete("state", "key", change.Values),
	))
}

// putOrDelete changes a table with two columns. It deletes the rows whose value is nil.
func putOrDelete[K cmp.Ordered](table, keyColumn string, rows map[K][]byte) []statement {
	put, remove := "INSERT OR REPLACE INTO "+table+" VALUES (?, ?)", "DELETE FROM "+table+" WHERE "+keyColumn+" = ?"
	statements := make([]statement, 0, len(rows))
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		if data := rows[key]; data != nil {
			statements = append(statements, newStatement(put, key, data))
		} else {
			statements = append(statements, newStatement(remove, key))
		}
	}
	return statements
}

// ReadPeriods implements storage.Periods.
func (db *DB) ReadPeriods(ctx context.Context, visit func(id int64, data []byte) error) error {
	return visitRows(ctx, db, "SELECT id, data FROM periods ORDER BY id", visit)
}

// visitRows reads a key and its data from each row. The data is valid only during the call. An error of visit is
// damage.
func visitRows[K any](ctx context.Context, db *DB, query string, visit func(key K, data []byte) error) error {
	_, err := selectRows(ctx, db, func(rows *sql.Rows, _ *struct{}) error {
		var (
			key  K
			data sql.RawBytes
		)
		if err := rows.Scan(&key, &data); err != nil {
			return err
		}
		return visit(key, data)
	}, query)
	return err
}

// Coverage implements storage.Periods.
func (db *DB) Coverage(ctx context.Context) ([][]byte, error) {
	return selectColumn[[]byte](ctx, db, "SELECT data FROM coverage")
}
