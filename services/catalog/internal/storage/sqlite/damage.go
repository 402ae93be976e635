package sqlite

import (
	"context"
	"errors"
	"fmt"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// The first integrity check waits until the catalog has caught up after its start.
const (
	firstCheckDelay = 5 * time.Minute
	checkInterval   = 24 * time.Hour
)

// primaryCodeMask turns one of SQLite's extended result codes into its primary code.
const primaryCodeMask = 0xff

// Watch checks the database's integrity daily. It returns an error as soon as that or any call finds damage, and nil
// when ctx ends.
func (db *DB) Watch(ctx context.Context) error {
	for delay := firstCheckDelay; ; delay = checkInterval {
		select {
		case <-ctx.Done():
			return nil
		case <-db.damage.Done():
			return fmt.Errorf("restarting to rebuild it: %w", context.Cause(db.damage))
		case <-time.After(delay):
		}
		err := db.checkIntegrity(ctx)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "The database's integrity check failed")
		}
	}
}

func (db *DB) checkIntegrity(ctx context.Context) error {
	results, err := selectColumn[string](ctx, db, "PRAGMA quick_check(1)")
	if err != nil || len(results) == 0 || results[0] == "ok" {
		return err
	}
	return db.damaged(fmt.Errorf("its integrity check says %.200q", results[0]))
}

// classify recognizes damage and a full disk. An I/O or permission error is neither.
func (db *DB) classify(err error) error {
	driverErr, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return err
	}
	switch primary := driverErr.Code() & primaryCodeMask; {
	case primary == codes.SQLITE_CORRUPT, primary == codes.SQLITE_NOTADB:
		return db.damaged(err)
	case primary == codes.SQLITE_FULL, driverErr.Code() == codes.SQLITE_IOERR_SHMSIZE:
		return fmt.Errorf("%w: %w", storage.ErrFull, err)
	}
	return err
}

func (db *DB) damaged(cause error) error {
	db.markDamaged(fmt.Errorf("%w: %w", storage.ErrDamaged, cause))
	return context.Cause(db.damage)
}
