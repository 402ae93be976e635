package query_test

import (
	"fmt"
	"strings"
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

func TestARecordIsNotRuledOutWhileASimilarNameIsInItsRange(t *testing.T) {
	logging := with(app, func(i *querytest.Image) {
		i.Packages = []catalogapi.Package{
			{
				Name: "log4j-core", Version: "2.14.1", Group: "org.apache.logging.log4j",
				PURL: "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1",
			},
		}
	})
	view := clusterWide(nil, usedBy(logging, querytest.Running("dev", "site")),
		usedBy(database, querytest.Running("prod", "db"))).View(t, querytest.Caller{})
	entry := func(name, fixed string) string {
		return fmt.Sprintf(`{"package": {"ecosystem": "Maven", "name": %q},
			"ranges": [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": %q}]}]}`, name, fixed)
	}
	var many []string
	for i := range 501 {
		many = append(many, entry(fmt.Sprint("other", i), "1"))
	}

	for _, tc := range []struct {
		name, namespace string
		entries         []string
		want            answer
	}{
		{name: "in the range", entries: []string{entry("log4j", "2.15.0")}, want: notCertain("SimilarName")},
		{
			name:    "a mistyped group",
			entries: []string{entry("org.apache.log4j:log4j-core", "2.15.0")},
			want:    notCertain("SimilarName"),
		},
		{name: "an unrelated group", entries: []string{entry("com.other:log4j-core", "2.15.0")}, want: no},
		{name: "fixed", entries: []string{entry("log4j", "2.14.0")}, want: no},
		{name: "in another namespace", namespace: "prod", entries: []string{entry("log4j", "2.15.0")}, want: no},
		{name: "with its own entry", entries: []string{entry("log4j", "2.15.0"), entry("log4j-core", "2.14.0")}, want: no},
		{name: "too many names", entries: many, want: notCertain("RecordNotEvaluated")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			data := `{"id": "TEST-1", "affected": [` + strings.Join(tc.entries, ",") + `]}`
			record, request := testenv.Must(osv.Parse([]byte(data)))(t), catalogapi.FindingsQuery{Namespace: tc.namespace}
			assertEqual(t, tc.want, briefOf(t, testenv.Must(view.AffectedBy(t.Context(), record, request))(t)))
		})
	}
}
