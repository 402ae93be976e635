package jobcreator

import (
	"context"
	"errors"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/queue"
)

// maxCauseLength limits the part of a status message that quotes an error.
const maxCauseLength = 600

var (
	errScanChanged = errors.New("the NamespaceScan no longer matches its message on the state stream")
	errNotDue      = errors.New("the image needs no Job now")
)

// blockedError is a status message that says why a scan starts no further Job for now.
type blockedError string

func (e blockedError) Error() string { return string(e) }

// specError is a mistake in a scan's spec that only the dispatcher can detect.
type specError struct{ error }

// createError is a failed create request.
type createError struct {
	resource schema.GroupResource
	err      error
}

func (e createError) Error() string { return e.err.Error() }

func (e createError) Unwrap() error { return e.err }

// problemFor translates a failure to create the Job for ref into the reason and message of the Ready condition.
func (c *Creator) problemFor(ctx context.Context, ref string, err error) condition.Problem {
	if blocked, ok := errors.AsType[blockedError](err); ok {
		return condition.Problem{Reason: kusari.ReasonScanning, Message: blocked.Error()}
	}
	if mistake, ok := errors.AsType[specError](err); ok {
		return condition.Problem{Reason: kusari.ReasonBuildFailed, Message: mistake.Error() + "."}
	}
	if errors.Is(err, credential.ErrNotAllowed) {
		return condition.Problem{Reason: kusari.ReasonRBACInsufficient, Message: err.Error() + "."}
	}

	log.FromContext(ctx).Error(err, "Could not start a Job", "image", ref)
	cause := redact.Text(err.Error(), maxCauseLength)
	switch {
	case apierrors.IsForbidden(err) && c.lacksPermission(ctx, err):
		return condition.Problem{
			Reason: kusari.ReasonRBACInsufficient,
			Message: fmt.Sprintf(
				"The dispatcher was refused access, so nothing is scanned: %s. Give its ServiceAccount that permission.",
				cause),
		}
	case apierrors.IsInvalid(err):
		return condition.Problem{
			Reason:  kusari.ReasonBuildFailed,
			Message: fmt.Sprintf("The Job for %s was not accepted: %s", ref, cause),
		}
	}
	return condition.Problem{Reason: kusari.ReasonScanning, Message: "No Job can be started for now: " + cause}
}

// lacksPermission reports whether RBAC caused a 403. A full quota, an admission policy and a terminating
// namespace also answer a create request with 403.
func (c *Creator) lacksPermission(ctx context.Context, forbidden error) bool {
	failed, isCreate := errors.AsType[createError](forbidden)
	if !isCreate {
		return true
	}

	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Namespace: c.Jobs.Namespace,
		Verb:      "create",
		Group:     failed.resource.Group,
		Resource:  failed.resource.Resource,
	}
	if err := c.Client.Create(ctx, review, client.DisableReadYourWritesConsistency); err != nil {
		return strings.Contains(forbidden.Error(), "cannot create resource")
	}
	return !review.Status.Allowed
}

// jobMayExist reports whether the request to create a Job failed without a definite rejection.
func jobMayExist(err error) bool {
	failed, isCreate := errors.AsType[createError](err)
	rejected := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	return isCreate && failed.resource.Group == batchv1.GroupName && !rejected
}

func backoffFor(err error) queue.Backoff {
	if _, isCreate := errors.AsType[createError](err); !isCreate {
		return queue.BackoffConstant
	}
	if apierrors.IsInvalid(err) {
		return queue.BackoffLong
	}
	return queue.BackoffShort
}
