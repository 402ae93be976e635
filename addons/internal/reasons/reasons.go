// Package reasons gives an error the reason that a condition reports it with.
package reasons

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
)

// Reason is that of a condition.
type Reason string

// The reasons that every add-on has.
const (
	InvalidSpec       Reason = "InvalidSpec"
	NotPermitted      Reason = "NotPermitted"
	UnknownKind       Reason = "UnknownKind"
	NameTaken         Reason = "NameTaken"
	KubernetesRefused Reason = "KubernetesRefused"
	Retrying          Reason = "Retrying"
)

// The binder's.
const (
	AuthorUnknown       Reason = "AuthorUnknown"
	UnknownInjector     Reason = "UnknownInjector"
	ServiceNotFound     Reason = "ServiceNotFound"
	NoBindingData       Reason = "NoBindingData"
	ApplicationNotFound Reason = "ApplicationNotFound"
	PathNotFound        Reason = "PathNotFound"
	Conflict            Reason = "Conflict"
)

// The composer's.
const (
	ChartUnavailable Reason = "ChartUnavailable"
	InvalidChart     Reason = "InvalidChart"
	InstancesExist   Reason = "InstancesExist"
	RenderFailed     Reason = "RenderFailed"
	DryRunRefused    Reason = "DryRunRefused"
	ReleaseFailed    Reason = "ReleaseFailed"
)

// ConditionError is an error with a reason.
type ConditionError struct {
	Reason  Reason
	Message string
}

func (f *ConditionError) Error() string { return f.Message }

// Errorf returns a finding with the reason.
func (r Reason) Errorf(format string, args ...any) error {
	return &ConditionError{Reason: r, Message: fmt.Sprintf(format, args...)}
}

// Of is the one table from error to reason.
func Of(err error) Reason {
	if found, ok := errors.AsType[*ConditionError](err); ok {
		return found.Reason
	} else if _, ok := errors.AsType[owned.NameTakenError](err); ok {
		return NameTaken
	} else if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return KubernetesRefused
	}
	return Retrying
}
