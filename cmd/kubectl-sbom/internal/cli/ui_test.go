package cli

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestABrowserGetsAPageWhileTheCatalogIsDown(t *testing.T) {
	for accept, want := range map[string]string{
		"text/html,*/*": "<small>no &lt;pod&gt;</small>",
		"*/*":           "The catalog cannot be reached: no <pod>",
	} {
		request, response := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set("Accept", accept)
		showUnreachable(response, request, errors.New("no <pod>"))
		if response.Code != http.StatusBadGateway || !strings.Contains(response.Body.String(), want) {
			t.Errorf("%s gave %d and %q, want %q", accept, response.Code, response.Body, want)
		}
	}
}
