package query_test

import (
	"testing"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// targeting returns a cluster with the namespaces prod and dev, and one scan with the given target.
func targeting(target kusari.Target) cluster {
	return cluster{
		Scans:           scans{{Namespace: "prod", Target: &target, Images: images{app}}},
		OtherNamespaces: []string{"dev"},
	}
}

func TestANoNeedsEveryNamespaceInTheQuestion(t *testing.T) {
	onlyProd := targeting(kusari.Target{Namespaces: []string{"prod"}})
	no := outcome{Answer: catalogapi.No, Searched: 1}
	devUncovered := outcome{
		Answer:    catalogapi.NotCertain,
		Missing:   []string{"NamespaceNotCovered"},
		Searched:  1,
		Uncovered: []string{"dev"},
	}

	runVerdictCases(t, []verdictCase{
		{name: "all namespaces", cluster: targeting(kusari.Target{AllNamespaces: true}), query: findAbsent, want: no},
		{
			name:    "a list and a selector that cover all together",
			cluster: targeting(kusari.Target{Namespaces: []string{"prod"}, NamespaceSelector: "name=dev"}),
			query:   findAbsent,
			want:    no,
		},
		{name: "a list that omits one", cluster: onlyProd, query: findAbsent, want: devUncovered},
		{
			name:    "a selector that omits one",
			cluster: targeting(kusari.Target{NamespaceSelector: "name=prod"}),
			query:   findAbsent,
			want:    devUncovered,
		},
		{name: "the question is about the covered one", cluster: onlyProd, query: findAbsentIn("prod"), want: no},
		{
			name:    "the question is about the uncovered one",
			cluster: onlyProd,
			query:   findAbsentIn("dev"),
			want: outcome{
				Answer:    catalogapi.NotCertain,
				Missing:   []string{"NamespaceNotCovered"},
				Uncovered: []string{"dev"},
			},
		},
		{
			name:    "in scope, an uncovered namespace is only a note",
			cluster: onlyProd,
			query:   findAbsentInScope,
			want: outcome{
				Answer:    catalogapi.No,
				Notes:     []string{"NamespaceNotCovered"},
				Searched:  1,
				Uncovered: []string{"dev"},
			},
		},
		{
			name:    "in scope, searching nothing is still not a no",
			cluster: onlyProd,
			query:   catalogapi.Query{Package: "absent", Namespace: "dev", InScope: true},
			want: outcome{
				Answer:    catalogapi.NotCertain,
				Missing:   []string{"NothingSearched"},
				Notes:     []string{"NamespaceNotCovered"},
				Uncovered: []string{"dev"},
			},
		},
		{
			name:    "a match still lists what is missing",
			cluster: onlyProd,
			query:   findLodash,
			want: outcome{
				Answer:    catalogapi.Yes,
				Missing:   []string{"NamespaceNotCovered"},
				Searched:  1,
				Workloads: []string{"prod/Deployment/shop"},
				Uncovered: []string{"dev"},
			},
		},
	})
}

func TestAScanWithFiltersCoversANamespaceOnlyInPart(t *testing.T) {
	tests := []struct {
		name   string
		target kusari.Target
	}{
		{name: "label selector", target: kusari.Target{LabelSelector: "tier=web"}},
		{name: "excluded images", target: kusari.Target{ExcludeImages: []string{"busybox"}}},
		{name: "kinds without Pod", target: kusari.Target{Kinds: []string{"Deployment"}}},
	}
	for _, tc := range tests {
		tc.target.AllNamespaces = true
		withFullScan := targeting(tc.target)
		withFullScan.Scans = append(withFullScan.Scans, querytest.Scan{Namespace: "dev"})

		runVerdictCases(t, []verdictCase{
			{
				name:    tc.name,
				cluster: targeting(tc.target),
				query:   findAbsent,
				want: outcome{
					Answer:        catalogapi.NotCertain,
					Missing:       []string{"NamespacePartlyCovered"},
					Searched:      1,
					PartlyCovered: []string{"dev", "prod"},
				},
			},
			{
				name:    tc.name + ", in scope, with a full scan of dev",
				cluster: withFullScan,
				query:   findAbsentInScope,
				want: outcome{
					Answer:        catalogapi.No,
					Notes:         []string{"NamespacePartlyCovered"},
					Searched:      1,
					PartlyCovered: []string{"prod"},
				},
			},
		})
	}
}

func TestACallerLearnsNothingOfScansTheyMayNotRead(t *testing.T) {
	theirs := querytest.Scan{
		Namespace: "theirs",
		Images:    images{database, app, {Ref: "reg.test/new:1", NoSBOM: true}},
		Idle:      idle("theirs", "reg.test/never:1"),
		Edit:      withWarning(kusari.WarningKindNotReadable),
	}
	shared := cluster{Scans: scans{prod, theirs}}
	unknown := outcome{Answer: catalogapi.NotCertain, Missing: []string{"NamespacesUnknown"}, Searched: 1}
	noInScope := outcome{Answer: catalogapi.No, Notes: []string{"NamespacesUnknown"}, Searched: 1}

	runVerdictCases(t, []verdictCase{
		{
			name:    "a package that only another tenant runs",
			cluster: shared,
			caller:  tenant,
			query:   catalogapi.Query{Package: "redis"},
			want:    unknown,
		},
		{
			name:    "a name that resembles another tenant's package",
			cluster: shared,
			caller:  tenant,
			query:   catalogapi.Query{Package: "redis-server", InScope: true},
			want:    noInScope,
		},
		{
			name:    "an image that both tenants run",
			cluster: shared,
			caller:  tenant,
			query:   catalogapi.Query{Package: "lodash", InScope: true},
			want: outcome{
				Answer:    catalogapi.Yes,
				Notes:     []string{"NamespacesUnknown"},
				Searched:  1,
				Workloads: []string{"prod/Deployment/shop"},
			},
		},
		{
			name:    "the caller's namespace",
			cluster: shared,
			caller:  tenant,
			query:   findAbsentIn("prod"),
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name:    "another tenant's namespace counts as uncovered",
			cluster: shared,
			caller:  tenant,
			query:   findAbsentIn("theirs"),
			want: outcome{
				Answer:    catalogapi.NotCertain,
				Missing:   []string{"NamespaceNotCovered"},
				Uncovered: []string{"theirs"},
			},
		},
		{
			name:    "a namespace that does not exist gets the same answer",
			cluster: shared,
			caller:  tenant,
			query:   findAbsentIn("none"),
			want: outcome{
				Answer:    catalogapi.NotCertain,
				Missing:   []string{"NamespaceNotCovered"},
				Uncovered: []string{"none"},
			},
		},
		{
			name:    "a caller who may list namespaces is told which are uncovered",
			cluster: shared,
			caller:  querytest.Caller{OnlyScansIn: []string{"prod"}},
			query:   findAbsent,
			want: outcome{
				Answer:    catalogapi.NotCertain,
				Missing:   []string{"NamespaceNotCovered"},
				Searched:  1,
				Uncovered: []string{"theirs"},
			},
		},
		{
			name:    "a caller who may read no scan",
			cluster: cluster{Scans: scans{theirs}},
			caller:  tenant,
			query:   findLodash,
			want:    outcome{Answer: catalogapi.NotCertain, Missing: []string{"NamespacesUnknown"}},
		},
	})
}

func TestANoWithoutAListOfNamespaces(t *testing.T) {
	unknown := outcome{Answer: catalogapi.NotCertain, Missing: []string{"NamespacesUnknown"}, Searched: 1}

	runVerdictCases(t, []verdictCase{
		{
			name:    "a full scan of all namespaces needs no list",
			cluster: targeting(kusari.Target{AllNamespaces: true}),
			caller:  tenant,
			query:   findAbsent,
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name:    "a partial scan of all namespaces is not enough",
			cluster: targeting(kusari.Target{AllNamespaces: true, LabelSelector: "tier=web"}),
			caller:  tenant,
			query:   findAbsent,
			want:    unknown,
		},
		{
			name:    "a namespaced installation cannot know of other namespaces",
			cluster: cluster{Scans: scans{prod}, WatchNamespaces: []string{"prod"}},
			query:   findAbsent,
			want:    unknown,
		},
		{
			name:    "a namespaced installation names each uncovered namespace once",
			cluster: cluster{Scans: scans{prod}, WatchNamespaces: []string{"dev", "prod", "dev"}},
			query:   findAbsent,
			want: outcome{
				Answer:    catalogapi.NotCertain,
				Missing:   []string{"NamespaceNotCovered", "NamespacesUnknown"},
				Searched:  1,
				Uncovered: []string{"dev"},
			},
		},
		{
			name: "every blocked scan matters",
			cluster: cluster{
				Scans:           scans{prod, {Namespace: "prod", Name: "old", HeartbeatAge: expired}},
				WatchNamespaces: []string{"prod"},
			},
			query: findAbsentInScope,
			want: outcome{
				Answer:       catalogapi.NotCertain,
				Missing:      []string{"Scan"},
				Notes:        []string{"NamespacesUnknown"},
				Searched:     1,
				BlockedScans: []string{"prod/old"},
				ScanProblems: []string{"prod/old: Stale"},
			},
		},
	})
}
