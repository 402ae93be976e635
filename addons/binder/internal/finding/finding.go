// Package finding says why a binding is not ready.
package finding

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
)

// Reason is that of a condition.
type Reason string

// The reasons.
const (
	InvalidSpec         Reason = "InvalidSpec"
	AuthorUnknown       Reason = "AuthorUnknown"
	NotPermitted        Reason = "NotPermitted"
	UnknownKind         Reason = "UnknownKind"
	UnknownInjector     Reason = "UnknownInjector"
	ServiceNotFound     Reason = "ServiceNotFound"
	NoBindingData       Reason = "NoBindingData"
	ApplicationNotFound Reason = "ApplicationNotFound"
	PathNotFound        Reason = "PathNotFound"
	Conflict            Reason = "Conflict"
)

// Finding is an error with a reason.
type Finding struct {
	Reason  Reason
	Message string
}

func (f *Finding) Error() string { return f.Message }

// Errorf returns a finding with the reason.
func (r Reason) Errorf(format string, args ...any) error {
	return &Finding{Reason: r, Message: fmt.Sprintf(format, args...)}
}

// ReasonOf is the one table from error to reason.
func ReasonOf(err error) Reason {
	if found, ok := errors.AsType[*Finding](err); ok {
		return found.Reason
	} else if _, ok := errors.AsType[owned.TakenError](err); ok {
		return "NameTaken"
	} else if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return "KubernetesRefused"
	}
	return "Retrying"
}
