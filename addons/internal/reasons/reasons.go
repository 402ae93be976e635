// Package reasons lists the reasons of the add-ons' conditions, and maps errors to them.
package reasons

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
)

// Reason is the value of a condition's reason field.
type Reason string

// The reasons that all add-ons share.
const (
	InvalidSpec       Reason = "InvalidSpec"
	NotPermitted      Reason = "NotPermitted"
	UnknownKind       Reason = "UnknownKind"
	NameTaken         Reason = "NameTaken"
	KubernetesRefused Reason = "KubernetesRefused"
	Retrying          Reason = "Retrying"
)

// The binder's reasons.
const (
	AuthorUnknown       Reason = "AuthorUnknown"
	UnknownInjector     Reason = "UnknownInjector"
	ServiceNotFound     Reason = "ServiceNotFound"
	NoBindingData       Reason = "NoBindingData"
	ApplicationNotFound Reason = "ApplicationNotFound"
	PathNotFound        Reason = "PathNotFound"
	Conflict            Reason = "Conflict"
)

// The composer's reasons.
const (
	ChartUnavailable Reason = "ChartUnavailable"
	InvalidChart     Reason = "InvalidChart"
	InstancesExist   Reason = "InstancesExist"
	RenderFailed     Reason = "RenderFailed"
	DryRunRefused    Reason = "DryRunRefused"
	ReleaseFailed    Reason = "ReleaseFailed"
	UpgradeHeld      Reason = "UpgradeHeld"
)

// The store add-on's reasons for any of its kinds.
const (
	AdminAPIRefused     Reason = "AdminAPIRefused"
	AdminAPIUnreachable Reason = "AdminAPIUnreachable"
	ClusterNotFound     Reason = "ClusterNotFound"
	ReferenceNotGranted Reason = "ReferenceNotGranted"
	SecretInvalid       Reason = "SecretInvalid"
	SecretNotFound      Reason = "SecretNotFound"
)

// The store add-on's reasons for buckets, keys and admin tokens.
const (
	AliasTaken     Reason = "AliasTaken"
	BucketNotEmpty Reason = "BucketNotEmpty"
	BucketNotFound Reason = "BucketNotFound"
	BucketNotReady Reason = "BucketNotReady"
	BucketTaken    Reason = "BucketTaken"
	KeyExpired     Reason = "KeyExpired"
	KeyNotFound    Reason = "KeyNotFound"
	KeyNotReady    Reason = "KeyNotReady"
	KeyRevoked     Reason = "KeyRevoked"
	KeyTaken       Reason = "KeyTaken"
	TokenInUse     Reason = "TokenInUse"
)

// The store add-on's reasons for clusters and nodes.
const (
	Applying               Reason = "Applying"
	BelowReplicationFactor Reason = "BelowReplicationFactor"
	ConnectFailed          Reason = "ConnectFailed"
	Draining               Reason = "Draining"
	EmptyDir               Reason = "EmptyDir"
	ForeignChangesStaged   Reason = "ForeignChangesStaged"
	Growing                Reason = "Growing"
	HostPathConflict       Reason = "HostPathConflict"
	InUse                  Reason = "InUse"
	NodeNotReady           Reason = "NodeNotReady"
	NoNodes                Reason = "NoNodes"
	NotEnoughNodes         Reason = "NotEnoughNodes"
	SelectorConflict       Reason = "SelectorConflict"
	SeparateLayouts        Reason = "SeparateLayouts"
	SharedHost             Reason = "SharedHost"
	Suspended              Reason = "Suspended"
	Unhealthy              Reason = "Unhealthy"
	Waiting                Reason = "Waiting"
)

// ConditionError is an error that a controller reports in a condition.
type ConditionError struct {
	Reason  Reason
	Message string
	// Phase is the status.phase that goes with the condition. It is empty for kinds that have no phase.
	Phase string
}

func (e *ConditionError) Error() string { return e.Message }

// Errorf returns a ConditionError with this reason.
func (r Reason) Errorf(format string, args ...any) error {
	return &ConditionError{Reason: r, Message: fmt.Sprintf(format, args...)}
}

// Of returns the reason to report for an error. An error of an unknown type is reported as Retrying.
func Of(err error) Reason {
	if conditionErr, ok := errors.AsType[*ConditionError](err); ok {
		return conditionErr.Reason
	}
	if _, ok := errors.AsType[owned.NameTakenError](err); ok {
		return NameTaken
	}
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		return KubernetesRefused
	}
	return Retrying
}
