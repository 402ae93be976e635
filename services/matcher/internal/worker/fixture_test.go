package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// standInEngine finds one advisory, named after its database, in a package named after the document. test/integration
// has the real engine and the real catalog.
type standInEngine struct {
	database string
	// blocked is closed when the document "slow" is being matched against the database "old".
	blocked chan struct{}
	closed  atomic.Bool
}

func (e *standInEngine) Match(ctx context.Context, document io.Reader) *vuln.Result {
	name, err := io.ReadAll(document)
	if string(name) == "slow" && e.database == "old" {
		close(e.blocked)
		<-ctx.Done()
	}
	if err := errors.Join(err, ctx.Err()); err != nil || e.closed.Load() {
		return matchapi.Failure(fmt.Sprint(err))
	}
	advisory := &catalogapi.Advisory{ID: e.database}
	finding := vuln.Finding{Advisory: advisory, Package: catalogapi.Package{Name: string(name)}}
	return &vuln.Result{Findings: []vuln.Finding{finding}}
}

// MatchFragment finds nothing in "clean". In "N MiB", it finds a package with a name of that size.
func (e *standInEngine) MatchFragment(ctx context.Context, fragment []byte) *vuln.Result {
	if string(fragment) == "clean" {
		return &vuln.Result{}
	}
	return e.Match(ctx, bytes.NewReader(inflate(fragment)))
}

func inflate(text []byte) []byte {
	var size int
	if _, err := fmt.Sscanf(string(text), "%d MiB", &size); err != nil {
		return text
	}
	return bytes.Repeat([]byte("x"), size<<20)
}

// standInSplit makes a fragment of each word, and cannot read "broken".
func standInSplit(document io.Reader) ([][]byte, error) {
	content, err := io.ReadAll(document)
	if string(content) == "broken" {
		return nil, errors.New("it is not JSON")
	}
	return bytes.Fields(inflate(content)), err
}

func (e *standInEngine) KnownAdvisories(_ context.Context, yield func(string) error) error {
	if e.database == "nameless" {
		return errors.Join(yield("the first of many"), io.ErrUnexpectedEOF)
	}
	return yield(e.database)
}

func (e *standInEngine) Close() error {
	e.closed.Store(true)
	return nil
}

// standInCatalog serves SBOMs whose content is their checksum. It cannot read "missing", drops the connection for the
// first "cut", and refuses the findings of "refused".
type standInCatalog struct {
	sboms []string
	// history is handed out when no SBOM is due.
	history standInHistory

	mu  sync.Mutex
	cut bool
	// got holds what the worker has sent, by "status", "names DATABASE", "DATABASE CHECKSUM", "FORMAT CHECKSUM" or
	// "fragments DATABASE".
	got map[string]string
}

func (c *standInCatalog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if idle := c.serve(w, r); idle {
		<-r.Context().Done()
	}
}

func decode[T any](r *http.Request) (body T) {
	_ = matchapi.Decode(r.Body, &body) // The test then lacks what it waits for.
	return body
}

func (c *standInCatalog) serve(w http.ResponseWriter, r *http.Request) (idle bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch r.URL.Path {
	case matchapi.StatusPath:
		status, id := decode[vuln.Status](r), "none"
		if status.Database != nil {
			id = status.Database.ID
		}
		c.got["status"] = strings.TrimSpace(id + " " + status.Problem)
		_ = matchapi.Encode(w, matchapi.StatusResponse{NeedsAdvisoryNames: c.got["names "+id] == ""})
	case matchapi.AdvisoriesPath:
		names := decode[matchapi.AdvisoryNames](r)
		c.got["names "+names.DatabaseID] += strings.Join(names.Names, ",")
	case matchapi.WorkPath:
		request := decode[matchapi.WorkRequest](r)
		work := matchapi.Work{Checksums: c.pending(request.DatabaseID)}
		if len(work.Checksums) == 0 {
			work = c.history.pending(request, c.got)
		}
		if len(work.Checksums)+len(work.Split)+len(work.Fragments) == 0 {
			return true
		}
		_ = matchapi.Encode(w, work)
	case matchapi.SplitsPath:
		recordSplits(decode[matchapi.Splits](r), c.got)
	case matchapi.FragmentResultsPath:
		c.history.recordResults(w, decode[matchapi.Batch](r), c.got)
	case matchapi.ResultsPath:
		c.putResults(w, decode[matchapi.Batch](r))
	default:
		c.serveDocument(w, strings.TrimPrefix(r.URL.Path, matchapi.DocumentsPath))
	}
	return false
}

func (c *standInCatalog) pending(database string) (checksums []string) {
	for _, checksum := range c.sboms {
		if c.got[database+" "+checksum] == "" && c.got["deferred"] != checksum {
			checksums = append(checksums, checksum)
		}
	}
	return checksums
}

func (c *standInCatalog) serveDocument(w http.ResponseWriter, checksum string) {
	content := zstd.EncodeTo(nil, []byte(checksum))
	switch {
	case checksum == "missing":
		c.got["deferred"] = checksum
		w.WriteHeader(http.StatusNotFound)
	case checksum == "cut" && !c.cut:
		c.cut = true
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = w.Write(content[:len(content)/2])
	default:
		_, _ = w.Write(content)
	}
}

func (c *standInCatalog) putResults(w http.ResponseWriter, batch matchapi.Batch) {
	results, err := batch.Unpack()
	if refused := results["refused"]; err != nil || (refused != nil && len(refused.Findings) > 0) {
		http.Error(w, "no", http.StatusBadRequest)
		return
	}
	for checksum, result := range results {
		for _, finding := range result.Findings {
			c.got[batch.DatabaseID+" "+checksum] += finding.Advisory.ID + " in " + finding.Package.Name
		}
		for _, gap := range result.Gaps {
			c.got[batch.DatabaseID+" "+checksum] += string(gap.Kind)
		}
	}
}

type fixture struct {
	*Worker
	catalog *standInCatalog
	engines map[string]*standInEngine
	problem atomic.Value
}

func newFixture(t *testing.T, sboms ...string) *fixture {
	f := &fixture{catalog: &standInCatalog{sboms: sboms, got: map[string]string{}}, engines: map[string]*standInEngine{}}
	f.problem.Store("")
	server := httptest.NewServer(f.catalog)
	t.Cleanup(server.Close)
	f.Worker = New(Options{
		Catalog: matchapi.Client{URL: server.URL, HTTP: server.Client()},
		Open: func(dir string) (Engine, error) {
			if dir == "corrupt" {
				return nil, io.ErrUnexpectedEOF
			}
			f.engines[dir] = &standInEngine{database: dir, blocked: make(chan struct{})}
			return f.engines[dir], nil
		},
		Split:          standInSplit,
		FragmentFormat: "v1",
		Status:         func() vuln.Status { return vuln.Status{Problem: f.problem.Load().(string)} },
		Concurrency:    2,
		Log:            logr.Discard(),
	})
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) use(t *testing.T, database string) error {
	return f.Use(t.Context(), database, catalogapi.VulnerabilityDatabase{ID: database})
}

func (f *fixture) await(t *testing.T, want map[string]string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		f.catalog.mu.Lock()
		defer f.catalog.mu.Unlock()
		if diff := cmp.Diff(want, f.catalog.got); diff != "" {
			return errors.New(diff)
		}
		return nil
	})
}
