package web

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

const (
	tokenCookie = "stocktake-token"
	// remembered is how long a right outlasts its removal.
	remembered = 10 * time.Second
)

type identifier func(*http.Request) (query.Caller, error)

// everyone may read everything.
type everyone struct{}

func (everyone) Readable(_ context.Context, scans []*kusari.NamespaceScan) ([]*kusari.NamespaceScan, error) {
	return scans, nil
}

func (everyone) MayListNamespaces(context.Context) (bool, error) { return true, nil }

// local refuses other hosts' names, which a web page could point at a forwarded port.
func local(r *http.Request) (query.Caller, error) {
	if !registries.IsLoopback(r.Host) {
		return nil, &query.Error{Status: http.StatusForbidden, Text: "reach this port as localhost or 127.0.0.1"}
	}
	return everyone{}, nil
}

// tokens has the API server say who a caller is, and what they may read.
type tokens struct {
	cluster client.Writer
	known   *cache.LRUExpireCache
}

func newTokens(cluster client.Writer) *tokens {
	return &tokens{cluster: cluster, known: cache.NewLRUExpireCache(1000)}
}

func (t *tokens) identify(r *http.Request) (query.Caller, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if cookie, err := r.Cookie(tokenCookie); err == nil && scheme == "" {
		scheme, token = "Bearer", cookie.Value
	}
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return nil, &query.Error{Status: http.StatusUnauthorized, Text: "a Kubernetes bearer token is needed"}
	}
	key := sha256.Sum256([]byte(token))
	if known, ok := t.known.Get(key); ok {
		return known.(*user), nil
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	if err := t.cluster.Create(r.Context(), review, client.DisableReadYourWritesConsistency); err != nil {
		return nil, fmt.Errorf("having the token reviewed: %w", err)
	} else if !review.Status.Authenticated {
		return nil, &query.Error{Status: http.StatusUnauthorized, Text: "the cluster does not accept that token"}
	}
	caller := &user{cluster: t.cluster, info: review.Status.User, answers: map[authorizationv1.ResourceAttributes]bool{}}
	t.known.Add(key, caller, remembered)
	return caller, nil
}

type user struct {
	cluster client.Writer
	info    authenticationv1.UserInfo

	mu      sync.Mutex
	answers map[authorizationv1.ResourceAttributes]bool
}

func (u *user) may(ctx context.Context, action authorizationv1.ResourceAttributes) (bool, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if allowed, asked := u.answers[action]; asked {
		return allowed, nil
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &action, User: u.info.Username, UID: u.info.UID, Groups: u.info.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}}
	for key, values := range u.info.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	asked := action // the answer is decoded over the request
	if err := u.cluster.Create(ctx, review, client.DisableReadYourWritesConsistency); err != nil {
		return false, fmt.Errorf("having the caller's rights reviewed: %w", err)
	}
	u.answers[asked] = review.Status.Allowed
	return review.Status.Allowed, nil
}

func (u *user) Readable(ctx context.Context, scans []*kusari.NamespaceScan) (readable []*kusari.NamespaceScan, err error) {
	get := authorizationv1.ResourceAttributes{Verb: "get", Group: kusari.GroupVersion.Group, Resource: "namespacescans"}
	if all, err := u.may(ctx, get); err != nil {
		return nil, err
	} else if all {
		return scans, nil
	}
	for _, scan := range scans {
		get.Namespace, get.Name = scan.Namespace, scan.Name
		if allowed, err := u.may(ctx, get); err != nil {
			return nil, err
		} else if allowed {
			readable = append(readable, scan)
		}
	}
	return readable, nil
}

func (u *user) MayListNamespaces(ctx context.Context) (bool, error) {
	return u.may(ctx, authorizationv1.ResourceAttributes{Verb: "list", Resource: "namespaces"})
}
