package output

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// ErrUnauthorized means that a registry answered a read with 401. The credentials are wrong, or may only push, or the
// repository does not exist yet and a push would create it. Only a write can tell which.
var ErrUnauthorized = errors.New("unauthorized")

// Classify turns an error from a remote store into a *report.Failure whose message has the secrets removed.
// status is the HTTP status code of the response, or zero if there was no response.
func Classify(err error, status int, secrets []string) error {
	cause := redact.Secrets(err.Error(), secrets...)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		return report.Permanent(stocktake.ReasonUploadFailed,
			"%s; add the server's root certificate to the chart's caBundle", cause)
	case errors.Is(err, http.ErrSchemeMismatch):
		return report.Permanent(stocktake.ReasonUploadFailed,
			"%s; write an S3 endpoint with http://, or list a registry in the chart's registries.plainHTTP", cause)
	case retryable(status):
		return report.Transient(stocktake.ReasonUploadFailed, "%s", cause)
	}
	return report.Permanent(stocktake.ReasonUploadFailed, "%s", cause)
}

func retryable(status int) bool {
	return status == 0 ||
		status == http.StatusRequestTimeout ||
		status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError
}

// WrapRead adds fs.ErrNotExist or fs.ErrPermission to the failure of a read if its HTTP status code says so.
func WrapRead(failure error, status int) error {
	switch status {
	case http.StatusNotFound:
		return fmt.Errorf("%w: %w", fs.ErrNotExist, failure)
	case http.StatusForbidden:
		return fmt.Errorf("%w: %w", fs.ErrPermission, failure)
	}
	return failure
}

// WrapRefused adds ErrRefused to the failure of a write if stores use its HTTP status code to reject an overwrite.
func WrapRefused(failure error, status int) error {
	switch status {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed,
		http.StatusConflict, http.StatusPreconditionFailed:
		return fmt.Errorf("%w: %w", ErrRefused, failure)
	}
	return failure
}
