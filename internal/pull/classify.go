package pull

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/stocktake-k8s/stocktake/internal/report"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Classify gives a reason to an error that came from a registry, and returns any other as it is.
func Classify(err error) error {
	if _, known := errors.AsType[*report.Failure](err); known || err == nil {
		return err
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		switch answer.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return report.Permanent(stocktake.ReasonUnauthorized, "%v", err)
		case http.StatusNotFound:
			return report.Permanent(stocktake.ReasonNotFound, "%v", err)
		case http.StatusTooManyRequests:
			return report.Permanent(stocktake.ReasonRateLimited, "%v", err)
		}
		return report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err)
	}
	_, request := errors.AsType[*url.Error](err)
	if _, network := errors.AsType[*net.OpError](err); request || network || errors.Is(err, io.ErrUnexpectedEOF) {
		return report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err)
	}
	return err
}
