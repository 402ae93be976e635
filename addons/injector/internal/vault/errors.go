package vault

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/hashicorp/vault/api"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

const maxCauseLength = 400

// ErrExpired reports that a lease or its token has expired or been revoked.
var ErrExpired = errors.New("the lease has expired or been revoked")

// expiredMessages are the messages with which Vault rejects a lease or a token accessor that no longer exists.
var expiredMessages = []string{
	"lease not found", "lease expired", "invalid lease", "invalid accessor", "token not found",
}

// requestError describes a failed request on a single line.
//
// It deliberately does not wrap its cause. If the node plugin returned a context.DeadlineExceeded error, NRI would
// conclude that the plugin had hung.
type requestError struct {
	operation string
	// status is the HTTP status code. It is zero if Vault did not respond.
	status int
	cause  string
}

func (e *requestError) Error() string {
	if e.status == 0 {
		return fmt.Sprintf("%s: Vault did not answer: %s", e.operation, e.cause)
	}
	return fmt.Sprintf("%s: Vault answered %d: %s", e.operation, e.status, e.cause)
}

// newRequestError returns nil if err is nil.
func newRequestError(operation string, err error) error {
	if err == nil {
		return nil
	}

	e := &requestError{operation: operation, cause: err.Error()}
	if response, ok := errors.AsType[*api.ResponseError](err); ok {
		e.status = response.StatusCode
		e.cause = strings.Join(response.Errors, "; ")
	}
	e.cause = redact.Text(e.cause, maxCauseLength)
	return e
}

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*requestError](err)
	return ok && e.status == status
}

// isUnknownRole reports whether a login failed because its role does not exist.
func isUnknownRole(err error) bool {
	return hasStatus(err, http.StatusBadRequest) && strings.Contains(err.Error(), "invalid role name")
}

// translateExpired returns ErrExpired if err says that a lease or token no longer exists, and otherwise returns err.
func translateExpired(err error) error {
	e, ok := errors.AsType[*requestError](err)
	if !ok || e.status != http.StatusBadRequest {
		return err
	}
	for _, message := range expiredMessages {
		if strings.Contains(e.cause, message) {
			return ErrExpired
		}
	}
	return err
}
