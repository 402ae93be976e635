package query_test

import (
	"testing"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// podLister may list the pods of some namespaces, and nothing else.
func podLister(namespaces ...string) querytest.Caller {
	return querytest.Caller{OnlyScansIn: []string{}, PodsIn: namespaces, CannotListNamespaces: true}
}

var allPodsLister = querytest.Caller{OnlyScansIn: []string{}, AllPods: true, CannotListNamespaces: true}

// sharedCluster has one scan of all namespaces, in which prod and secret run app, and only secret runs database.
func sharedCluster(edit func(*querytest.Scan), others ...querytest.Scan) cluster {
	scan := querytest.Scan{
		Namespace: "stocktake",
		Target:    &kusari.Target{AllNamespaces: true},
		Images: images{
			usedBy(app, querytest.Running("prod", "shop"), querytest.Running("secret", "secret")),
			usedBy(database, querytest.Running("secret", "secret")),
		},
	}
	if edit != nil {
		edit(&scan)
	}
	return cluster{Scans: append(others, scan), OtherNamespaces: []string{"prod", "secret"}}
}

func TestAPodListerGetsANoOnlyAboutItsNamespaces(t *testing.T) {
	c := sharedCluster(nil)
	team := podLister("prod")
	withNamespaces := querytest.Caller{OnlyScansIn: []string{}, PodsIn: []string{"prod"}}
	hidden := outcome{Answer: catalogapi.NotCertain, Missing: []string{"NamespacesHidden"}, Searched: 1}
	nothing := outcome{Answer: catalogapi.NotCertain, Missing: []string{"NamespacesHidden"}}
	no := outcome{Answer: catalogapi.No, Searched: 1}

	runVerdictCases(t, []verdictCase{
		{
			name:    "its namespace",
			cluster: c,
			caller:  team,
			query:   catalogapi.Query{Package: "redis", Namespace: "prod"},
			want:    no,
		},
		{name: "the cluster", cluster: c, caller: team, query: catalogapi.Query{Package: "redis"}, want: hidden},
		{name: "in scope", cluster: c, caller: team, query: findAbsentInScope, want: hidden},
		{
			name:    "in scope, and it may list namespaces",
			cluster: c,
			caller:  withNamespaces,
			query:   findAbsentInScope,
			want:    hidden,
		},
		{name: "another namespace", cluster: c, caller: team, query: findAbsentIn("secret"), want: nothing},
		{name: "a namespace that does not exist", cluster: c, caller: team, query: findAbsentIn("none"), want: nothing},
		{
			name:    "all pods",
			cluster: c,
			caller:  allPodsLister,
			query:   findAbsent,
			want:    outcome{Answer: catalogapi.No, Searched: 2},
		},
		{
			name:    "a match",
			cluster: c,
			caller:  team,
			query:   catalogapi.Query{Package: "lodash", Namespace: "prod"},
			want:    outcome{Answer: catalogapi.Yes, Searched: 1, Workloads: []string{"prod/Deployment/shop"}},
		},
	})
}

func TestASharedScansGapsCountWhereTheyCouldHideAMatch(t *testing.T) {
	edited := func(edit func(*kusari.NamespaceScan), others ...querytest.Scan) cluster {
		return sharedCluster(func(scan *querytest.Scan) { scan.Edit = edit }, others...)
	}
	podsStarting := func(scan *kusari.NamespaceScan) { scan.Status.UnlistedImages = 7 }
	unlistedIn := func(namespaces ...string) cluster {
		return sharedCluster(func(scan *querytest.Scan) {
			scan.Images[1].Unlisted = 3
			scan.Images[1].Edit = func(imageScan *stocktake.ImageScan) { imageScan.Spec.Namespaces = namespaces }
		})
	}
	idle := func(namespace, ref string) cluster {
		entry := stocktake.WorkloadImage{Workload: querytest.Stopped(namespace, "job"), Image: ref}
		return sharedCluster(func(scan *querytest.Scan) { scan.Idle = append(scan.Idle, entry) })
	}
	no := outcome{Answer: catalogapi.No, Searched: 1}
	unidentified := outcome{
		Answer: catalogapi.NotCertain, Missing: []string{"ImageNotIdentified"}, Searched: 1, Unsearched: 1,
	}

	cases := []verdictCase{
		{
			name:    "an image elsewhere has no SBOM",
			cluster: sharedCluster(func(s *querytest.Scan) { s.Images[1].NoSBOM = true }),
			want:    no,
		},
		{name: "a target namespace is missing", cluster: edited(withWarning(kusari.WarningNamespaceNotFound)), want: no},
		{name: "pods are starting somewhere", cluster: edited(podsStarting), want: unidentified},
		{name: "its own scan has no starting pods", cluster: edited(podsStarting, prod), caller: tenant, want: no},
		{name: "workloads elsewhere are not listed", cluster: unlistedIn("secret"), want: no},
		{name: "its workloads may not be listed", cluster: unlistedIn("prod", "secret"), want: unidentified},
		{name: "an idle workload elsewhere was never scanned", cluster: idle("secret", "reg.test/new:1"), want: no},
		{
			name:    "its idle workload was never scanned",
			cluster: idle("prod", "reg.test/new:1"),
			want:    outcome{Answer: catalogapi.NotCertain, Missing: []string{"PullNotConfirmed"}, Searched: 1},
		},
		{
			name:    "the scan is stale",
			cluster: sharedCluster(func(scan *querytest.Scan) { scan.HeartbeatAge = expired }),
			want:    blockedOutcome("stocktake/scan", kusari.ReasonStale),
		},
		{
			name: "a stale scan has none of its images",
			cluster: cluster{
				Scans:           scans{{Namespace: "secret", Target: &kusari.Target{AllNamespaces: true}, NoLease: true}},
				OtherNamespaces: []string{"prod"},
			},
			want: outcome{
				Answer:       catalogapi.NotCertain,
				Missing:      []string{"Scan"},
				BlockedScans: []string{"(hidden)"},
				ScanProblems: []string{"(hidden): Stale"},
			},
		},
		{
			name: "another tenant's scan is invalid",
			cluster: cluster{
				Scans:           scans{{Namespace: "secret", Target: &kusari.Target{}, Edit: withInvalidSchedule}},
				OtherNamespaces: []string{"prod"},
			},
			want: outcome{Answer: catalogapi.NotCertain, Missing: []string{"NamespaceNotCovered"}, Uncovered: []string{"prod"}},
		},
	}
	for i := range cases {
		cases[i].caller.OnlyScansIn = append([]string{}, cases[i].caller.OnlyScansIn...)
		cases[i].caller.PodsIn = []string{"prod"}
		cases[i].query = findAbsentIn("prod")
	}
	runVerdictCases(t, cases)
}
