package authz

import (
	"context"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// Authorizer checks the permissions of a binding's author in one namespace, with SubjectAccessReviews.
type Authorizer struct {
	Client    client.Writer
	User      authenticationv1.UserInfo
	Namespace string
}

// Authorize returns a NotPermitted error unless the user may use at least one of the verbs on the named object. An
// empty name stands for every object of the resource.
func (a Authorizer) Authorize(ctx context.Context, resource meta.Resource, name string, verbs ...string) error {
	for _, verb := range verbs {
		review := a.newReview(resource, name, verb)
		if err := a.Client.Create(ctx, review); err != nil {
			return err
		}
		if review.Status.Allowed {
			return nil
		}
	}
	return reasons.NotPermitted.Errorf("The binding's author, %s, may not %s %s %s.",
		a.User.Username, strings.Join(verbs, " or "), apiresource.GroupResource(resource), name)
}

func (a Authorizer) newReview(resource meta.Resource, name, verb string) *authorizationv1.SubjectAccessReview {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range a.User.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}

	return &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:   a.User.Username,
		UID:    a.User.UID,
		Groups: a.User.Groups,
		Extra:  extra,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: a.Namespace,
			Verb:      verb,
			Group:     resource.Group,
			Version:   resource.Version,
			Resource:  resource.Resource,
			Name:      name,
		},
	}}
}
