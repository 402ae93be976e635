package sqlite

import (
	"context"
	"database/sql"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// Announce implements storage.Announcements.
func (db *DB) Announce(ctx context.Context, change storage.AnnouncementsChange) error {
	var statements []statement
	for _, a := range change.Announcements {
		next := newStatement("INSERT OR REPLACE INTO announcements VALUES (?, ?, ?)", a.Namespace, a.Key, a.Data)
		if a.Data == nil {
			next = newStatement("DELETE FROM announcements WHERE namespace = ? AND key = ?", a.Namespace, a.Key)
		}
		statements = append(statements, next)
	}
	for _, event := range change.Events {
		statements = append(statements, newStatement("INSERT INTO outbox (data) VALUES (?)", event))
	}
	return db.writeMany(ctx, statements)
}

// Announced implements storage.Announcements.
func (db *DB) Announced(ctx context.Context) ([]storage.Announcement, error) {
	scan := func(rows *sql.Rows, a *storage.Announcement) error { return rows.Scan(&a.Namespace, &a.Key, &a.Data) }
	return selectRows(ctx, db, scan, "SELECT namespace, key, data FROM announcements ORDER BY namespace, key")
}

// Outbox implements storage.Announcements.
func (db *DB) Outbox(ctx context.Context, limit int) ([]storage.Event, error) {
	scan := func(rows *sql.Rows, event *storage.Event) error { return rows.Scan(&event.Sequence, &event.Data) }
	return selectRows(ctx, db, scan, "SELECT sequence, data FROM outbox ORDER BY sequence LIMIT ?", limit)
}

// DeleteEvents implements storage.Announcements.
func (db *DB) DeleteEvents(ctx context.Context, through int64) error {
	return db.writeAll(ctx, newStatement("DELETE FROM outbox WHERE sequence <= ?", through))
}
