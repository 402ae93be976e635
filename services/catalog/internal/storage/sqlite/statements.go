package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
)

// inList expands a parameter that jsonArray has encoded.
const inList = " IN (SELECT value FROM json_each(?))"

// jsonArray encodes a list as one SQL parameter.
func jsonArray[T ~string | ~int64](values []T) string {
	data, _ := json.Marshal(append([]T{}, values...)) // Strings and integers always encode.
	return string(data)
}

// write runs change in a transaction.
func (db *DB) write(ctx context.Context, change func(*sql.Tx) error) error {
	db.writeMu.Lock()
	defer db.writeMu.Unlock()
	if err := context.Cause(db.damage); err != nil {
		return err
	}

	// ctx may interrupt the statements but not the commit, whose outcome the caller would then not know.
	tx, err := db.pool.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return db.classify(err)
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after a commit.
	if err := change(tx); err != nil {
		return db.classify(err)
	}
	return db.classify(tx.Commit())
}

type statement struct {
	text string
	args []any
}

func newStatement(text string, args ...any) statement { return statement{text: text, args: args} }

func execAll(ctx context.Context, tx *sql.Tx, statements ...statement) error {
	for _, s := range statements {
		if _, err := tx.ExecContext(ctx, s.text, s.args...); err != nil {
			return err
		}
	}
	return nil
}

// writeAll runs the statements in one transaction.
func (db *DB) writeAll(ctx context.Context, statements ...statement) error {
	return db.write(ctx, func(tx *sql.Tx) error { return execAll(ctx, tx, statements...) })
}

// writeMany is writeAll for thousands of statements with a few different texts. It prepares each text once, and runs
// the statements without ctx, as insertPackages does.
func (db *DB) writeMany(ctx context.Context, statements []statement) error {
	return db.write(ctx, func(tx *sql.Tx) error { return execMany(ctx, tx, statements) })
}

func execMany(ctx context.Context, tx *sql.Tx, statements []statement) (err error) {
	prepared := map[string]*sql.Stmt{}
	for _, s := range statements {
		if err = ctx.Err(); err == nil && prepared[s.text] == nil {
			prepared[s.text], err = tx.PrepareContext(ctx, s.text)
		}
		if err == nil {
			_, err = prepared[s.text].Exec(s.args...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// selectRows returns what scan makes of each row. A row that does not fit the schema is damage.
func selectRows[T any](
	ctx context.Context, db *DB, scan func(*sql.Rows, *T) error, query string, args ...any,
) ([]T, error) {
	if err := context.Cause(db.damage); err != nil {
		return nil, err
	}
	rows, err := db.pool.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, db.classify(err)
	}
	defer rows.Close()

	var results []T
	for rows.Next() {
		results = append(results, *new(T))
		err := scan(rows, &results[len(results)-1])
		if err != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			return nil, db.damaged(err)
		}
	}
	return results, db.classify(rows.Err())
}

func selectColumn[T any](ctx context.Context, db *DB, query string, args ...any) ([]T, error) {
	return selectRows(ctx, db, func(rows *sql.Rows, value *T) error { return rows.Scan(value) }, query, args...)
}
