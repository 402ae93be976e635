package pull

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/stocktake-k8s/stocktake/internal/report"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// classify returns nil for an error that did not come from a registry, or from the way to it.
func classify(err error) *report.Failure {
	if known, ok := errors.AsType[*report.Failure](err); ok {
		return known
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		switch answer.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return report.Permanent(stocktake.ReasonUnauthorized, "%s", describe(answer))
		case http.StatusNotFound:
			return report.Permanent(stocktake.ReasonNotFound, "%s", describe(answer))
		case http.StatusTooManyRequests:
			return report.Permanent(stocktake.ReasonRateLimited, "%s", describe(answer))
		}
		return report.Transient(stocktake.ReasonRegistryUnavailable, "%s", describe(answer))
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return report.Permanent(stocktake.ReasonRegistryUnavailable, "%v; add its root certificate to the chart's caBundle", untrusted)
	}
	_, request := errors.AsType[*url.Error](err)
	if _, network := errors.AsType[*net.OpError](err); request || network || errors.Is(err, io.ErrUnexpectedEOF) {
		return report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err)
	}
	return nil
}

// describe leaves out the URL and the details, which would crowd the cause out of a report.
func describe(answer *transport.Error) string {
	text := fmt.Sprint(answer.StatusCode, " ", http.StatusText(answer.StatusCode))
	if len(answer.Errors) > 0 {
		text += fmt.Sprintf(" (%s: %.200s)", answer.Errors[0].Code, answer.Errors[0].Message)
	}
	return text
}

// refusals are what each place answered.
type refusals []report.Failure

func (r *refusals) add(place string, err error) {
	failure := *cmp.Or(classify(err), report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err))
	failure.Message = place + ": " + failure.Message
	if !slices.Contains(*r, failure) {
		*r = append(*r, failure)
	}
}

// byPromise orders reasons by how likely it is that waiting, or acting on one, gets the image.
var byPromise = []stocktake.Reason{
	stocktake.ReasonUnsupportedPlatform, stocktake.ReasonNotPullable, stocktake.ReasonRateLimited,
	stocktake.ReasonRegistryUnavailable, stocktake.ReasonUnauthorized, stocktake.ReasonNotFound,
}

// sum has the most promising reason, and every answer, that one first.
func (r refusals) sum() *report.Failure {
	slices.SortStableFunc(r, func(a, b report.Failure) int {
		return slices.Index(byPromise, a.Reason) - slices.Index(byPromise, b.Reason)
	})
	sum, answers := r[0], make([]string, len(r))
	for i, failure := range r {
		answers[i] = failure.Message
	}
	sum.Message = strings.Join(answers, "; ")
	return &sum
}
