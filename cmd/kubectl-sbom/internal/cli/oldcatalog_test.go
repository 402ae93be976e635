package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(catalogapi.ErrorResponse{Error: message})
}

// oldCatalog has only the routes that every release has. Its find ignores a time, and answers with the given JSON.
func oldCatalog(found string) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/find", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, found) })
	mux.HandleFunc("GET /api/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "the API has no such route")
	})
	return mux
}

func catalogWithoutHistory() *http.ServeMux {
	mux := oldCatalog(`{"verdict": "no", "summary": "Not found in 1 image.", "matches": [], "images": [], "searched": 1}`)
	for _, route := range []string{"GET /api/v1/affected", "POST /api/v1/affected", "GET /api/v1/vulns"} {
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, http.StatusBadRequest, fmt.Sprintf("there is no parameter %q: "+
				"use advisory, target, namespace, owner, severity, fixable, kev, excepted or inScope", "since"))
		})
	}
	return mux
}

func TestEveryCommandAdvisesToUpgradeAnOlderCatalog(t *testing.T) {
	for name, catalog := range map[string]*http.ServeMux{
		"without findings": oldCatalog(`{"matches": [], "images": [], "searched": 1}`),
		"without history":  catalogWithoutHistory(),
	} {
		server := httptest.NewServer(catalog)
		t.Cleanup(server.Close)
		for _, args := range []string{
			"find log --since 1d", "affected CVE-2021-44228 --since 1d", "affected -f - --since 1d", "vulns --since 1d",
			"history deploy/a", "get app:1 --at 1d", "get deploy/a --at 1d", "diff app:1", "diff deploy/a --since 1d",
			"diff a b --since 1d",
		} {
			code, stdout, stderr := runAgainst(t, server, "id: X-1", strings.Fields(args)...)
			if code != exitError || stdout != "" || !strings.Contains(stderr, "upgrade the chart") {
				t.Errorf("%s, %s: got %v, %q and %q", name, args, code, stdout, stderr)
			}
		}
	}
}
