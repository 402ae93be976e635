package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ui"
)

func TestBearerTokenPrefersTheHeaderToTheCookie(t *testing.T) {
	tests := []struct{ name, header, cookie, want string }{
		{name: "neither"},
		{name: "header", header: "bearer  abc ", want: "abc"},
		{name: "cookie", cookie: "def", want: "def"},
		{name: "both", header: "Bearer abc", cookie: "def", want: "abc"},
		{name: "another scheme", header: "Basic abc", cookie: "def"},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			request := httptest.NewRequest(http.MethodGet, "/", nil)
			request.Header.Set("Authorization", tc.header)
			if tc.cookie != "" {
				request.AddCookie(&http.Cookie{Name: ui.TokenCookie, Value: tc.cookie})
			}
			if got := bearerToken(request); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestLoginRedirectsOnlyWithinTheCatalog(t *testing.T) {
	tests := []struct{ next, want string }{
		{next: "/find?package=log4j", want: "/find?package=log4j"},
		{next: "https://other.test/images", want: "/images"},
		{next: `/\other.test`, want: "/other.test"},
		{next: "%zz", want: "/"},
	}
	for _, tc := range tests {
		if got := localURL(tc.next); got != tc.want {
			t.Errorf("localURL(%q) = %q, want %q", tc.next, got, tc.want)
		}
	}
}

func TestAPageWithoutATokenShowsTheLoginForm(t *testing.T) {
	// The request is rejected before the catalog or the API server is needed.
	handler := newHandler(nil, newTokenAuthenticator(nil).authenticate)
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/images", nil))

	page := response.Body.String()
	if response.Code != http.StatusUnauthorized || !strings.Contains(page, `name="next" value="/images"`) {
		t.Errorf("got status %d and %s, want status 401 and the login form", response.Code, page)
	}
}
