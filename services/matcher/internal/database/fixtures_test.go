package database

import (
	"archive/tar"
	"bytes"
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
)

var (
	monday    = time.Date(2025, 1, 6, 0, 0, 0, 0, time.UTC)
	tuesday   = monday.AddDate(0, 0, 1)
	wednesday = monday.AddDate(0, 0, 2)
)

const markAsSample = "INSERT INTO providers (id) VALUES ('" + grypedb.SampleProvider + "')"

// builtOnce is a database from Grype's builder, as it is published.
var builtOnce = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "database")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path, err := grypedb.Publish(dir, monday, grypedb.Log4Shell()...)
	if err != nil {
		return nil, err
	}
	archive, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	err = extract(bytes.NewReader(archive), &content, maxUnpackedSize)
	return content.Bytes(), err
})

// databaseFile returns a vulnerability.db with Log4Shell, after running SQL statements on it.
func databaseFile(t *testing.T, built time.Time, statements ...string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "vulnerability.db")
	testenv.Check(t, os.WriteFile(path, testenv.Must(builtOnce())(t), 0o600))
	db := testenv.Must(sql.Open("sqlite", path+"?_pragma=synchronous(off)"))(t)
	testenv.Must(db.Exec("UPDATE db_metadata SET build_timestamp = ?", built))(t)
	for _, statement := range statements {
		testenv.Must(db.Exec(statement))(t)
	}
	testenv.Check(t, db.Close())
	return testenv.Must(os.ReadFile(path))(t)
}

func archiveOf(t *testing.T, built time.Time, statements ...string) []byte {
	t.Helper()
	return zstdOf(tarOf(t, entry{name: "vulnerability.db", content: databaseFile(t, built, statements...)}))
}

// entry is a file in a tar archive, or a symbolic link.
type entry struct {
	name, link string
	content    []byte
}

func tarOf(t *testing.T, entries ...entry) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Size: int64(len(e.content)), Mode: 0o644, Linkname: e.link}
		if e.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		testenv.Check(t, w.WriteHeader(header))
		testenv.Must(w.Write(e.content))(t)
	}
	testenv.Check(t, w.Close())
	return archive.Bytes()
}

func zstdOf(content []byte) []byte { return zstd.EncodeTo(nil, content) }

// mirror is a web server with a listing and its archive.
type mirror struct {
	*httptest.Server
	published         atomic.Pointer[publication]
	checks, downloads atomic.Int64
}

type publication struct {
	listing string
	archive http.HandlerFunc
}

func startMirror(t *testing.T) *mirror {
	m := &mirror{}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch published := m.published.Load(); {
	case published != nil && r.URL.Path == "/v6/latest.json":
		m.checks.Add(1)
		_, _ = fmt.Fprint(w, published.listing)
	case published != nil && r.URL.Path == "/v6/db.tar.zst":
		m.downloads.Add(1)
		published.archive(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (m *mirror) publish(built time.Time, archive []byte) {
	m.published.Store(&publication{listing: listingOf(built, archive), archive: serve(archive)})
}

// awaitChecks returns once an update that started after the call has finished.
func (m *mirror) awaitChecks(t *testing.T) {
	t.Helper()
	want := m.checks.Load() + 2
	testenv.Eventually(t, func() error {
		if got := m.checks.Load(); got < want {
			return fmt.Errorf("the listing was read %d times, want %d", got, want)
		}
		return nil
	})
}

func listingOf(built time.Time, archive []byte) string {
	const listing = `{"status": "active", "schemaVersion": "v6.1.3", "built": %q, "path": "db.tar.zst", "checksum": %q}`
	return fmt.Sprintf(listing, formatTime(built), output.Checksum(archive))
}

func serve(content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }
}

// secretDir returns a mounted Secret, given as keys and values in turn.
func secretDir(t *testing.T, pairs ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, pairs[i]), []byte(pairs[i+1]), 0o600))
	}
	return dir
}

// assertError wants no error if text is empty, and else one that contains it.
func assertError(t *testing.T, name string, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%s: got the error %v, want %q", name, err, text)
	}
}
