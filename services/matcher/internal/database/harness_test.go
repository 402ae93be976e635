package database

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anchore/grype/grype"
	"github.com/anchore/grype/grype/db/v6/distribution"
	"github.com/anchore/grype/grype/db/v6/installation"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// standInCatalog takes the place of the catalog's package vulndb, which another service cannot import.
type standInCatalog struct {
	mu      sync.Mutex
	state   dbarchive.State
	files   map[string][]byte
	answers map[string]dbarchive.Answer

	down, full atomic.Bool
	saves      atomic.Int64
}

func newStandInCatalog() *standInCatalog {
	return &standInCatalog{files: map[string][]byte{}, answers: map[string]dbarchive.Answer{}}
}

func (c *standInCatalog) State(context.Context) (dbarchive.State, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.down.Load() {
		return dbarchive.State{}, errors.New("connection refused")
	}
	return c.state, nil
}

// Wait always times out, and soon.
func (c *standInCatalog) Wait(ctx context.Context, _ dbarchive.State) error {
	backoff.Sleep(ctx, 5*time.Millisecond)
	return nil
}

func (c *standInCatalog) ReadSaved(_ context.Context, name string, consume func(io.Reader) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return consume(bytes.NewReader(c.files[name]))
}

func (c *standInCatalog) ReadImport(ctx context.Context, id string, consume func(io.Reader) error) error {
	return c.ReadSaved(ctx, id, consume)
}

func (c *standInCatalog) Save(_ context.Context, archive dbarchive.Archive, content *io.SectionReader) (err error) {
	if c.full.Load() {
		return errors.New("the disk is full")
	}
	c.saves.Add(1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Saved = archive
	c.files[archive.Checksum], err = io.ReadAll(content)
	return err
}

func (c *standInCatalog) Answer(_ context.Context, id string, answer dbarchive.Answer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if answer.Database != nil {
		c.state.Saved = dbarchive.Archive{Checksum: c.state.Import.Checksum, Source: answer.Database.Source}
		c.files[c.state.Saved.Checksum] = c.files[id]
	}
	c.state.Import, c.answers[id] = dbarchive.Import{}, answer
	return nil
}

func (c *standInCatalog) importFile(t *testing.T, content []byte) (answer dbarchive.Answer) {
	t.Helper()
	id := rand.Text()
	c.mu.Lock()
	c.state.Import, c.files[id] = dbarchive.Import{ID: id, Checksum: output.Checksum(content)}, content
	c.mu.Unlock()
	testenv.Eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if answer = c.answers[id]; answer == (dbarchive.Answer{}) {
			return errors.New("the import has no answer")
		}
		return nil
	})
	return answer
}

func (c *standInCatalog) put(t *testing.T, archive []byte) {
	content := io.NewSectionReader(bytes.NewReader(archive), 0, int64(len(archive)))
	testenv.Check(t, c.Save(t.Context(), dbarchive.Archive{Checksum: output.Checksum(archive), Source: "there"}, content))
}

func (c *standInCatalog) awaitSaved(t *testing.T, archive []byte) {
	t.Helper()
	testenv.Eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !bytes.Equal(c.files[c.state.Saved.Checksum], archive) {
			return fmt.Errorf("the catalog has %+v", c.state)
		}
		return nil
	})
}

// matcher is a running Updater, whose databases Grype opens.
type matcher struct {
	*Updater
	uses atomic.Int64
	// rejects makes the engine reject each new database.
	rejects atomic.Bool
	stop    func()
}

func startMatcher(t *testing.T, options Options, catalog *standInCatalog, adjust ...func(*Updater)) *matcher {
	t.Helper()
	options.DataDir, options.UpdateEvery = cmp.Or(options.DataDir, t.TempDir()), 10*time.Millisecond
	m := &matcher{Updater: testenv.Must(New(options, catalog))(t)}
	m.catalogRetry = backoff.Exponential{First: time.Millisecond, Max: 10 * time.Millisecond}
	for _, change := range adjust {
		change(m.Updater)
	}

	ctx, cancel := context.WithCancel(log.IntoContext(t.Context(), logr.Discard()))
	done := make(chan error)
	go func() { done <- m.Run(ctx, m.open) }()
	m.stop = sync.OnceFunc(func() {
		cancel()
		testenv.Check(t, <-done)
	})
	t.Cleanup(m.stop)
	return m
}

func (m *matcher) open(_ context.Context, dir string, _ catalogapi.VulnerabilityDatabase) error {
	if m.rejects.Load() {
		return errors.New("the engine cannot open it")
	}
	config := installation.Config{DBRootDir: dir, ValidateChecksum: true}
	provider, _, err := grype.LoadVulnerabilityDB(distribution.Config{}, config, false)
	if err != nil {
		return err
	}
	m.uses.Add(1)
	return provider.Close()
}

// await waits for a status. A zero time means no database, and an empty text no problem.
func (m *matcher) await(t *testing.T, built time.Time, problem string) (status vuln.Status) {
	t.Helper()
	testenv.Eventually(t, func() error {
		status = m.Status()
		got := cmp.Or(status.Database, &catalogapi.VulnerabilityDatabase{}).Built.Time
		if !got.Equal(built) || !strings.Contains(status.Problem, problem) || (status.Problem == "") != (problem == "") {
			return fmt.Errorf("got %s and the problem %q, want %s and %q", got, status.Problem, built, problem)
		}
		return nil
	})
	return status
}

// assertOnlyTheDatabaseInUseIsLeft stops the matcher, so that no download is under way.
func (m *matcher) assertOnlyTheDatabaseInUseIsLeft(t *testing.T) {
	t.Helper()
	m.stop()
	if entries := testenv.Must(os.ReadDir(m.dir))(t); len(entries) != 1 {
		t.Errorf("the data directory has %d databases", len(entries))
	}
	testenv.Check(t, m.open(t.Context(), m.current.dir, catalogapi.VulnerabilityDatabase{}))
}
