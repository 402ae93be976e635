package web

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ui"
)

const (
	// userTTL is how long a token's user and permissions are cached, and so how long a revoked permission still works.
	userTTL          = 10 * time.Second
	maxCachedUsers   = 1000
	maxLoginFormSize = 64 << 10
)

// authenticator identifies the caller of a request, or rejects the request.
type authenticator func(*http.Request) (query.Caller, error)

// authenticateLocal gives full access on the loopback listener. It checks the Host header to prevent DNS rebinding, in
// which a web site points its host name at a forwarded port.
func authenticateLocal(r *http.Request) (query.Caller, error) {
	if !registries.IsLoopback(r.Host) {
		return nil, &httperror.Error{Status: http.StatusForbidden, Message: "reach this port as localhost or 127.0.0.1"}
	}
	return unrestrictedCaller{}, nil
}

// unrestrictedCaller is a query.Caller that may read everything.
type unrestrictedCaller struct{}

func (unrestrictedCaller) Permissions(context.Context, *query.State) (query.Permissions, error) {
	return query.Permissions{AllScans: true, ListNamespaces: true}, nil
}

// tokenAuthenticator authenticates bearer tokens with TokenReviews.
type tokenAuthenticator struct {
	client client.Writer
	// users maps the SHA-256 hash of a token to its *user.
	users *cache.LRUExpireCache
}

func newTokenAuthenticator(c client.Writer) *tokenAuthenticator {
	return &tokenAuthenticator{client: c, users: cache.NewLRUExpireCache(maxCachedUsers)}
}

func (a *tokenAuthenticator) authenticate(r *http.Request) (query.Caller, error) {
	token := bearerToken(r)
	if token == "" {
		return nil, &httperror.Error{Status: http.StatusUnauthorized, Message: "a Kubernetes bearer token is needed"}
	}
	key := sha256.Sum256([]byte(token))
	if cached, ok := a.users.Get(key); ok {
		return cached.(*user), nil
	}

	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	if err := a.client.Create(r.Context(), review, client.DisableReadYourWritesConsistency); err != nil {
		return nil, fmt.Errorf("creating a TokenReview: %w", err)
	}
	if !review.Status.Authenticated {
		return nil, &httperror.Error{Status: http.StatusUnauthorized, Message: "the cluster does not accept that token"}
	}

	caller := newUser(a.client, review.Status.User)
	a.users.Add(key, caller, userTTL)
	return caller, nil
}

// bearerToken returns the token from the Authorization header or, without that header, from the cookie.
// It returns "" if there is no bearer token.
func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	if cookie, err := r.Cookie(ui.TokenCookie); err == nil && scheme == "" {
		return strings.TrimSpace(cookie.Value)
	}
	return ""
}

// serveLogin stores a token in a cookie, because a link cannot make a browser send a header. It does not
// check the token, since every later request does.
func serveLogin(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxLoginFormSize)
	http.SetCookie(w, &http.Cookie{
		Name:     ui.TokenCookie,
		Value:    url.PathEscape(strings.TrimSpace(r.PostFormValue("token"))),
		Path:     "/",
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		Secure:   r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
	http.Redirect(w, r, localURL(r.PostFormValue("next")), http.StatusSeeOther)
}

func serveLogout(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{Name: ui.TokenCookie, Path: "/", MaxAge: -1})
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// localURL keeps only the path and the query of a URL, so that a redirect to it cannot lead to another site.
func localURL(text string) string {
	parsed, err := url.Parse(text)
	if err != nil {
		return "/"
	}
	local := url.URL{Path: "/" + strings.TrimLeft(parsed.Path, `/\`), RawQuery: parsed.RawQuery}
	return local.String()
}
