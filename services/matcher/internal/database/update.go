package database

import (
	"context"
	"errors"
	"fmt"

	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// followSource looks for a new database at once, then regularly, and sooner after a failure.
func (u *Updater) followSource(ctx context.Context) {
	var last refused
	for failures := 0; ctx.Err() == nil; {
		warning, err := u.update(ctx, &last)
		delay := u.options.UpdateEvery
		if err == nil {
			failures, err = 0, warning
		} else {
			failures++
			delay = u.sourceRetry.Delay(failures)
		}
		if err != nil {
			err = fmt.Errorf("updating from %s: %w", u.source, err)
		}
		u.report(ctx, &u.sourceProblem, err)
		backoff.Sleep(ctx, delay)
	}
}

// update installs the source's archive, if that is new. A warning is a problem that an early retry would not fix.
func (u *Updater) update(ctx context.Context, last *refused) (warning, err error) {
	credentials, err := readCredentials(u.options.CredentialsDir, u.source.host())
	if err != nil {
		return nil, fmt.Errorf("reading the Secret that matcher.database.secretName names: %w", err)
	}
	found, err := u.source.latest(ctx, u.client, credentials)
	if err != nil {
		return nil, hideSecrets(err, credentials)
	}

	current := u.installed()
	switch {
	case u.inUse(found.Checksum):
	case last.checksum == found.Checksum && last.inUse == current:
		err = last.err
	default:
		err = hideSecrets(u.take(ctx, found, current), credentials)
	}

	if _, isRefusal := errors.AsType[refusal](err); !isRefusal {
		return found.warning, err
	}
	*last = refused{checksum: found.Checksum, inUse: current, err: err}
	if _, isOlder := errors.AsType[olderError](err); isOlder && u.installed().imported() {
		return found.warning, nil // People import a database because their mirror does not have it yet.
	}
	return err, nil
}

// take downloads without the lock, so that a slow source does not hold up an import.
func (u *Updater) take(ctx context.Context, found offer, current *local) error {
	// Only the archive can tell whether it is a sample, and so whether it replaces one.
	if current != nil && !current.sample && !found.built.IsZero() && found.built.Before(current.built) {
		return refuse("the database cannot be used: %w", olderError{built: found.built, current: current.built})
	}
	next, err := u.download(ctx, found)
	if err != nil {
		return err
	}

	u.installing.Lock()
	defer u.installing.Unlock()
	if err := u.install(ctx, next); err != nil {
		return err
	}
	u.report(ctx, &u.catalogProblem, u.save(ctx)) // followCatalog tries again.
	return nil
}

// hiddenError has the text of an error without the credentials that a server may have echoed.
type hiddenError struct {
	error
	text string
}

func (e hiddenError) Error() string { return e.text }

func (e hiddenError) Unwrap() error { return e.error }

func hideSecrets(err error, credentials keyring.Keyring) error {
	if err == nil {
		return nil
	}
	return hiddenError{error: err, text: redact.Secrets(err.Error(), credentials.Secrets()...)}
}
