package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
)

// maxRestoreAttempts is how often loading the catalog's copy may fail before the source is asked as well.
const maxRestoreAttempts = 3

// errNoState marks a failure to reach the catalog at all. Without the catalog, a database has nothing to match.
var errNoState = errors.New("asking the catalog for its database")

// followCatalog acts on each state of the catalog. It calls restored once the catalog's copy is in use, or cannot be.
func (u *Updater) followCatalog(ctx context.Context, restored func()) {
	for failures, attempts := 0, 0; ctx.Err() == nil; {
		state, err := u.reconcile(ctx)
		u.report(ctx, &u.catalogProblem, err)
		if err != nil && !errors.Is(err, errNoState) {
			attempts++
		}
		_, isRefusal := errors.AsType[refusal](err)
		settled := err == nil || isRefusal
		if settled && state.Import.ID == "" || attempts >= maxRestoreAttempts {
			restored()
		}

		if settled && u.archives.Wait(ctx, state) == nil {
			failures = 0
			continue
		}
		failures++
		backoff.Sleep(ctx, u.catalogRetry.Delay(failures))
	}
}

// reconcile answers an import, or else makes the database in use and the catalog's copy the same.
func (u *Updater) reconcile(ctx context.Context) (dbarchive.State, error) {
	// The state is read under the lock, because one from before an update would bring the earlier database back.
	u.installing.Lock()
	defer u.installing.Unlock()
	state, err := u.archives.State(ctx)
	if err != nil {
		return state, fmt.Errorf("%w: %w", errNoState, err)
	}
	u.mu.Lock()
	u.catalogIsEmpty = state == dbarchive.State{}
	u.mu.Unlock()

	switch {
	case state.Import.ID != "":
		err = u.answerImport(ctx, state.Import)
	case u.inUse(state.Saved.Checksum):
		u.unsaved = false
	case state.Saved.Checksum == "" || u.unsaved:
		err = u.save(ctx)
	default:
		err = u.restore(ctx, state.Saved)
	}
	return state, err
}

// restore loads the catalog's copy. With a database in use, that copy is another matcher's, as during a rollout. The
// two then settle on the newer database, and do not overwrite each other's in turn.
func (u *Updater) restore(ctx context.Context, saved dbarchive.Archive) error {
	if u.refusedSaved.checksum == saved.Checksum && u.current == nil {
		return u.refusedSaved.err
	}
	next, err := u.download(ctx, offer{Archive: saved, read: func(ctx context.Context, to func(io.Reader) error) error {
		return u.archives.ReadSaved(ctx, saved.Checksum, to)
	}})
	if err == nil {
		err = u.install(ctx, next)
	}
	if err == nil {
		u.unsaved = false
		return nil
	}

	err = fmt.Errorf("loading the catalog's copy: %w", err)
	if _, isRefusal := errors.AsType[refusal](err); !isRefusal {
		return err
	}
	if u.current != nil {
		u.unsaved = true
		return u.save(ctx)
	}
	u.refusedSaved = refused{checksum: saved.Checksum, err: err}
	return err
}

// answerImport fails only if the catalog does. Why a file was refused goes to the user who sent it, and is no problem
// of the database in use.
func (u *Updater) answerImport(ctx context.Context, pending dbarchive.Import) error {
	var rejected error
	if !u.inUse(pending.Checksum) {
		next, err := u.download(ctx, offer{
			Archive: dbarchive.Archive{Checksum: pending.Checksum, Source: dbarchive.SourceImported},
			read: func(ctx context.Context, to func(io.Reader) error) error {
				return u.archives.ReadImport(ctx, pending.ID, to)
			},
		})
		if err != nil {
			return fmt.Errorf("importing a file: %w", err)
		}
		rejected = u.install(ctx, next)
	}

	var answer dbarchive.Answer
	if rejected != nil {
		answer.Refusal = redact.Text(rejected.Error(), maxProblemLength)
	} else {
		answer.Database = u.databaseOf(u.current)
	}
	if err := u.archives.Answer(ctx, pending.ID, answer); err != nil {
		return fmt.Errorf("answering an import: %w", err)
	}
	return nil
}

// save sends the archive in use, if there is one, to the catalog. It needs installing.
func (u *Updater) save(ctx context.Context) error {
	if u.current == nil {
		return nil
	}
	file, err := os.Open(u.current.archivePath())
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		err = u.archives.Save(ctx, u.current.Archive, io.NewSectionReader(file, 0, info.Size()))
	}
	if err != nil {
		return fmt.Errorf("saving a copy of the database in the catalog: %w", err)
	}
	u.unsaved = false
	return nil
}
