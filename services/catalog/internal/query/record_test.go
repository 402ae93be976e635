package query_test

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln/osv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestAnOSVRecordIsAnsweredWithoutADatabase(t *testing.T) {
	builtIn := with(app, func(i *querytest.Image) {
		i.Edit = func(s *stocktake.ImageScan) { s.Status.SBOM.Scanner = "scanner" }
	})
	ofAlpine := with(database, func(i *querytest.Image) { i.Distro = &catalogapi.Distro{ID: "alpine"} })
	c := clusterWide(exceptions{querytest.Exception("dev/accepted", "CVE-2030-1")},
		usedBy(builtIn, querytest.Running("dev", "site"), querytest.Running("prod", "shop")),
		usedBy(ofAlpine, querytest.Running("dev", "db")))
	c.Matcher.NoDatabase = true
	catalog := c.Catalog(t)

	const (
		lodash     = `"package": {"ecosystem": "npm", "name": "lodash"}, `
		redis      = `"package": {"ecosystem": "npm", "name": "redis"}, `
		ssl        = `"package": {"ecosystem": "Debian:12", "name": "ssl"}, `
		ofCommits  = `"ranges": [{"type": "GIT", "events": [{"introduced": "0"}]}]`
		beforeFive = `"ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": "5.0.0"}]}]`
	)
	inProd := catalogapi.FindingsQuery{Namespace: "prod"}
	for _, tc := range []struct {
		affected string
		findingsCase
	}{
		{lodash + beforeFive, findingsCase{name: "affected", want: withExcepted(yes("lodash prod/shop"), 1)}},
		{redis + beforeFive, findingsCase{name: "fixed", want: no}},
		{redis + ofCommits, findingsCase{name: "commits", want: notCertain("RecordNotEvaluated")}},
		{redis + ofCommits, findingsCase{name: "commits of a hidden package", caller: prodTenant, query: inProd, want: no}},
		{ssl + beforeFive, findingsCase{name: "a source package", query: inProd, want: no}},
		{ssl + beforeFive, findingsCase{name: "a source package and another scanner", want: notCertain("SBOMIncomplete")}},
		{ofCommits, findingsCase{name: "no package", want: notCertain("RecordNotEvaluated")}},
		{lodash + beforeFive, findingsCase{
			name: "a filter that cannot match", query: catalogapi.FindingsQuery{KnownExploited: true}, wantErr: query.Invalid,
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			data := `{"id": "TEST-1", "aliases": ["CVE-2030-1"], "affected": [{` + tc.affected + `}]}`
			view := testenv.Must(catalog.View(t.Context(), tc.caller))(t)
			result, err := view.AffectedBy(t.Context(), testenv.Must(osv.Parse([]byte(data)))(t), tc.query)
			assertEqual(t, tc.wantErr, kindOf(t, err))
			if err == nil {
				assertEqual(t, tc.want, briefOf(t, result))
			}
		})
	}
}
