package vulndb

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxAttempts stops a file that kills the matcher from doing so after every restart.
const maxAttempts = 3

var (
	errRefused    = errors.New("the matcher refused it")
	errSuperseded = errors.New("a later import took its place")
	errNoAnswer   = fmt.Errorf("the matcher began to load it %d times and never finished: "+
		"see whether its pod ran out of memory or disk", maxAttempts)
)

type pendingImport struct {
	dbarchive.Import
	path     string
	attempts int

	// database and err are set before done is closed.
	database *catalogapi.VulnerabilityDatabase
	err      error
	done     chan struct{}
}

// receiveImport stages a file. The caller must pass the result to awaitAnswer.
func (s *Store) receiveImport(content io.Reader, size int64) (*pendingImport, error) {
	buffered := bufio.NewReader(content)
	if _, err := dbarchive.Sniff(buffered); err != nil {
		return nil, err
	}
	path, checksum, err := s.stage(buffered, size)
	if err != nil {
		return nil, err
	}
	pending := &pendingImport{path: path, done: make(chan struct{})}
	pending.Import = dbarchive.Import{ID: rand.Text(), Checksum: checksum}
	return pending, nil
}

// awaitAnswer offers an import to the matcher, and withdraws it if ctx ends first.
func (s *Store) awaitAnswer(ctx context.Context, pending *pendingImport) (*catalogapi.VulnerabilityDatabase, error) {
	s.mu.Lock()
	if s.pending != nil {
		s.finish(nil, errSuperseded)
	}
	s.pending = pending
	s.notify()
	s.mu.Unlock()

	select {
	case <-pending.done:
	case <-ctx.Done():
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == pending {
		s.finish(nil, ctx.Err())
	}
	return pending.database, pending.err
}

// finish ends the pending import. It needs mu.
func (s *Store) finish(database *catalogapi.VulnerabilityDatabase, err error) {
	_ = os.Remove(s.pending.path) // An accepted file has been renamed, and Open removes one that stays.
	s.pending.database, s.pending.err = database, err
	close(s.pending.done)
	s.pending = nil
	s.notify()
}

func (s *Store) openImport(id string) (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == nil || s.pending.ID != id {
		return nil, errNotFound
	}
	if s.pending.attempts++; s.pending.attempts > maxAttempts {
		s.finish(nil, errNoAnswer)
		return nil, errNotFound
	}
	return os.Open(s.pending.path)
}

// answer ignores an import that has ended. If the matcher accepted that one, it goes on to save the archive itself.
func (s *Store) answer(id string, answer dbarchive.Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == nil || s.pending.ID != id {
		return
	}
	if answer.Database == nil {
		s.finish(nil, fmt.Errorf("%w: %s", errRefused, answer.Refusal))
		return
	}
	err := s.commit(s.pending.path, dbarchive.Archive{Checksum: s.pending.Checksum, Source: answer.Database.Source})
	if err != nil {
		err = fmt.Errorf("the matcher uses it, but the catalog could not keep a copy: %w", err)
	}
	s.finish(answer.Database, err)
}
