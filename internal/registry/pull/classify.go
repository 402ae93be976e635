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

// maxSourceMessageLength limits what one source contributes to a failure's message, in bytes.
const maxSourceMessageLength = 400

// classify turns an error from a registry or from the network into a failure. It returns nil for any other error.
func classify(err error) *report.Failure {
	// Check this first, because err may also wrap the failure of the library's second try over plain HTTP.
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return report.Permanent(stocktake.ReasonRegistryUnavailable,
			"%v; add its root certificate to the chart's caBundle", untrusted)
	}
	if failure, ok := errors.AsType[*report.Failure](err); ok {
		return failure
	}
	if errors.Is(err, errNoTLS) {
		return report.Permanent(stocktake.ReasonRegistryUnavailable,
			"it does not use TLS; if that is intended, list it in the chart's registries.plainHTTP")
	}
	if response, ok := errors.AsType[*transport.Error](err); ok {
		return classifyResponse(response)
	}
	return classifyNetworkError(err)
}

func classifyResponse(response *transport.Error) *report.Failure {
	// The URL and the error details are left out, because they would push the cause out of a size-limited report.
	text := fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode))
	if len(response.Errors) > 0 {
		text += fmt.Sprintf(" (%s: %s)", response.Errors[0].Code, response.Errors[0].Message)
	}

	code := response.StatusCode
	switch {
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return report.Permanent(stocktake.ReasonUnauthorized, "%s", text)
	case code == http.StatusNotFound:
		return report.Permanent(stocktake.ReasonNotFound, "%s", text)
	case code == http.StatusRequestTimeout, code >= http.StatusInternalServerError:
		return report.Transient(stocktake.ReasonRegistryUnavailable, "%s", text)
	}
	return report.Permanent(stocktake.ReasonRegistryUnavailable, "%s", text)
}

func classifyNetworkError(err error) *report.Failure {
	urlErr, isURLError := errors.AsType[*url.Error](err)
	opErr, isOpError := errors.AsType[*net.OpError](err)

	// The library's message would list an http:// URL, even though strictTransport never sent that request.
	if isURLError && isUnreachable(err) {
		if target, err := url.Parse(urlErr.URL); err == nil {
			return report.Transient(stocktake.ReasonRegistryUnavailable, "cannot reach %s (%v)", target.Host, opErr)
		}
	}
	if isURLError || isOpError || errors.Is(err, io.ErrUnexpectedEOF) {
		return report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err)
	}
	return nil
}

// reasonOf returns "" for an error that classify does not recognise.
func reasonOf(err error) stocktake.Reason {
	if failure := classify(err); failure != nil {
		return failure.Reason
	}
	return ""
}

func isManifestUnknown(err error) bool {
	response, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return false
	}
	// The response to a HEAD request has no body, and so no error code.
	if response.Request != nil && response.Request.Method == http.MethodHead {
		return response.StatusCode == http.StatusNotFound
	}
	return len(response.Errors) > 0 && response.Errors[0].Code == transport.ManifestUnknownErrorCode
}

// isHeadUnsupported reports whether a registry rejected the method HEAD, or answered it without a digest.
func isHeadUnsupported(err error) bool {
	if response, ok := errors.AsType[*transport.Error](err); ok {
		return response.StatusCode == http.StatusMethodNotAllowed
	}
	return classify(err) == nil
}

// isUnreachable reports whether a request could not be sent, as opposed to a response that broke off.
func isUnreachable(err error) bool {
	opErr, ok := errors.AsType[*net.OpError](err)
	return ok && opErr.Op != "read"
}

// sourceFailures collects the distinct failures of all sources.
type sourceFailures []report.Failure

// add records a failure. It redacts the secrets, which some registries echo in their errors.
func (s *sourceFailures) add(from source, err error, secrets []string) {
	failure := *cmp.Or(classify(err), report.Transient(stocktake.ReasonRegistryUnavailable, "%v", err))
	if from.alias {
		failure.Message = "another repository, under whose name the node holds it: " + string(failure.Reason)
	} else {
		cause := redact.Text(redact.Secrets(failure.Message, secrets...), maxSourceMessageLength)
		failure.Message = from.Repository + ": " + cause
		if failure.Reason == stocktake.ReasonRateLimited {
			failure.Registry = from.name.Registry()
		}
	}

	if !slices.Contains(*s, failure) {
		*s = append(*s, failure)
	}
}

// reasonPriority orders the reasons by how likely it is that waiting, or fixing the cause, gets the image.
var reasonPriority = []stocktake.Reason{
	stocktake.ReasonImageTooLarge,
	stocktake.ReasonUnsupportedPlatform,
	stocktake.ReasonNotPullable,
	stocktake.ReasonRateLimited,
	stocktake.ReasonRegistryUnavailable,
	stocktake.ReasonUnauthorized,
	stocktake.ReasonNotFound,
}

// combine returns one failure that has the reason with the highest priority, and all messages in order of
// priority. It is permanent only if every failure with that reason is permanent.
func (s sourceFailures) combine() *report.Failure {
	slices.SortStableFunc(s, func(a, b report.Failure) int {
		return slices.Index(reasonPriority, a.Reason) - slices.Index(reasonPriority, b.Reason)
	})

	combined := s[0]
	var messages []string
	for _, failure := range s {
		messages = append(messages, failure.Message)
		if failure.Reason == combined.Reason && !failure.Permanent {
			combined.Permanent = false
		}
	}
	combined.Message = strings.Join(messages, "; ")
	return &combined
}
