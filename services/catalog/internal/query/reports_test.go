package query_test

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestAGapAboutSomeAdvisoriesAppliesOnlyToThem(t *testing.T) {
	withGap := func(kind catalogapi.MatchGapKind) cluster {
		return prodWith(with(app, func(i *querytest.Image) {
			i.MatchGaps = []catalogapi.MatchGap{{Kind: kind, Advisories: []string{log4Shell}}}
		}))
	}
	c := withGap(catalogapi.GapLibraryNotEvaluated)
	ask := func(advisory string) catalogapi.FindingsQuery { return catalogapi.FindingsQuery{Advisory: advisory} }
	runFindingsCases(t, []findingsCase{
		{name: "that advisory", cluster: c, query: ask("cve-2021-44228"), want: notCertain("LibraryNotEvaluated")},
		{name: "another", cluster: c, query: ask(querytest.Likely.ID), want: no},
		{name: "all findings", cluster: c, want: no},
		{name: "a guessed group", cluster: withGap(catalogapi.GapSBOMIncomplete), want: notCertain("SBOMIncomplete")},
	})
}

func TestADatabaseWithoutKEVDataCannotRuleExploitsOut(t *testing.T) {
	c := cluster{Scans: scans{prod}, Matcher: querytest.Matcher{NoKEV: true}}
	exploited := catalogapi.FindingsQuery{KnownExploited: true}
	runFindingsCases(t, []findingsCase{
		{name: "known exploited", cluster: c, query: exploited, want: notCertain("NoExploitData")},
		{name: "all findings", cluster: c, want: answer{Answer: catalogapi.No, Notes: []string{"NoExploitData"}}},
	})
}
