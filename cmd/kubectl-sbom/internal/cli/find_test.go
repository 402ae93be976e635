package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestFindSendsItsQueryAndExitsWithTheVerdict(t *testing.T) {
	tests := []struct {
		name      string
		args      string
		answer    catalogapi.Answer
		wantQuery string
		wantCode  exitCode
	}{
		{name: "yes", args: "log 1.0", answer: catalogapi.Yes, wantQuery: "package=log+1.0", wantCode: exitYes},
		{name: "no", args: "log -n prod", answer: catalogapi.No, wantQuery: "namespace=prod&package=log", wantCode: exitNo},
		{
			name:      "not certain",
			args:      "--licence MIT --in-scope -o json",
			answer:    catalogapi.NotCertain,
			wantQuery: "inScope=true&license=MIT",
			wantCode:  exitNotCertain,
		},
		{name: "an older catalog gives no verdict", args: "log", wantQuery: "package=log", wantCode: exitError},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			stubCatalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if got, want := r.URL.String(), "/api/v1/find?"+tc.wantQuery; got != want {
					t.Errorf("got a request for %s, want %s", got, want)
				}
				_ = json.NewEncoder(w).Encode(catalogapi.FindResult{Verdict: catalogapi.Verdict{Answer: tc.answer}})
			}))
			defer stubCatalog.Close()

			// With --catalog, find sends nothing to the API server, but it still needs one to be configured.
			args := []string{"find", "--server", stubCatalog.URL, "--catalog", stubCatalog.URL}
			code, output := execute(t, "", append(args, strings.Fields(tc.args)...)...)
			if code != tc.wantCode {
				t.Errorf("got %v and %q, want %v", code, output, tc.wantCode)
			}
		})
	}
}
