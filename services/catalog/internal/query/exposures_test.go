package query_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestExposuresFoldAliasesAndLeaveOutWhatIsExcepted(t *testing.T) {
	debians := &catalogapi.Advisory{ID: log4Shell, Source: "debian", Severity: catalogapi.SeverityHigh}
	other := querytest.Image{
		Ref:       "reg.test/other:1",
		Workloads: workloads{querytest.Running("prod", "other"), querytest.Running("prod", "second")},
		Findings:  []vuln.Finding{querytest.Finding(debians, "liblog4j@2"), querytest.Finding(querytest.Likely, "low@1")},
	}
	inBoth := usedBy(java, querytest.Running("dev", "shop"), querytest.Running("prod", "shop"))
	excepted := exceptions{
		querytest.Exception("dev/accepted", log4Shell),
		forImage(querytest.Exception("prod/elsewhere", querytest.Likely.ID), "reg.test/java"),
	}
	exposures := clusterWide(excepted, inBoth, other).View(t, querytest.Caller{}).Exposures()

	var got []string
	for _, namespace := range exposures.Namespaces {
		for _, e := range exposures.In(namespace).Exposures {
			got = append(got, fmt.Sprintf("%s %s %s images=%d kev=%t fixable=%t excepted=%t",
				namespace, e.Name, e.Severity, len(e.Images), e.KnownExploited, e.Fixable, e.Excepted))
		}
	}
	assertEqual(t, []string{
		"dev CVE-2021-44228 Critical images=1 kev=true fixable=true excepted=true",
		"prod CVE-2021-44228 Critical images=2 kev=true fixable=true excepted=false",
		"prod CVE-2026-0001 Low images=1 kev=false fixable=false excepted=false",
	}, got)
	assertEqual(t, querytest.Now.Add(time.Hour), exposures.NextExpiry)
}

func TestANamespaceIsCompleteUnlessAFindingCouldStillTurnUp(t *testing.T) {
	appWith := func(edit func(*querytest.Image)) cluster { return prodWith(with(app, edit)) }
	gap := func(kind catalogapi.MatchGapKind) cluster {
		return appWith(func(i *querytest.Image) { i.MatchGaps = []catalogapi.MatchGap{{Kind: kind}} })
	}
	starting := func(s *kusari.NamespaceScan) { s.Status.UnlistedImages = 1 }
	unmatchedInDev := querytest.Scan{Namespace: "dev", Images: images{{Ref: "reg.test/new:1", NotMatched: true}}}

	complete := map[string]cluster{
		"matched":                  prodWith(app),
		"nothing runs":             prodWith(),
		"deleted":                  {Scans: scans{{Namespace: "dev"}}},
		"another is not matched":   {Scans: scans{prod, unmatchedInDev}},
		"the database is stale":    {Scans: scans{prod}, Matcher: querytest.Matcher{Age: 1000 * time.Hour}},
		"past its end of life":     gap(catalogapi.GapEndOfLife),
		"a file could not be read": appWith(func(i *querytest.Image) { i.Unreadable = []sbom.Unreadable{{Path: "/a"}} }),
	}
	incomplete := map[string]cluster{
		"no database":              {Scans: scans{prod}, Matcher: querytest.Matcher{NoDatabase: true}},
		"no scan":                  {OtherNamespaces: []string{"prod"}},
		"not watched":              {WatchNamespaces: []string{"dev"}},
		"a stale scan":             {Scans: scans{{Namespace: "prod", HeartbeatAge: expired}}},
		"a pod is starting":        {Scans: scans{{Namespace: "prod", Edit: starting}}},
		"no SBOM":                  appWith(func(i *querytest.Image) { i.NoSBOM = true }),
		"an earlier database":      appWith(func(i *querytest.Image) { i.MatchedEarlier = true }),
		"workloads are not listed": appWith(func(i *querytest.Image) { i.Unlisted = 1 }),
		"matching failed":          gap(catalogapi.GapMatcherError),
	}
	for want, cases := range map[bool]map[string]cluster{true: complete, false: incomplete} {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				assertEqual(t, want, c.View(t, querytest.Caller{}).Exposures().In("prod").Complete)
			})
		}
	}
}

func TestExposuresSayWhetherTheScansSelectEveryWorkload(t *testing.T) {
	for selector, want := range map[string]bool{"": false, "tier=web": true} {
		c := targeting(kusari.Target{AllNamespaces: true, LabelSelector: selector})
		assertEqual(t, want, c.View(t, querytest.Caller{}).Exposures().In("prod").PartlyCovered)
	}
}
