package web

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

// maxConcurrentReviews limits the SubjectAccessReviews that are under way for one user.
const maxConcurrentReviews = 16

// The operations that decide what a user sees.
var (
	getScans = &authorizationv1.ResourceAttributes{
		Verb:     "get",
		Group:    kusari.GroupVersion.Group,
		Resource: "namespacescans",
	}
	listPods       = &authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods"}
	listNamespaces = &authorizationv1.ResourceAttributes{Verb: "list", Resource: "namespaces"}
)

// action is an operation on one object, on one namespace or, with neither, on the whole cluster.
type action struct {
	operation       *authorizationv1.ResourceAttributes
	namespace, name string
}

// user is a query.Caller whose permissions are checked with SubjectAccessReviews.
type user struct {
	client client.Writer
	info   authenticationv1.UserInfo

	// mu is held while reviews are under way, so that concurrent requests do not repeat them.
	mu sync.Mutex
	// allowed holds the results of earlier reviews. They expire together with the user's cache entry.
	allowed map[action]bool
}

func newUser(c client.Writer, info authenticationv1.UserInfo) *user {
	return &user{client: c, info: info, allowed: map[action]bool{}}
}

// Permissions implements query.Caller. It asks about single scans and namespaces only if the user lacks the permission
// for the whole cluster.
func (u *user) Permissions(ctx context.Context, state *query.State) (query.Permissions, error) {
	u.mu.Lock()
	defer u.mu.Unlock()

	clusterWide := []action{{operation: getScans}, {operation: listPods}, {operation: listNamespaces}}
	if err := u.reviewAll(ctx, clusterWide); err != nil {
		return query.Permissions{}, err
	}
	p := query.Permissions{
		AllScans:       u.allowed[action{operation: getScans}],
		ListNamespaces: u.allowed[action{operation: listNamespaces}],
	}
	if p.AllScans {
		return p, nil
	}
	p.AllPods = u.allowed[action{operation: listPods}]

	scans := map[types.UID]action{}
	for _, scan := range state.Scans {
		scans[scan.UID] = action{operation: getScans, namespace: scan.Namespace, name: scan.Name}
	}
	var err error
	p.Scans, err = allowedKeys(ctx, u, scans)
	if err != nil || p.AllPods {
		return p, err
	}

	namespaces := map[string]action{}
	for _, namespace := range state.Namespaces {
		namespaces[namespace.Name] = action{operation: listPods, namespace: namespace.Name}
	}
	p.PodsIn, err = allowedKeys(ctx, u, namespaces)
	return p, err
}

// allowedKeys returns the keys of the actions that the user may take.
func allowedKeys[K comparable](ctx context.Context, u *user, actions map[K]action) (sets.Set[K], error) {
	if err := u.reviewAll(ctx, slices.Collect(maps.Values(actions))); err != nil {
		return nil, err
	}

	keys := sets.New[K]()
	for key, a := range actions {
		if u.allowed[a] {
			keys.Insert(key)
		}
	}
	return keys, nil
}

// reviewAll adds the actions to u.allowed, unless they are there already.
func (u *user) reviewAll(ctx context.Context, actions []action) error {
	actions = slices.DeleteFunc(actions, func(a action) bool {
		_, known := u.allowed[a]
		return known
	})

	results := make([]bool, len(actions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentReviews)
	for i, a := range actions {
		group.Go(func() (err error) {
			results[i], err = u.review(ctx, a)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	for i, a := range actions {
		u.allowed[a] = results[i]
	}
	return nil
}

func (u *user) review(ctx context.Context, a action) (bool, error) {
	// Create decodes the response into the review, so the review must share no memory.
	attributes := a.operation.DeepCopy()
	attributes.Namespace = a.namespace
	attributes.Name = a.name
	info := u.info.DeepCopy()

	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: attributes,
		User:               info.Username,
		UID:                info.UID,
		Groups:             info.Groups,
		Extra:              map[string]authorizationv1.ExtraValue{},
	}}
	for key, values := range info.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := u.client.Create(ctx, review, client.DisableReadYourWritesConsistency); err != nil {
		return false, fmt.Errorf("creating a SubjectAccessReview: %w", err)
	}
	return review.Status.Allowed, nil
}
