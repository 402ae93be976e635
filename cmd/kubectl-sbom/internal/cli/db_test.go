package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestDBStatusIsNotCertainWithoutACurrentDatabase(t *testing.T) {
	db := &catalogapi.VulnerabilityDatabase{ID: "1", Source: "https://mirror.test"}
	for _, tc := range []struct {
		matching catalogapi.Matching
		format   format
		says     string
		want     error
	}{
		{matching: catalogapi.Matching{Database: db}, says: "Source:   https://mirror.test"},
		{matching: catalogapi.Matching{Database: db, Problem: "404\x1b[2J"}, says: "Problem:  404"},
		{matching: catalogapi.Matching{Database: &catalogapi.VulnerabilityDatabase{Sample: true}}, says: "Sample:"},
		{matching: catalogapi.Matching{Database: db, Stale: true}, says: "too old", want: exitNotCertain},
		{says: "there is no vulnerability database", want: exitNotCertain},
		{matching: catalogapi.Matching{Problem: "off"}, format: formatJSON, says: `"problem": "off"`, want: exitNotCertain},
	} {
		var stdout strings.Builder
		err := (&app{stdout: &stdout, format: tc.format}).printDBStatus(tc.matching)
		got := stdout.String()
		if fmt.Sprint(err) != fmt.Sprint(tc.want) || !strings.Contains(got, tc.says) || strings.Contains(got, "\x1b") {
			t.Errorf("%+v: printed %q and returned %v", tc.matching, got, err)
		}
	}
}

// standInDBCatalog answers an import by the end of its content, and reports an accepted one only when asked again.
func standInDBCatalog(t *testing.T) *cluster.Catalog {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/v1/database/import", func(w http.ResponseWriter, r *http.Request) {
		switch content, _ := io.ReadAll(r.Body); string(content) {
		case "\x1f\x8bgood":
			_, _ = fmt.Fprint(w, `{"id": "new"}`)
		case "\x1f\x8bunanswered":
			<-r.Context().Done()
		default:
			http.Error(w, `{"error": "the matcher refused it"}`, http.StatusUnprocessableEntity)
		}
	})
	var asked atomic.Bool
	mux.HandleFunc("GET /api/v1/database", func(w http.ResponseWriter, _ *http.Request) {
		id := "old"
		if asked.Swap(true) {
			id = "new"
		}
		_, _ = fmt.Fprintf(w, `{"database": {"id": %q}}`, id)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return &cluster.Catalog{URL: testenv.Must(url.Parse(server.URL))(t), Transport: server.Client().Transport}
}

func TestDBImportSaysWhatBecameOfTheFile(t *testing.T) {
	catalog, dir := standInDBCatalog(t), t.TempDir()
	for name, content := range map[string]string{
		"good": "\x1f\x8bgood", "bad": "\x1f\x8bbad", "unanswered": "\x1f\x8bunanswered", "latest.json": "{}", "huge": "",
	} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	testenv.Check(t, os.Truncate(filepath.Join(dir, "huge"), dbarchive.MaxSize+1))

	for name, says := range map[string]string{
		"good":        "ID:       new",
		"bad":         "bad: the matcher refused it",
		"unanswered":  "the matcher has not answered after 50ms",
		"latest.json": "latest.json: it is not a Grype database",
		"huge":        "larger than the limit of 1 GiB",
		"missing":     "no such file",
		".":           "it is a directory",
	} {
		timeout := testenv.Timeout
		if name == "unanswered" {
			timeout = 50 * time.Millisecond
		}
		var stdout strings.Builder
		a := &app{stdout: &stdout, stderr: io.Discard}
		err := a.runDBImport(t.Context(), catalog, filepath.Join(dir, name), timeout)
		if got := fmt.Sprint(stdout.String(), err); (err == nil) != (name == "good") || !strings.Contains(got, says) {
			t.Errorf("%s: got %q, want %q", name, got, says)
		}
	}
}
