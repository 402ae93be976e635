package matchserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

const (
	database = "db"
	record   = `{"artifacts":[],"descriptor":{"name":"syft"},"schema":{"version":"16.0.0"}}`
	maxSize  = 1 << 20
)

// fixture is a server with a real store. The tests take the matcher's part, with its real client.
type fixture struct {
	matchapi.Client
	dir   string
	store *sbomstore.Store
	clock *clocktesting.FakeClock
}

func newFixture(t *testing.T) *fixture {
	db := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))(t)
	t.Cleanup(func() { testenv.Check(t, db.Close()) })
	f := &fixture{dir: t.TempDir(), clock: clocktesting.NewFakeClock(time.Now())}
	f.store = testenv.Must(sbomstore.Open(t.Context(), db, f.dir, f.clock))(t)
	server := httptest.NewServer(New(Options{
		Findings: f.store.Findings,
		Files:    f.store.Files,
		Archives: http.NotFoundHandler(),
		Clock:    f.clock,
		Log:      logr.Discard(),
	}))
	t.Cleanup(server.Close)
	f.Client = matchapi.Client{URL: server.URL, HTTP: server.Client()}
	return f
}

func (f *fixture) addSBOM(t *testing.T, packageName string) sbomfile.Name {
	t.Helper()
	const text = `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"type":"library","name":%q}]}`
	content := fmt.Appendf(nil, text, packageName)
	name := sbomfile.Name{Checksum: output.Checksum(content), Format: kusari.FormatCycloneDX}
	testenv.Check(t, f.store.Copy(t.Context(), name, bytes.NewReader(content), maxSize))
	return name
}

func (f *fixture) addRecord(t *testing.T, checksum string) {
	t.Helper()
	testenv.Check(t, f.store.UploadRecord(t.Context(), checksum, strings.NewReader(record), maxSize))
}

// poll returns once the server has answered or is waiting.
func (f *fixture) poll(t *testing.T, process string) <-chan []string {
	t.Helper()
	answer, waiters := make(chan []string, 1), f.clock.Waiters()
	go func() {
		work, err := f.NextWork(t.Context(), matchapi.WorkRequest{Process: process, DatabaseID: database})
		if err != nil && !errors.Is(err, context.Canceled) {
			work.Checksums = []string{err.Error()}
		}
		answer <- work.Checksums
	}()
	testenv.Eventually(t, func() error {
		if len(answer) == 0 && f.clock.Waiters() <= waiters {
			return errors.New("the request has not arrived")
		}
		return nil
	})
	return answer
}

func expectWork(t *testing.T, answer <-chan []string, want ...string) {
	t.Helper()
	if got := <-answer; !slices.Equal(got, want) {
		t.Fatalf("got the work %q, want %q", got, want)
	}
}

func (f *fixture) expectDocument(t *testing.T, checksum, wantPart string) {
	t.Helper()
	content := sbomfile.Decompress(bytes.NewReader(testenv.Must(f.Document(t.Context(), checksum))(t)))
	defer content.Close()
	if got := string(testenv.Must(io.ReadAll(content))(t)); !strings.Contains(got, wantPart) {
		t.Errorf("got the document %s, want one with %s", got, wantPart)
	}
}

// finish posts an empty result, and checks whether the SBOM is then still pending.
func (f *fixture) finish(t *testing.T, checksum string, wantPending bool) {
	t.Helper()
	testenv.Check(t, f.PutResults(t.Context(), database, map[string]*vuln.Result{checksum: {}}))
	if pending := slices.Contains(f.store.Findings.Pending(database, batchSize), checksum); pending != wantPending {
		t.Errorf("pending is %t after the result", pending)
	}
}

func TestAPollEndsWithANewSBOMOrAfterAWhile(t *testing.T) {
	f := newFixture(t)
	answer := f.poll(t, "a")
	f.clock.Step(matchapi.MaxWait)
	expectWork(t, answer)

	answer = f.poll(t, "a")
	name := f.addSBOM(t, "a")
	expectWork(t, answer, name.Checksum)
}

func TestTheAdvisoryNamesAreAskedForOnceForEachDatabase(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	needsNames := func(id string) bool {
		status := vuln.Status{Database: &catalogapi.VulnerabilityDatabase{ID: id}}
		return testenv.Must(f.ReportStatus(ctx, status))(t).NeedsAdvisoryNames
	}
	before := needsNames("first")
	testenv.Check(t, f.PutAdvisoryNames(ctx, matchapi.AdvisoryNames{DatabaseID: "first", Names: []string{"CVE-1"}}))
	if after, next := needsNames("first"), needsNames("second"); !before || after || !next {
		t.Errorf("got %t before, %t after, and %t for the next database", before, after, next)
	}
}

func TestARecordThatArrivesDuringTheMatchHasItRepeated(t *testing.T) {
	f := newFixture(t)
	checksum := f.addSBOM(t, "a").Checksum
	f.expectDocument(t, checksum, "CycloneDX")
	f.addRecord(t, checksum)
	f.finish(t, checksum, true)

	f.expectDocument(t, checksum, "artifacts")
	f.finish(t, checksum, false)
}

func TestADamagedFileIsNeverServed(t *testing.T) {
	f := newFixture(t)
	name := f.addSBOM(t, "a")
	f.addRecord(t, name.Checksum)
	damage := func(name sbomfile.Name) { testenv.Check(t, os.Truncate(filepath.Join(f.dir, name.String()), 20)) }

	damage(sbomfile.RecordOf(name.Checksum))
	f.expectDocument(t, name.Checksum, "CycloneDX")
	damage(name)
	for _, checksum := range []string{name.Checksum, "..%2Fcatalog.db"} {
		if _, err := f.Document(t.Context(), checksum); !errors.Is(err, matchapi.ErrNoDocument) {
			t.Errorf("got %v for %s, want ErrNoDocument", err, checksum)
		}
	}

	other := f.addSBOM(t, "b")
	expectWork(t, f.poll(t, "a"), other.Checksum)
}

func TestAnSBOMThatStopsTheMatcherGetsAGap(t *testing.T) {
	f := newFixture(t)
	checksum := f.addSBOM(t, "a").Checksum
	for i := range maxCrashes {
		expectWork(t, f.poll(t, fmt.Sprint(i)), checksum)
		f.expectDocument(t, checksum, "CycloneDX")
	}
	f.poll(t, "the last")
	if report, ok := f.store.Findings.Snapshot().Of(checksum); !ok || !report.HasFailed() {
		t.Errorf("got the report %+v, want a MatcherError", report)
	}
}

func TestAnInvalidRequestIsRefusedWithItsCause(t *testing.T) {
	f := newFixture(t)
	for body, wantCause := range map[string]string{
		`{"databaseID":`: "unexpected EOF",
		`{}`:             "names no database",
		`{"databaseID":"db","results":{"a":{"findings":[{"advisory":0}]}}}`: "the batch lacks",
	} {
		response, err := f.HTTP.Post(f.URL+matchapi.ResultsPath, "", strings.NewReader(body))
		testenv.Check(t, err)
		message, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != http.StatusBadRequest || !strings.Contains(string(message), wantCause) {
			t.Errorf("%s: got %s, %s", body, response.Status, message)
		}
	}
}
