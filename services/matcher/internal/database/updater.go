// Package database gives the matcher its vulnerability database, and keeps it current.
//
// An archive comes from the catalog, which has the last good one and any file that a user imports (catalog.go), or from
// a listing or a registry (update.go). Each is unpacked, verified and indexed in a directory of its own (install.go),
// so the database in use is not touched until the new one has taken its place.
package database

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const maxProblemLength = 600

// Archives is the catalog's copies of archives. A *dbarchive.Client implements it, and documents the methods.
type Archives interface {
	State(ctx context.Context) (dbarchive.State, error)
	Wait(ctx context.Context, seen dbarchive.State) error
	ReadSaved(ctx context.Context, checksum string, consume func(io.Reader) error) error
	ReadImport(ctx context.Context, id string, consume func(io.Reader) error) error
	Save(ctx context.Context, archive dbarchive.Archive, content *io.SectionReader) error
	Answer(ctx context.Context, id string, answer dbarchive.Answer) error
}

// UseFunc opens the Grype database root at dir, and stops using the earlier one, which is then deleted. An error
// rejects the new database. Calls never overlap.
type UseFunc = func(ctx context.Context, dir string, db catalogapi.VulnerabilityDatabase) error

// Updater decides which database is in use.
type Updater struct {
	options  Options
	dir      string
	archives Archives
	// source is nil if databases are only imported.
	source source
	client *http.Client
	use    UseFunc

	catalogRetry, sourceRetry backoff.Exponential

	// installing is held to change the database, and to bring the catalog's copy into line with it.
	installing sync.Mutex
	// unsaved is true from a change of database until the catalog is known to have it. It needs installing.
	unsaved bool
	// refusedSaved is the catalog's copy, if that cannot be used. It needs installing.
	refusedSaved refused

	// mu guards the rest, and is never held for long.
	mu sync.Mutex
	// current is written with installing held too, so either lock is enough to read it.
	current *local
	// catalogIsEmpty is true if the catalog had neither a saved archive nor an import when it was last asked.
	catalogIsEmpty                bool
	catalogProblem, sourceProblem string
}

// refused remembers an archive, so that it is not downloaded and unpacked only to be refused again.
type refused struct {
	checksum string
	// inUse is the database at the time. Another one can change the decision.
	inUse *local
	err   error
}

// New validates the options, and returns an updater that has no database yet.
func New(options Options, archives Archives) (*Updater, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	from, err := options.source()
	return &Updater{
		options:      options,
		dir:          filepath.Join(options.DataDir, "databases"),
		archives:     archives,
		source:       from,
		client:       newHTTPClient(stallTimeout),
		catalogRetry: backoff.Exponential{First: 500 * time.Millisecond, Max: 30 * time.Second},
		sourceRetry:  backoff.Exponential{First: 10 * time.Second, Max: min(15*time.Minute, options.UpdateEvery)},
	}, err
}

// Run passes each new database to use, until ctx ends. It fails only if the data directory cannot be written.
func (u *Updater) Run(ctx context.Context, use UseFunc) error {
	u.use = use
	if err := os.RemoveAll(u.dir); err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}
	if err := os.MkdirAll(u.dir, 0o700); err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}

	// The source waits for the catalog's copy. That saves a download, and stops a mirror that lags from undoing an
	// import.
	var loops sync.WaitGroup
	u.followCatalog(ctx, sync.OnceFunc(func() {
		if u.source != nil {
			loops.Go(func() { u.followSource(ctx) })
		}
	}))
	loops.Wait()
	return nil
}

// Status describes the database in use, and what is wrong. It does not block.
func (u *Updater) Status() vuln.Status {
	u.mu.Lock()
	defer u.mu.Unlock()
	problems := slices.DeleteFunc([]string{u.sourceProblem, u.catalogProblem}, func(p string) bool { return p == "" })
	status := vuln.Status{Problem: strings.Join(problems, "; ")}
	switch {
	case u.current != nil:
		status.Database = u.databaseOf(u.current)
	case status.Problem != "":
	case u.source == nil && u.catalogIsEmpty:
		status.Problem = "no database URL is set, and none has been imported: run kubectl sbom db import FILE"
	default:
		status.Problem = "the matcher is loading its database"
	}
	return status
}

// report sets one of the problems, or clears it if err is nil. It logs only a change.
func (u *Updater) report(ctx context.Context, problem *string, err error) {
	if ctx.Err() != nil {
		return
	}
	text := ""
	if err != nil {
		text = redact.Text(err.Error(), maxProblemLength)
	}
	u.mu.Lock()
	changed := *problem != text
	*problem = text
	u.mu.Unlock()
	if changed && err != nil {
		log.FromContext(ctx).Info("The vulnerability database has a problem", "cause", text)
	}
}

// installed returns nil if no database is in use.
func (u *Updater) installed() *local {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.current
}

func (u *Updater) inUse(checksum string) bool {
	current := u.installed()
	return current != nil && current.Checksum == checksum
}
