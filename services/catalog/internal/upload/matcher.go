package upload

import (
	"context"
	"errors"
	"net/http"

	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
)

var (
	errNotMatcher = errors.New("the token is not the matcher's")
	errMatcherOff = errors.New("the catalog runs without --matcher: set the chart's matcher.enabled to true")
)

// withMatcherToken cancels its requests when running ends, because a long poll would hold up the server's shutdown.
func (s *server) withMatcherToken(running context.Context, handler http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		current, err := s.secret.get(r.Context())
		switch {
		case err != nil:
			respond(w, r, err)
		case !matchapi.IsToken(bearerToken(r), current.signingKey):
			respond(w, r, errNotMatcher)
		case handler == nil:
			respond(w, r, errMatcherOff)
		default:
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(running, cancel)()
			handler.ServeHTTP(w, r.WithContext(ctx))
		}
	}
}
