package admit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
)

// hold says, for status, why a scan starts no further Job for now.
type hold string

func (h hold) Error() string { return string(h) }

func (h hold) problem() *statemsg.Problem {
	return &statemsg.Problem{Reason: kusari.ReasonScanning, Message: string(h)}
}

// unbuildable is a mistake in a spec that only the dispatcher can see.
type unbuildable struct{ error }

// creation is the API server's answer to a create.
type creation struct {
	schema.GroupResource
	err error
}

func (c creation) Error() string { return c.err.Error() }

func (c creation) Unwrap() error { return c.err }

// explain translates a failure to start a Job into a Ready reason.
func (r *reconciler) explain(ctx context.Context, image *statemsg.Image, err error) statemsg.Problem {
	if held, ok := errors.AsType[hold](err); ok {
		return *held.problem()
	} else if mistake, ok := errors.AsType[unbuildable](err); ok {
		return statemsg.Problem{Reason: kusari.ReasonBuildFailed, Message: mistake.Error() + "."}
	} else if errors.Is(err, credential.ErrNotAllowed) {
		return statemsg.Problem{Reason: kusari.ReasonRBACInsufficient, Message: err.Error() + "."}
	}
	log.FromContext(ctx).Error(err, "Could not start a Job", "image", image.Refs[0])
	cause := redact.Text(err.Error(), 600)
	switch {
	case apierrors.IsForbidden(err) && r.lacksRight(ctx, err):
		return statemsg.Problem{
			Reason:  kusari.ReasonRBACInsufficient,
			Message: fmt.Sprintf("The dispatcher was refused access, so nothing is scanned: %s. Give its ServiceAccount that right.", cause),
		}
	case apierrors.IsInvalid(err):
		return statemsg.Problem{Reason: kusari.ReasonBuildFailed, Message: fmt.Sprintf("The Job for %s was not accepted: %s", image.Refs[0], cause)}
	}
	return statemsg.Problem{Reason: kusari.ReasonScanning, Message: "No Job can be started for now: " + cause}
}

// lacksRight tells a missing right from a quota, a policy or a terminating namespace, which all
// answer a create with 403 too.
func (r *reconciler) lacksRight(ctx context.Context, forbidden error) bool {
	refused, ok := errors.AsType[creation](forbidden)
	if !ok {
		return true
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: r.settings.Namespace, Verb: "create", Group: refused.Group, Resource: refused.Resource},
	}}
	if err := r.client.Create(ctx, review, client.DisableReadYourWritesConsistency); err != nil {
		return strings.Contains(forbidden.Error(), "cannot create resource")
	}
	return !review.Status.Allowed
}

// mayHaveHappened reports whether a Job's creation failed without a clear refusal.
func mayHaveHappened(err error) bool {
	failed, _ := errors.AsType[creation](err)
	return failed.Group == batchv1.GroupName && !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err)
}

// retryAfter is the wait of a scan that has been refused for a while. It grows only where each try
// is a write, and most for a Job that will be invalid until the spec or a policy is edited.
func retryAfter(err error, refusedFor time.Duration) time.Duration {
	const soonest = 2 * time.Second
	if _, wrote := errors.AsType[creation](err); !wrote {
		return soonest
	} else if apierrors.IsInvalid(err) {
		return min(soonest+2*refusedFor, 5*time.Minute)
	}
	return min(soonest+refusedFor/2, 30*time.Second)
}
