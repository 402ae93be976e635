package web

import (
	"net/http"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ui"
)

// writeError responds with JSON to a program, and with a page to a person. A browser asks for HTML when it follows a
// link, even into the API.
func writeError(w http.ResponseWriter, r *http.Request, err error) {
	httpErr := httperror.From(err)
	if httpErr.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}

	if strings.HasPrefix(r.URL.Path, "/api/") && !strings.HasPrefix(r.Header.Get("Accept"), "text/html") {
		writeJSON(w, httpErr.Status, catalogapi.ErrorResponse{Error: httpErr.Message})
		return
	}
	ui.WriteError(w, r, httpErr)
}
