// Package sqlite implements storage.Database with one SQLite file, which one process uses at a time.
//
// A damaged file is moved to the directory "damaged", and an empty database takes its place. If the damage is found
// while the database is open, every later call fails and Close moves the file, because an empty database would give
// wrong answers to a caller that remembers the old one.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const (
	fileName   = "catalog.db"
	damagedDir = "damaged"
	lockName   = "lock"

	// pragmas sync every commit to disk, and shrink the write-ahead log again after a large transaction.
	pragmas = "_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(full)" +
		"&_pragma=foreign_keys(on)&_pragma=cache_size(-8000)&_pragma=journal_size_limit(16777216)&_txlock=immediate"
	// maxConnections leaves three for searches during a write and an integrity check.
	maxConnections = 5
)

// DB is an open database.
type DB struct {
	packageTables

	file string
	lock *os.File
	pool *sql.DB
	// writeMu queues writers, because SQLite allows only one.
	writeMu sync.Mutex

	// damage is cancelled, with the cause, when the database is found to be damaged.
	damage      context.Context
	markDamaged context.CancelCauseFunc
}

// Open locks dir, and opens or creates the database in it. It does not read the whole file: see Watch.
func Open(ctx context.Context, dir string) (*DB, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	db, err := open(ctx, dir)
	if errors.Is(err, storage.ErrDamaged) {
		return open(ctx, dir) // The first attempt has set the file aside.
	}
	return db, err
}

func open(ctx context.Context, dir string) (*DB, error) {
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	db := &DB{file: filepath.Join(dir, fileName), lock: lock}
	db.packageTables = packageTables{db: db, packages: "packages", terms: "terms"}
	db.damage, db.markDamaged = context.WithCancelCause(context.WithoutCancel(ctx))
	db.pool = newPool(db.file, pragmas)

	if err := db.connect(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", db.file, err), db.Close())
	}
	return db, nil
}

// newPool does not touch the file before the first statement.
func newPool(file, options string) *sql.DB {
	source := url.URL{Scheme: "file", Path: file, RawQuery: options}
	pool, _ := sql.Open("sqlite", source.String()) // It fails only for a driver that is not linked.
	pool.SetMaxOpenConns(maxConnections)
	pool.SetMaxIdleConns(maxConnections)
	return pool
}

// lockDir takes a lock that ends when the file is closed or the process dies.
func lockDir(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o770); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o660)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = errors.New("another catalog is using it")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", dir, err), file.Close())
	}
	return file, nil
}

// Close closes the database, sets it aside if it is damaged, and releases the lock.
func (db *DB) Close() error {
	err := db.pool.Close()
	if db.damage.Err() != nil {
		err = db.setAside()
	}
	return errors.Join(err, db.lock.Close())
}

func (db *DB) setAside() error {
	dir := filepath.Join(filepath.Dir(db.file), damagedDir)
	if err := os.MkdirAll(dir, 0o770); err != nil {
		return err
	}
	target := filepath.Join(dir, "catalog-"+time.Now().UTC().Format("20060102T150405.000000Z")+".db")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		err := os.Rename(db.file+suffix, target+suffix)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	log.FromContext(db.damage).Info(
		"Set a damaged database aside. It will be rebuilt from the stored SBOMs, but only a restore brings back the history",
		"file", target, "cause", context.Cause(db.damage).Error())
	return nil
}
