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

// Classify turns a remote store's error into a failure that keeps its cause and none of the secrets.
// status is that of the store's answer, or zero if there was none.
func Classify(err error, status int, secrets []string) error {
	cause := redact.Secrets(err.Error(), secrets...)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return report.Permanent(stocktake.ReasonUploadFailed, "%s; add the store's root certificate to the chart's caBundle", cause)
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return report.Permanent(stocktake.ReasonUploadFailed, "%s; write an S3 endpoint with http://, or list a registry in the chart's registries.plainHTTP", cause)
	case status == 0, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return report.Transient(stocktake.ReasonUploadFailed, "%s", cause)
	}
	return report.Permanent(stocktake.ReasonUploadFailed, "%s", cause)
}

// WrapNotFound adds fs.ErrNotExist to the failure of a read that was answered with 404.
func WrapNotFound(failure error, status int) error {
	if status == http.StatusNotFound {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, failure)
	}
	return failure
}

// WrapRefused adds ErrRefused to a failure whose status is one that stores give to an overwrite.
func WrapRefused(failure error, status int) error {
	switch status {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusConflict, http.StatusPreconditionFailed:
		return fmt.Errorf("%w: %w", ErrRefused, failure)
	}
	return failure
}
