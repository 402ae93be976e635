package query_test

import (
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

type exceptions = []*stocktake.VulnerabilityException

// clusterWide returns a cluster with the namespaces dev and prod, and one scan of everything.
func clusterWide(excepted exceptions, list ...querytest.Image) cluster {
	return cluster{
		Scans:           scans{{Namespace: "stocktake", Target: &kusari.Target{AllNamespaces: true}, Images: list}},
		OtherNamespaces: []string{"dev", "prod"},
		Exceptions:      excepted,
	}
}

func forImage(e *stocktake.VulnerabilityException, pattern string) *stocktake.VulnerabilityException {
	e.Spec.Image = pattern
	return e
}

func withExcepted(a answer, count int) answer {
	a.Excepted = count
	return a
}

func TestExceptedFindingsAreCountedAndDoNotMatch(t *testing.T) {
	inBoth := usedBy(java, querytest.Running("dev", "shop"), querytest.Running("prod", "shop"))
	inProd := exceptions{querytest.Exception("prod/accepted", log4Shell)}
	everywhere := exceptions{querytest.Exception("stocktake/all", log4Shell)}
	unlisted := with(inBoth, func(i *querytest.Image) { i.Unlisted = 2 })
	mirrored := with(java, func(i *querytest.Image) { i.Ref, i.Content = "mirror.test/java:1", java.Ref })

	runFindingsCases(t, []findingsCase{
		{name: "in one namespace", cluster: clusterWide(inProd, inBoth), want: withExcepted(yes("log4j-core dev/shop"), 1)},
		{
			name:    "asked about that namespace",
			cluster: clusterWide(inProd, inBoth),
			query:   catalogapi.FindingsQuery{Namespace: "prod"},
			want:    withExcepted(no, 1),
		},
		{name: "by the installation", cluster: clusterWide(everywhere, inBoth), want: withExcepted(no, 2)},
		{
			name:    "listed",
			cluster: clusterWide(everywhere, inBoth),
			query:   catalogapi.FindingsQuery{Namespace: "dev", Excepted: true},
			want:    answer{Answer: catalogapi.No, Excepted: 1, Rows: []string{"log4j-core dev/shop stocktake/all"}},
		},
		{
			name:    "workloads that are not listed",
			cluster: clusterWide(inProd, unlisted),
			query:   catalogapi.FindingsQuery{Namespace: "prod"},
			want:    withExcepted(yes("log4j-core /(2 more)"), 1),
		},
		{
			name: "a pattern matches the ref that each namespace uses",
			cluster: cluster{
				Scans:      scans{{Namespace: "prod", Images: images{java}}, {Namespace: "dev", Images: images{mirrored}}},
				Exceptions: exceptions{forImage(querytest.Exception("stocktake/all", log4Shell), "reg.test/*")},
			},
			want: withExcepted(yes("log4j-core dev/shop"), 1),
		},
	})
}

func TestAFindingComesBackWhenItsExceptionExpires(t *testing.T) {
	exception := querytest.Exception("prod/accepted", log4Shell)
	exception.Spec.ExpiresAt.Time = querytest.Now.Add(time.Second)
	catalog := clusterWide(exceptions{exception}, usedBy(java, querytest.Running("prod", "shop"))).Catalog(t)
	view := testenv.Must(catalog.View(t.Context(), querytest.Caller{}))(t)

	findingsCase{want: withExcepted(no, 1)}.check(t, view)
	catalog.Clock = clocktesting.NewFakePassiveClock(exception.Spec.ExpiresAt.Time)
	findingsCase{want: yes("log4j-core prod/shop")}.check(t, view)
}

// tenantCluster has one scan for all. Every name that the tenant of prod must not see contains "secret".
func tenantCluster() cluster {
	private := with(java, func(i *querytest.Image) {
		i.Ref, i.Workloads = "reg.test/secret:1", workloads{owned("dev", "secret-app", "secret-team")}
		i.Findings = append(i.Findings[:1:1], querytest.Finding(querytest.Likely, "secret-library@1", "2"))
		i.MatchGaps = []catalogapi.MatchGap{{Kind: catalogapi.GapEndOfLife, Message: "secret 8 is past its end of life."}}
	})
	shared := usedBy(java, owned("dev", "secret-shop", "secret-team"), owned("prod", "shop", "payments"))
	return clusterWide(exceptions{
		querytest.Exception("dev/secret", log4Shell),
		querytest.Exception("prod/unused", querytest.Unlikely.ID),
		forImage(querytest.Exception("stocktake/secret", querytest.Likely.ID), "reg.test/secret"),
	}, private, shared)
}

var prodTenant = querytest.Caller{OnlyScansIn: []string{}, PodsIn: []string{"prod"}, CannotListNamespaces: true}

func TestATenantLearnsNothingOfOtherNamespacesFromFindings(t *testing.T) {
	c := tenantCluster()
	view := c.View(t, prodTenant)

	all := testenv.Must(view.Vulns(t.Context(), catalogapi.FindingsQuery{Excepted: true}))(t)
	want := answer{Answer: catalogapi.Yes, Missing: []string{"NamespacesHidden"}, Rows: []string{"log4j-core prod/shop"}}
	assertEqual(t, want, briefOf(t, all))
	assertEqual(t, 1, all.Searched)
	for _, hidden := range []string{"secret", `"dev"`, "firstSeen"} {
		if text := string(jsonOf(t, all)); strings.Contains(text, hidden) {
			t.Errorf("the tenant sees %q in %s", hidden, text)
		}
	}
	assertEqual(t, 1, len(testenv.Must(view.Fixes(catalogapi.FindingsQuery{}))(t).Upgrades))

	for _, request := range []catalogapi.FindingsQuery{
		{Owner: "secret-team"}, {Target: "deploy/secret-shop"}, {Target: "secret"},
		{Target: "dev/deploy/secret-shop"}, {Target: "dev/deploy/secret-shop", Namespace: "prod"},
	} {
		findingsCase{query: request, wantErr: query.NotFound}.check(t, view)
	}
	onlyInDev := catalogapi.FindingsQuery{Advisory: querytest.Likely.ID, Namespace: "prod"}
	findingsCase{query: onlyInDev, want: no}.check(t, view)

	admins := testenv.Must(c.View(t, querytest.Caller{}).Affected(t.Context(), askLog4Shell))(t)
	assertEqual(t, querytest.Now, admins.Findings[0].In[0].FirstSeen)
}

func TestFirstSeenDoesNotPredateATenantsOwnScan(t *testing.T) {
	created := querytest.Now.Add(time.Second)
	scan := querytest.Scan{Namespace: "prod", Images: images{java}}
	scan.Edit = func(s *kusari.NamespaceScan) { s.CreationTimestamp.Time = created }
	result := testenv.Must(cluster{Scans: scans{scan}}.View(t, tenant).Affected(t.Context(), askLog4Shell))(t)
	assertEqual(t, created, result.Findings[0].In[0].FirstSeen)
}

func TestFirstSeenDoesNotShowWhenAnotherTenantHadTheSameSBOM(t *testing.T) {
	later := querytest.Now.Add(time.Hour)
	for name, tc := range map[string]struct {
		byTag bool
		edit  func(*stocktake.ImageScan)
		want  time.Time
	}{
		"the image came later": {edit: func(s *stocktake.ImageScan) { s.CreationTimestamp.Time = later }, want: later},
		"the tag moved later": {
			byTag: true, edit: func(s *stocktake.ImageScan) { s.Status.SBOM.CompletedAt.Time = later }, want: later,
		},
		"a rescan of a digest": {
			edit: func(s *stocktake.ImageScan) { s.Status.SBOM.CompletedAt.Time = later }, want: querytest.Now,
		},
	} {
		t.Run(name, func(t *testing.T) {
			own := with(java, func(i *querytest.Image) { i.ByTag, i.Edit = tc.byTag, tc.edit })
			result := testenv.Must(prodWith(own).View(t, tenant).Affected(t.Context(), askLog4Shell))(t)
			assertEqual(t, tc.want, result.Findings[0].In[0].FirstSeen)
		})
	}
}

func TestATenantsOwnScanDoesNotUnlockASharedScansFirstSeen(t *testing.T) {
	c := tenantCluster()
	c.Scans = append(c.Scans, querytest.Scan{Namespace: "prod", Images: images{{Ref: java.Ref, NotMatched: true}}})
	caller := prodTenant
	caller.OnlyScansIn = []string{"prod"}
	result := testenv.Must(c.View(t, caller).Affected(t.Context(), askLog4Shell))(t)
	assertEqual(t, time.Time{}, result.Findings[0].In[0].FirstSeen)
}

func TestCallersSeeTheExceptionsOfTheirOwnWorkloads(t *testing.T) {
	c := tenantCluster()
	c.Exceptions = append(c.Exceptions, querytest.Exception("stocktake/all", log4Shell))
	// A scan that is not authorized shows nothing of the namespace that it targets.
	c.Scans = append(c.Scans, querytest.Scan{
		Namespace: "prod",
		Target:    &kusari.Target{Namespaces: []string{"dev"}},
		Edit:      withReadyReason(kusari.ReasonRBACInsufficient),
	})
	catalog := c.Catalog(t)
	readsOwnScan := prodTenant
	readsOwnScan.OnlyScansIn = []string{"prod"}

	for _, tc := range []struct {
		name, namespace string
		caller          querytest.Caller
		want            []string
	}{
		{name: "all", want: []string{"dev/secret", "prod/unused", "stocktake/all", "stocktake/secret"}},
		{name: "one namespace", namespace: "prod", want: []string{"prod/unused", "stocktake/all", "stocktake/secret"}},
		{name: "a tenant", caller: readsOwnScan, want: []string{"prod/unused", "stocktake/all"}},
		{name: "a tenant names another", caller: readsOwnScan, namespace: "dev"},
		{name: "nobody", caller: querytest.Caller{OnlyScansIn: []string{}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			view := testenv.Must(catalog.View(t.Context(), tc.caller))(t)
			var got []string
			for _, e := range testenv.Must(view.Exceptions(tc.namespace))(t) {
				got = append(got, e.ID)
			}
			assertEqual(t, tc.want, got)
		})
	}
}
