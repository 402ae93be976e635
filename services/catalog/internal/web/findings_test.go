package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/osv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestRoutesOfFindings(t *testing.T) {
	cluster := querytest.Cluster{
		Scans: []querytest.Scan{{Namespace: "prod", Images: []querytest.Image{{
			Ref:       "reg.test/app:1",
			Packages:  querytest.Packages("lodash@4.17.20"),
			Findings:  []vuln.Finding{querytest.Finding(querytest.Log4Shell, "log4j-core@2.14.1", "2.15.0")},
			Workloads: []stocktake.Workload{{Namespace: "prod", Kind: "Pod", Name: "shop", Owner: "=payments"}},
		}}}},
		Exceptions: []*stocktake.VulnerabilityException{querytest.Exception("prod/accepted", "CVE-2030-1")},
	}
	server := httptest.NewServer(newHandler(cluster.Catalog(t), authenticateLocal))
	defer server.Close()

	const record = `{"id": "TEST-1", "affected": [
		{"package": {"ecosystem": "npm", "name": "lodash"}, "versions": ["4.17.20"]}]}`
	for _, tc := range []struct {
		// A request with a body is a POST.
		path, body string
		wantStatus int
		wantText   string
	}{
		{"affected?advisory=cve-2021-44228", "", http.StatusOK, `"versions":["2.15.0"]`},
		{"affected.csv?advisory=cve-2021-44228", "", http.StatusOK, ",'=payments,"},
		{"affected", "", http.StatusBadRequest, "give an advisory"},
		{"find?package=CVE-2021-44228&namespace=prod", "", http.StatusOK, "Searched 1 of 1 image in the namespace prod"},
		{"find.csv?package=CVE-2021-44228", "", http.StatusOK, "\nGHSA-jfh8-c2jp-5v3q,CVE-2021-44228,Critical,"},
		{"find.csv?package=lodash", "", http.StatusOK, ",match,yes,,'=payments\n"},
		{"find?package=CVE-2021-44228,lodash", "", http.StatusBadRequest, "is an advisory"},
		{"affected", record, http.StatusOK, `"verdict":"yes"`},
		{"affected.csv", record, http.StatusOK, "\nTEST-1,"},
		{"affected", "id: TEST-1", http.StatusBadRequest, "JSON"},
		{"affected", record + strings.Repeat(" ", osv.MaxSize), http.StatusRequestEntityTooLarge, "4 MiB"},
		{"vulns?severity=low,high", "", http.StatusOK, `"findings":[],"images":[]`},
		{"vulns?severity=severe", "", http.StatusBadRequest, "not a severity"},
		{"vulns?ownr=payments", "", http.StatusBadRequest, "ownr"},
		{"vulns?owner=%zz", "", http.StatusBadRequest, "escape"},
		{"vulns?owner=nobody", "", http.StatusNotFound, "nobody"},
		{"vulns.csv?target=pod/shop", "", http.StatusOK, ",verdict,yes,Found in 1 image."},
		{"fixes", "", http.StatusOK, `"to":"2.15.0"`},
		{"database", "", http.StatusOK, `{"database":{"id":"current"`},
		{"vulns?owner=", "", http.StatusBadRequest, "is empty"},
		{"vulns?severity=,", "", http.StatusBadRequest, "is empty"},
		{"vulns.csv?kev", "", http.StatusBadRequest, "is empty"},
		{"fixes?target=+", "", http.StatusBadRequest, "is empty"},
		{"exceptions?namespace=", "", http.StatusBadRequest, "is empty"},
		{"find?package=lodash&version=&namespace=", "", http.StatusOK, `"verdict"`},
		{"vulns?target=pod/shop-abc", "", http.StatusNotFound, "a pod goes by its workload"},
		{"exceptions", "", http.StatusOK, `[{"id":"prod/accepted","advisory":"CVE-2030-1"`},
		{"exceptions?owner=payments", "", http.StatusBadRequest, "only parameter"},
		{"database/import", "archive", http.StatusForbidden, "port-forward"},
	} {
		t.Run(tc.path, func(t *testing.T) {
			method := http.MethodGet
			if tc.body != "" {
				method = http.MethodPost
			}
			url := server.URL + "/api/v1/" + tc.path
			request := testenv.Must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(tc.body)))(t)
			response, err := server.Client().Do(request)
			testenv.Check(t, err)
			defer response.Body.Close()

			text := string(testenv.Must(io.ReadAll(response.Body))(t))
			if response.StatusCode != tc.wantStatus || !strings.Contains(text, tc.wantText) {
				t.Errorf("got status %d and %s\nwant %d and %s", response.StatusCode, text, tc.wantStatus, tc.wantText)
			}
		})
	}
}
