// Package status turns errors into the conditions and the phase of the store add-on's objects.
package status

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// Errorf returns a condition error that puts an object in the given phase.
func Errorf(phase meta.Phase, reason reasons.Reason, format string, args ...any) *reasons.ConditionError {
	return &reasons.ConditionError{Phase: string(phase), Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Failed returns a condition error that a user has to fix.
func Failed(reason reasons.Reason, format string, args ...any) *reasons.ConditionError {
	return Errorf(meta.PhaseFailed, reason, format, args...)
}

// Pending returns a condition error that may go away without a user's help.
func Pending(reason reasons.Reason, format string, args ...any) *reasons.ConditionError {
	return Errorf(meta.PhasePending, reason, format, args...)
}

// InvalidSpec is Failed with the reason InvalidSpec.
func InvalidSpec(format string, args ...any) *reasons.ConditionError {
	return Failed(reasons.InvalidSpec, format, args...)
}

// Waiting is Pending with the reason Waiting, for a step that is not safe to take yet.
func Waiting(format string, args ...any) *reasons.ConditionError {
	return Pending(reasons.Waiting, format, args...)
}

// HasPhase reports whether err is not nil and has the given phase.
func HasPhase(err *reasons.ConditionError, phase meta.Phase) bool {
	return err != nil && meta.Phase(err.Phase) == phase
}

// FromError converts any error into a condition error that has a phase. It returns nil for nil.
func FromError(err error) *reasons.ConditionError {
	if err == nil {
		return nil
	}
	if conditionErr, ok := errors.AsType[*reasons.ConditionError](err); ok && conditionErr.Phase != "" {
		return conditionErr
	}

	if adminErr, ok := errors.AsType[*admin.Error](err); ok {
		if adminErr.Status == 0 || adminErr.Status >= http.StatusInternalServerError {
			return Pending(reasons.AdminAPIUnreachable, "%v", err)
		}
		return Failed(reasons.AdminAPIRefused, "%v", err)
	}

	reason := reasons.Of(err)
	if reason == reasons.Retrying {
		return Pending(reason, "%v", err)
	}
	return Failed(reason, "%v", err)
}

// DecodeError returns an InvalidSpec error if the object's stored spec has unknown or malformed fields.
func DecodeError(object Object) *reasons.ConditionError {
	if _, problem := object.State(); problem != "" {
		return InvalidSpec("%s", problem)
	}
	return nil
}
