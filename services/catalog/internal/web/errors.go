package web

import (
	"errors"
	"net/http"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

const maxErrorLength = 600

var statusByKind = map[query.ErrorKind]int{
	query.Invalid:       http.StatusBadRequest,
	query.NotFound:      http.StatusNotFound,
	query.Forbidden:     http.StatusForbidden,
	query.NotSearchable: http.StatusConflict,
	query.OutputFailed:  http.StatusBadGateway,
	query.Unavailable:   http.StatusServiceUnavailable,
}

// httpError is an error with an HTTP status code, and a message that is safe to show to the caller.
type httpError struct {
	Status  int
	Message string
}

func (e *httpError) Error() string { return e.Message }

// toHTTPError gives an error its status code. An unclassified one is an internal server error, with secrets redacted.
func toHTTPError(err error) *httpError {
	if httpErr, ok := errors.AsType[*httpError](err); ok {
		return httpErr
	}
	if queryErr, ok := errors.AsType[*query.Error](err); ok {
		return &httpError{Status: statusByKind[queryErr.Kind], Message: queryErr.Message}
	}
	return &httpError{Status: http.StatusInternalServerError, Message: redact.Text(err.Error(), maxErrorLength)}
}

func writeError(w http.ResponseWriter, r *http.Request, httpErr *httpError) {
	if httpErr.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}

	if strings.HasPrefix(r.URL.Path, "/api/") {
		writeJSON(w, httpErr.Status, catalogapi.ErrorResponse{Error: httpErr.Message})
		return
	}
	renderErrorPage(w, r, httpErr)
}
