package vulndb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
)

// The catalog reads only the first bytes of a file.
const first, second = "SQLite format 3\x00 first", "SQLite format 3\x00 second"

// catalog is a Store, with the matcher's client for it.
type catalog struct {
	*dbarchive.Client
	t     *testing.T
	store *Store
}

func start(t *testing.T, dir string) catalog {
	store := testenv.Must(Open(dir))(t)
	server := httptest.NewServer(store.MatcherHandler())
	t.Cleanup(server.Close)
	return catalog{Client: dbarchive.NewClient(server.Client(), server.URL), t: t, store: store}
}

func describe(content string) dbarchive.Archive {
	return dbarchive.Archive{Checksum: output.Checksum([]byte(content)), Source: "https://mirror.test/a b&c"}
}

func (c catalog) save(archive dbarchive.Archive, content string) error {
	return c.Save(c.t.Context(), archive, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))))
}

func expect(want string) func(io.Reader) error {
	return func(body io.Reader) error {
		got, err := io.ReadAll(body)
		if string(got) != want {
			return fmt.Errorf("read %q, want %q", got, want)
		}
		return err
	}
}

// assertHasOnly checks the state, the saved content, and that no other file is left.
func (c catalog) assertHasOnly(archive dbarchive.Archive, content string) {
	c.t.Helper()
	if state := testenv.Must(c.State(c.t.Context()))(c.t); state != (dbarchive.State{Saved: archive}) {
		c.t.Errorf("the state is %+v, want only %+v", state, archive)
	}
	testenv.Check(c.t, c.ReadSaved(c.t.Context(), archive.Checksum, expect(content)))
	if entries := testenv.Must(os.ReadDir(c.store.path))(c.t); len(entries) != 2 {
		c.t.Errorf("the directory has %v", entries)
	}
}

func assertFails(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func TestOnlyTheLastWholeArchiveIsKeptAndItSurvivesARestart(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "vulndb")
	c := start(t, dir)
	testenv.Check(t, c.save(describe(first), first))
	testenv.Check(t, c.save(describe(second), second))
	assertFails(t, c.ReadSaved(t.Context(), describe(first).Checksum, nil), "no such archive")
	assertFails(t, c.save(describe(first), first[:20]), "does not match its checksum")
	assertFails(t, c.save(dbarchive.Archive{Checksum: "../saved.json"}, first), "does not match its checksum")
	c.assertHasOnly(describe(second), second)

	for _, leftover := range []string{atomicfile.Partial + "1", filepath.Base(c.store.pathOf(describe(first).Checksum))} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, leftover), []byte(first), 0o600))
	}
	start(t, dir).assertHasOnly(describe(second), second)
}

func TestAFullDiskKeepsTheEarlierArchive(t *testing.T) {
	c := start(t, t.TempDir())
	testenv.Check(t, c.save(describe(first), first))
	c.store.volume.Space = func() (sbomfile.Space, error) { return sbomfile.Space{Total: 1000, Free: 110}, nil }

	large := second + strings.Repeat("x", 4<<20)
	assertFails(t, c.save(describe(large), large), "enlarge the catalog's PersistentVolumeClaim")
	assertResponse(t, <-c.send(t.Context(), second), http.StatusInsufficientStorage, "enlarge")
	c.assertHasOnly(describe(first), first)
}

func TestADamagedCopyIsForgottenSoThatTheMatcherSavesItAgain(t *testing.T) {
	c := start(t, t.TempDir())
	archive := describe(first)
	testenv.Check(t, c.save(archive, first))
	testenv.Check(t, os.WriteFile(c.store.pathOf(archive.Checksum), []byte(second), 0o600))
	assertFails(t, c.ReadSaved(t.Context(), archive.Checksum, nil), "damaged")
	if state := testenv.Must(c.State(t.Context()))(t); state != (dbarchive.State{}) {
		t.Errorf("the state is %+v", state)
	}

	testenv.Check(t, c.save(archive, first))
	testenv.Check(t, os.WriteFile(filepath.Join(c.store.path, savedFile), []byte(`{"checksum": "sha2`), 0o600))
	if state := testenv.Must(start(t, c.store.path).State(t.Context()))(t); state != (dbarchive.State{}) {
		t.Errorf("after a restart, the state is %+v", state)
	}
}

// send starts an import of unknown length, as the plugin's is.
func (c catalog) send(ctx context.Context, content string) <-chan *httptest.ResponseRecorder {
	done := make(chan *httptest.ResponseRecorder, 1)
	go func() {
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", io.MultiReader(strings.NewReader(content)))
		response := httptest.NewRecorder()
		c.store.ImportHandler().ServeHTTP(response, request)
		done <- response
	}()
	return done
}

// awaitImport waits as the matcher does, and returns the ID of the import that has the content.
func (c catalog) awaitImport(content string) string {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), testenv.Timeout)
	defer cancel()
	for {
		state := testenv.Must(c.State(ctx))(c.t)
		if state.Import.Checksum == describe(content).Checksum {
			return state.Import.ID
		}
		testenv.Check(c.t, c.Wait(ctx, state))
	}
}

func assertResponse(t *testing.T, response *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if response.Code != status || !strings.Contains(response.Body.String(), text) {
		t.Errorf("got %d %s, want %d and %q", response.Code, response.Body, status, text)
	}
}

func TestAnImportIsKeptOnlyIfTheMatcherAcceptsIt(t *testing.T) {
	c := start(t, t.TempDir())
	response := c.send(t.Context(), first)
	id := c.awaitImport(first)
	testenv.Check(t, c.ReadImport(t.Context(), id, expect(first)))
	db := &catalogapi.VulnerabilityDatabase{ID: "new", Source: dbarchive.SourceImported}
	testenv.Check(t, c.Answer(t.Context(), id, dbarchive.Answer{Database: db}))
	assertResponse(t, <-response, http.StatusOK, `"id":"new"`)
	imported := dbarchive.Archive{Checksum: describe(first).Checksum, Source: dbarchive.SourceImported}
	c.assertHasOnly(imported, first)

	response = c.send(t.Context(), second)
	testenv.Check(t, c.Answer(t.Context(), c.awaitImport(second), dbarchive.Answer{Refusal: "it is empty"}))
	assertResponse(t, <-response, http.StatusUnprocessableEntity, `{"error":"the matcher refused it: it is empty"}`)
	start(t, c.store.path).assertHasOnly(imported, first)
}

func TestAnImportThatGetsNoAnswerLeavesNothing(t *testing.T) {
	c := start(t, t.TempDir())
	testenv.Check(t, c.save(describe(first), first))

	earlier := c.send(t.Context(), first)
	earlierID := c.awaitImport(first)
	ctx, hangUp := context.WithCancel(t.Context())
	later := c.send(ctx, second)
	assertResponse(t, <-earlier, http.StatusConflict, "a later import")
	assertFails(t, c.ReadImport(t.Context(), earlierID, nil), "no such archive")
	testenv.Check(t, c.Answer(t.Context(), earlierID, dbarchive.Answer{Database: &catalogapi.VulnerabilityDatabase{}}))
	hangUp()
	<-later
	c.assertHasOnly(describe(first), first)

	deadly := c.send(t.Context(), second)
	id := c.awaitImport(second)
	for range maxAttempts {
		testenv.Check(t, c.ReadImport(t.Context(), id, expect(second)))
	}
	assertFails(t, c.ReadImport(t.Context(), id, nil), "no such archive")
	assertResponse(t, <-deadly, http.StatusBadGateway, "ran out of memory or disk")
	c.assertHasOnly(describe(first), first)
}

func TestABadImportNeverReachesTheMatcher(t *testing.T) {
	c := start(t, t.TempDir())
	testenv.Check(t, c.save(describe(first), first))
	cut := io.MultiReader(strings.NewReader(strings.Repeat(second, 100)), iotest.ErrReader(errors.New("reset")))
	for _, tc := range []struct {
		handler http.Handler
		body    io.Reader
		length  int64
		status  int
		says    string
	}{
		{c.store.ImportHandler(), strings.NewReader(`{"built": 1}`), -1, http.StatusBadRequest, "not a Grype database"},
		{c.store.ImportHandler(), strings.NewReader(""), 0, http.StatusBadRequest, "not a Grype database"},
		{c.store.ImportHandler(), cut, -1, http.StatusBadRequest, "cut short"},
		{c.store.ImportHandler(), strings.NewReader(second), 2 << 30, http.StatusRequestEntityTooLarge, "1 GiB"},
		{TurnedOff(), strings.NewReader(second), -1, http.StatusConflict, "matcher.enabled"},
	} {
		request, response := httptest.NewRequest(http.MethodPost, "/", tc.body), httptest.NewRecorder()
		request.ContentLength = tc.length
		tc.handler.ServeHTTP(response, request)
		assertResponse(t, response, tc.status, tc.says)
	}
	c.assertHasOnly(describe(first), first)
}
