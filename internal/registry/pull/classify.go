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

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// classify returns nil for an error that did not come from a registry, or from the way to it.
func classify(err error) *report.Failure {
	// First, because the error may also hold the refusal to try again without TLS.
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return report.Permanent(stocktake.ReasonRegistryUnavailable, "%v; add its root certificate to the chart's caBundle", untrusted)
	}
	if known, ok := errors.AsType[*report.Failure](err); ok {
		return known
	}
	if errors.Is(err, errPlain) {
		return report.Permanent(stocktake.ReasonRegistryUnavailable, "it does not speak TLS; if that is meant, list it in the chart's registries.plainHTTP")
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		switch answer.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			return report.Permanent(stocktake.ReasonUnauthorized, "%s", describe(answer))
		case http.StatusNotFound:
			return report.Permanent(stocktake.ReasonNotFound, "%s", describe(answer))
		}
		failure := report.Transient(stocktake.ReasonRegistryUnavailable, "%s", describe(answer))
		failure.Permanent = answer.StatusCode < http.StatusInternalServerError && answer.StatusCode != http.StatusRequestTimeout
		return failure
	}
	request, requested := errors.AsType[*url.Error](err)
	failed, network := errors.AsType[*net.OpError](err)
	if requested && unreachable(err) { // the library's text lists each scheme that it asked for, even one that guard replaced
		if to, err := url.Parse(request.URL); err == nil {
			return report.Transient(stocktake.ReasonRegistryUnavailable, "cannot reach %s (%v)", to.Host, failed)
		}
	}
	if requested || network || errors.Is(err, io.ErrUnexpectedEOF) {
		return report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err)
	}
	return nil
}

func unknownManifest(err error) bool {
	answer, ok := errors.AsType[*transport.Error](err)
	return ok && len(answer.Errors) > 0 && answer.Errors[0].Code == transport.ManifestUnknownErrorCode
}

// describe leaves out the URL and the details, which would crowd the cause out of a report.
func describe(answer *transport.Error) string {
	text := fmt.Sprint(answer.StatusCode, " ", http.StatusText(answer.StatusCode))
	if len(answer.Errors) > 0 {
		text += fmt.Sprintf(" (%s: %s)", answer.Errors[0].Code, answer.Errors[0].Message)
	}
	return text
}

// refusals are what each place answered.
type refusals []report.Failure

// add notes an answer without the secrets, which some servers repeat.
func (r *refusals) add(from source, err error, secrets []string) {
	failure := *cmp.Or(classify(err), report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err))
	failure.Message = from.Repository + ": " + redact.Text(redact.Secrets(failure.Message, secrets...), 400)
	if from.alias {
		failure.Message = "another repository, under whose name the node holds it: " + string(failure.Reason)
	} else if failure.Reason == stocktake.ReasonRateLimited {
		failure.Registry = from.name.Registry()
	}
	if !slices.Contains(*r, failure) {
		*r = append(*r, failure)
	}
}

// byPromise orders reasons by how likely it is that waiting, or acting on one, gets the image.
var byPromise = []stocktake.Reason{
	stocktake.ReasonImageTooLarge, stocktake.ReasonUnsupportedPlatform, stocktake.ReasonNotPullable, stocktake.ReasonRateLimited,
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
		sum.Permanent = sum.Permanent && (failure.Permanent || failure.Reason != sum.Reason)
	}
	sum.Message = strings.Join(answers, "; ")
	return &sum
}
