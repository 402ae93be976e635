// Package worker is the matcher's side of package matchapi. It reports which database is in use (status.go), matches
// the SBOMs that the catalog hands out (session.go, batch.go), and splits and matches those of past images
// (fragments.go). It keeps no state of its own: the catalog knows what is left to do.
package worker

import (
	"context"
	"crypto/rand"
	"io"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"

	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Engine matches against one database. Package engine documents the methods.
type Engine interface {
	Match(ctx context.Context, document io.Reader) *vuln.Result
	MatchFragment(ctx context.Context, fragment []byte) *vuln.Result
	KnownAdvisories(ctx context.Context, yield func(name string) error) error
	Close() error
}

// Options holds what a Worker needs.
type Options struct {
	Catalog matchapi.Client
	// Open returns the engine for a database's directory.
	Open func(dir string) (Engine, error)
	// Split divides an SBOM into fragments, which are in FragmentFormat.
	Split          func(document io.Reader) ([][]byte, error)
	FragmentFormat string
	// Status returns the status of whatever calls Use.
	Status func() vuln.Status
	// Concurrency is how many SBOMs or fragments are matched at once.
	Concurrency int
	Log         logr.Logger
}

// Worker matches from the first call of Use until Close. Those two must not be called concurrently.
type Worker struct {
	Options
	process string
	// current is nil until there is a database.
	current atomic.Pointer[session]
	// reportMu keeps an older status from overtaking a newer one.
	reportMu sync.Mutex
}

// New returns a Worker that has no database yet.
func New(options Options) *Worker { return &Worker{Options: options, process: rand.Text()} }

// Use switches to the database in dir. When it returns, the previous one is closed. After an error, the previous one
// is still in use.
func (w *Worker) Use(ctx context.Context, dir string, database catalogapi.VulnerabilityDatabase) error {
	engine, err := w.Open(dir)
	if err != nil {
		return err
	}
	w.Close()

	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	next := &session{worker: w, engine: engine, database: database, cancel: cancel}
	w.current.Store(next)
	next.running.Go(func() { next.run(running) })
	// Once an import has returned, no answer may pass for current with the old findings. The session retries a failure.
	_, _ = w.report(ctx)
	return nil
}

// Close stops matching, and closes the database. The results of an unfinished batch are dropped.
func (w *Worker) Close() {
	current := w.current.Load()
	if current == nil {
		return
	}
	current.cancel()
	current.running.Wait()
	if err := current.engine.Close(); err != nil {
		w.Log.Error(err, "Could not close a database")
	}
}
