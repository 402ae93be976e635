// Package httperror gives the errors of the catalog's API and web page their status codes.
package httperror

import (
	"errors"
	"net/http"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

const maxLength = 600

var statusByKind = map[query.ErrorKind]int{
	query.Invalid:       http.StatusBadRequest,
	query.NotFound:      http.StatusNotFound,
	query.Forbidden:     http.StatusForbidden,
	query.NotSearchable: http.StatusConflict,
	query.OutputFailed:  http.StatusBadGateway,
	query.Unavailable:   http.StatusServiceUnavailable,
}

// Error has an HTTP status code, and a message that is safe to show to the caller.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// From gives an error its status code. An unclassified one is an internal server error, with secrets redacted.
func From(err error) *Error {
	if httpErr, ok := errors.AsType[*Error](err); ok {
		return httpErr
	}
	if queryErr, ok := errors.AsType[*query.Error](err); ok {
		return &Error{Status: statusByKind[queryErr.Kind], Message: queryErr.Message}
	}
	return &Error{Status: http.StatusInternalServerError, Message: redact.Text(err.Error(), maxLength)}
}
