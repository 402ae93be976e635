package admin

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// Go's default client would pass the token on to another port of the same host, as here, and to a subdomain.
func TestARedirectDoesNotTakeTheTokenToAnotherServer(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("the client followed a redirect, with the token %q", request.Header.Get("Authorization"))
	}))
	defer other.Close()

	for _, code := range []int{http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect} {
		server := httptest.NewServer(http.RedirectHandler(other.URL, code))
		c := Client{Endpoint: server.URL, Token: "token", LoadBalanced: true}
		if _, err := c.Status(t.Context()); err == nil {
			t.Errorf("a GET request that was answered with %d succeeded", code)
		}
		if err := c.Apply(t.Context(), 1); err == nil {
			t.Errorf("a POST request that was answered with %d succeeded", code)
		}
		server.Close()
	}
}
