package author

import (
	"context"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// Rights asks the API server what an author may do in a namespace.
type Rights struct {
	Client    client.Writer
	User      authenticationv1.UserInfo
	Namespace string
}

// Check returns a finding unless one of the verbs is allowed. With no name, that is for every object.
func (r Rights) Check(ctx context.Context, resource meta.Resource, name string, verbs ...string) error {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range r.User.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	for _, verb := range verbs {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: r.User.Username, UID: r.User.UID, Groups: r.User.Groups, Extra: extra,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: r.Namespace, Verb: verb, Group: resource.Group, Version: resource.Version, Resource: resource.Resource, Name: name,
			},
		}}
		if err := r.Client.Create(ctx, review); err != nil || review.Status.Allowed {
			return err
		}
	}
	return reasons.NotPermitted.Errorf("Its author, %s, may not %s %s %s.", r.User.Username, strings.Join(verbs, " or "), kinds.Plural(resource), name)
}
