// Package settle is what the store's controllers share: how an error becomes a status, and the
// life of an object that stands for something in Garage.
package settle

import (
	"errors"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// The reasons that several kinds give.
const (
	ReasonInvalidSpec = string(reasons.InvalidSpec)
	ReasonNotGranted  = "ReferenceNotGranted"
	ReasonUnreachable = "AdminAPIUnreachable"
)

// Finding is why an object is not ready.
type Finding struct {
	Phase           meta.Phase
	Reason, Message string
}

func (f *Finding) Error() string { return f.Message }

// Refuse returns a finding that needs a person.
func Refuse(reason, format string, args ...any) *Finding {
	return &Finding{Phase: meta.PhaseFailed, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Wait returns a finding that may pass by itself.
func Wait(reason, format string, args ...any) *Finding {
	return &Finding{Phase: meta.PhasePending, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Classify adds Garage's errors, and a phase, to the reasons that every add-on has. It returns nil for nil.
func Classify(err error) *Finding {
	if found, ok := errors.AsType[*Finding](err); ok || err == nil {
		return found
	}
	if failure, ok := errors.AsType[*admin.Error](err); ok {
		if failure.Status == 0 || failure.Status >= http.StatusInternalServerError {
			return Wait(ReasonUnreachable, "%v", err)
		}
		return Refuse("AdminAPIRefused", "%v", err)
	}
	if reason := reasons.Of(err); reason != reasons.Retrying {
		return Refuse(string(reason), "%v", err)
	}
	return Wait(string(reasons.Retrying), "%v", err)
}

// Object is any of the store's kinds.
type Object interface {
	client.Object
	State() (summary *meta.Summary, problem string)
}

// Set sets a condition, for the object's generation.
func Set(object Object, condition string, status metav1.ConditionStatus, reason, message string) {
	summary, _ := object.State()
	lifecycle.SetCondition(object, &summary.Conditions, metav1.Condition{Type: condition, Status: status, Reason: reason, Message: message})
}

// Hold sets a condition that is true, with the reason, unless there is a finding.
func Hold(object Object, condition, reason string, found *Finding) {
	if found == nil {
		Set(object, condition, metav1.ConditionTrue, reason, "")
	} else {
		Set(object, condition, metav1.ConditionFalse, found.Reason, found.Message)
	}
}

// Conclude sets the phase and Ready.
func Conclude(object Object, found *Finding) {
	summary, _ := object.State()
	summary.ObservedGeneration, summary.Phase = object.GetGeneration(), meta.PhaseReady
	if Hold(object, meta.ConditionReady, "Reconciled", found); found != nil {
		summary.Phase = found.Phase
	}
	if object.GetDeletionTimestamp() != nil {
		summary.Phase = meta.PhaseDeleting
	}
}

// Readable returns a finding for a spec that holds what this version does not know.
func Readable(object Object) *Finding {
	if _, problem := object.State(); problem != "" {
		return Refuse(ReasonInvalidSpec, "%s", problem)
	}
	return nil
}
