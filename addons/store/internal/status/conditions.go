package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// Object is an object of any of the store add-on's kinds.
type Object interface {
	client.Object
	State() (summary *meta.Summary, problem string)
}

// SetCondition sets a condition for the object's current generation.
func SetCondition(
	object Object,
	conditionType string,
	value metav1.ConditionStatus,
	reason reasons.Reason,
	message string,
) {
	summary, _ := object.State()
	lifecycle.SetCondition(object, &summary.Conditions, metav1.Condition{
		Type:    conditionType,
		Status:  value,
		Reason:  string(reason),
		Message: message,
	})
}

// SetFromError sets a condition to False with err's reason and message. If err is nil, it sets the
// condition to True with successReason.
func SetFromError(object Object, conditionType string, successReason reasons.Reason, err *reasons.ConditionError) {
	if err != nil {
		SetCondition(object, conditionType, metav1.ConditionFalse, err.Reason, err.Message)
		return
	}
	SetCondition(object, conditionType, metav1.ConditionTrue, successReason, "")
}

// SetReady sets the Ready condition, the phase and the observed generation. A nil err means ready.
func SetReady(object Object, err *reasons.ConditionError) {
	SetFromError(object, meta.ConditionReady, "Reconciled", err)

	summary, _ := object.State()
	summary.ObservedGeneration = object.GetGeneration()
	switch {
	case object.GetDeletionTimestamp() != nil:
		summary.Phase = meta.PhaseDeleting
	case err != nil:
		summary.Phase = meta.Phase(err.Phase)
	default:
		summary.Phase = meta.PhaseReady
	}
}
