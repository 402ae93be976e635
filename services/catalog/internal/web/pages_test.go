package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// Templates refer to fields by name, so the compiler does not notice when one is renamed. Rendering then stops at
// that field, and the page is cut short.
func TestEveryPageRendersToItsEnd(t *testing.T) {
	cluster := querytest.Cluster{Scans: []querytest.Scan{{
		Namespace: "prod",
		Images: []querytest.Image{
			{
				Ref:        "reg.test/app:1",
				Packages:   querytest.Packages("log4j-core@2.14.1", "<script>@1", "lodash@1"),
				Findings:   []vuln.Finding{querytest.Finding(querytest.Log4Shell, "<script>@1", "2.15.0")},
				Workloads:  []stocktake.Workload{{Namespace: "prod", Kind: "Pod", Name: "shop", Owner: "<script>team"}},
				Unreadable: []sbom.Unreadable{{Path: "/lib/broken.jar", Reason: "not a zip file"}},
				ByTag:      true,
				Unlisted:   1,
			},
			{Ref: "reg.test/app:2", Packages: querytest.Packages("log4j-core@2.17.1", "lodash@1")},
			{Ref: "reg.test/absent:1", NoSBOM: true, Failure: stocktake.ReasonNotFound},
		},
	}}}
	handler := newHandler(cluster.Catalog(t), authenticateLocal)

	tests := []struct {
		path       string
		wantStatus int
		wantText   string
	}{
		{path: "/", wantStatus: http.StatusOK, wantText: "2 of 3"},
		{path: "/find", wantStatus: http.StatusOK, wantText: "What runs this package?"},
		{path: "/find?license=MIT", wantStatus: http.StatusOK, wantText: "Found in 2 images"},
		{
			path:       "/find?package=log4j&version=%3C3&namespace=prod&license=MIT",
			wantStatus: http.StatusOK,
			wantText:   `"/find?package=log4j-core&amp;version=%3c3&amp;namespace=prod&amp;inScope=false&amp;license=MIT"`,
		},
		{path: "/find?package=lodash", wantStatus: http.StatusOK, wantText: "<td>&lt;script&gt;team</td>"},
		{path: "/find?package=CVE-2021-44228", wantStatus: http.StatusOK, wantText: "<td>&lt;script&gt;team</td>"},
		{path: "/find?package=CVE-2021-44228", wantStatus: http.StatusOK, wantText: "<td>2.15.0</td>"},
		{path: "/find?package=CVE-1999-1", wantStatus: http.StatusOK, wantText: "which packages CVE-1999-1 affects"},
		{path: "/find?package=CVE-2021-44228&namespace=none", wantStatus: http.StatusBadRequest, wantText: "no namespace"},
		{path: "/find?package=CVE-2021-44228&version=1", wantStatus: http.StatusBadRequest, wantText: "advisory"},
		{path: "/images?image=app", wantStatus: http.StatusOK, wantText: "2 found"},
		{path: "/images/prod/scan-app-1", wantStatus: http.StatusOK, wantText: "<td>npm</td>"},
		{path: "/images/prod/scan-absent-1", wantStatus: http.StatusOK, wantText: "NotFound"},
		{path: "/images/prod/none", wantStatus: http.StatusNotFound, wantText: "prod/none"},
		{path: "/diff", wantStatus: http.StatusOK, wantText: "Compare two images"},
		{path: "/diff?from=app:1&to=app:2", wantStatus: http.StatusOK, wantText: "2 packages differ"},
		{path: "/diff?from=%3Cscript%3E&to=app:2", wantStatus: http.StatusNotFound, wantText: "&lt;script&gt;"},
	}
	for _, tc := range tests {
		t.Run(tc.path, func(t *testing.T) {
			response := httptest.NewRecorder()
			handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://localhost"+tc.path, nil))

			page := strings.TrimSpace(response.Body.String())
			if response.Code != tc.wantStatus {
				t.Errorf("got status %d, want %d", response.Code, tc.wantStatus)
			}
			if !strings.HasSuffix(page, "</html>") {
				t.Errorf("the page is cut short after %q", page[max(len(page)-100, 0):])
			}
			if !strings.Contains(page, tc.wantText) {
				t.Errorf("the page does not contain %q", tc.wantText)
			}
			if strings.Contains(page, "<script") {
				t.Error("the page contains an unescaped script tag")
			}
		})
	}
}
