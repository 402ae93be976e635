package sqlite

import (
	"context"
	"database/sql"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Value implements storage.State.
func (db *DB) Value(ctx context.Context, key string) ([]byte, error) {
	values, err := selectColumn[[]byte](ctx, db, "SELECT value FROM state WHERE key = ?", key)
	if len(values) == 0 {
		return nil, err
	}
	return values[0], err
}

// SetValue implements storage.State.
func (db *DB) SetValue(ctx context.Context, key string, value []byte) error {
	return db.writeAll(ctx, setValue(key, value))
}

func setValue(key string, value []byte) statement {
	return newStatement("INSERT OR REPLACE INTO state VALUES (?, ?)", key, value)
}

// ChangeFindings implements storage.Findings.
func (db *DB) ChangeFindings(ctx context.Context, change storage.FindingsChange) error {
	statements := []statement{
		newStatement("DELETE FROM advisories WHERE id"+inList, jsonArray(change.DeletedAdvisories)),
		newStatement("DELETE FROM findings WHERE id"+inList, jsonArray(change.DeletedFindings)),
		newStatement("DELETE FROM reports WHERE checksum"+inList, jsonArray(change.DeletedReports)),
		newStatement("DELETE FROM report_data WHERE checksum"+inList, jsonArray(change.DeletedReports)),
	}
	for _, row := range change.Advisories {
		statements = append(statements,
			newStatement("INSERT OR REPLACE INTO advisories VALUES (?, ?)", int64(row.ID), row.Data))
	}
	for _, row := range change.Findings {
		statements = append(statements,
			newStatement("INSERT OR REPLACE INTO findings VALUES (?, ?)", int64(row.ID), row.Data))
	}
	for _, report := range change.Reports {
		statements = append(statements,
			newStatement("INSERT OR REPLACE INTO reports VALUES (?, ?)", report.Checksum, report.DatabaseID))
		if report.Data != nil {
			statements = append(statements,
				newStatement("INSERT OR REPLACE INTO report_data VALUES (?, ?)", report.Checksum, report.Data))
		}
	}
	for _, history := range change.FirstSeen {
		statements = append(statements,
			newStatement("INSERT OR REPLACE INTO histories VALUES (?, ?)", history.Checksum, history.Data))
	}
	return db.writeMany(ctx, statements)
}

// ReadFindings implements storage.Findings.
func (db *DB) ReadFindings(ctx context.Context, reader storage.FindingsReader) error {
	if err := db.readRows(ctx, "SELECT id, data FROM advisories", reader.Advisory); err != nil {
		return err
	}
	if err := db.readRows(ctx, "SELECT id, data FROM findings", reader.Finding); err != nil {
		return err
	}
	_, err := selectRows(ctx, db, func(rows *sql.Rows, _ *struct{}) error {
		var report storage.Report
		if err := rows.Scan(&report.Checksum, &report.DatabaseID, &report.Data); err != nil {
			return err
		}
		reader.Report(report)
		return nil
	}, "SELECT checksum, database_id, data FROM report_data JOIN reports USING (checksum)")
	return err
}

func (db *DB) readRows(ctx context.Context, query string, visit func(storage.Row)) error {
	_, err := selectRows(ctx, db, func(rows *sql.Rows, _ *struct{}) error {
		var row storage.Row
		if err := rows.Scan((*int64)(&row.ID), &row.Data); err != nil {
			return err
		}
		visit(row)
		return nil
	}, query)
	return err
}

// FirstSeen implements storage.Findings.
func (db *DB) FirstSeen(ctx context.Context, checksum string) ([][]byte, error) {
	const query = `SELECT data FROM histories WHERE checksum IN (
		SELECT ?1 UNION
		SELECT other.checksum FROM image_sboms own JOIN image_sboms other USING (image, scan) WHERE own.checksum = ?1)`
	return selectColumn[[]byte](ctx, db, query, checksum)
}
