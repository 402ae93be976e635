package sqlite

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
)

// SQLite needs room for the index of its write-ahead log even to read. The reserve file holds that room, so that the
// database opens on a disk that has filled up while it was closed.
const (
	reserveName = "reserve"
	reserveSize = 256 << 10
)

// connect migrates the database and opens its first connection, while the reserve's room is free.
func (db *DB) connect(ctx context.Context) error {
	reserve := filepath.Join(filepath.Dir(db.file), reserveName)
	_ = os.Remove(reserve) // If it stays and the room is needed, SQLite says so.
	defer writeReserve(reserve)

	if err := db.migrate(ctx); err != nil {
		return err
	}
	_, err := selectColumn[int](ctx, db, "PRAGMA user_version")
	return err
}

// writeReserve writes as much as fits. The content is random, so that no file system can compress it.
func writeReserve(path string) {
	content := make([]byte, reserveSize)
	_, _ = rand.Read(content) // It never fails.
	_ = os.WriteFile(path, content, 0o660)
}
