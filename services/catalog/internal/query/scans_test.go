package query_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestOnlyAScanThatIsCurrentAllowsANo(t *testing.T) {
	tests := []struct {
		name string
		scan querytest.Scan
		// blockedReason is empty if the answer should be "no".
		blockedReason string
	}{
		{name: "completed"},
		{name: "scanning", scan: querytest.Scan{Edit: withReadyReason(kusari.ReasonScanning)}},
		{name: "last run failed", scan: querytest.Scan{Edit: withReadyReason(kusari.ReasonScanFailed)}},
		{name: "suspended", scan: querytest.Scan{Edit: func(s *kusari.NamespaceScan) { s.Spec.Suspend = true }}},
		{name: "heartbeat about to expire", scan: querytest.Scan{HeartbeatAge: querytest.LeaseDuration}},
		{
			name:          "heartbeat just expired",
			scan:          querytest.Scan{HeartbeatAge: querytest.LeaseDuration + time.Second},
			blockedReason: kusari.ReasonStale,
		},
		{name: "no Lease", scan: querytest.Scan{NoLease: true}, blockedReason: kusari.ReasonStale},
		{name: "Lease lists it as stale", scan: querytest.Scan{ListedAsStale: true}, blockedReason: kusari.ReasonStale},
		{
			name:          "status says Stale",
			scan:          querytest.Scan{Edit: withReadyReason(kusari.ReasonStale)},
			blockedReason: kusari.ReasonStale,
		},
		{
			name:          "not authorized",
			scan:          querytest.Scan{Edit: withReadyReason(kusari.ReasonRBACInsufficient)},
			blockedReason: kusari.ReasonRBACInsufficient,
		},
		{
			name:          "the Ready reason takes precedence over an expired heartbeat",
			scan:          querytest.Scan{HeartbeatAge: expired, Edit: withReadyReason(kusari.ReasonRBACInsufficient)},
			blockedReason: kusari.ReasonRBACInsufficient,
		},
		{
			name:          "invalid spec that the status does not show yet",
			scan:          querytest.Scan{Edit: withInvalidSchedule},
			blockedReason: kusari.ReasonInvalidSpec,
		},
		{
			name:          "status of an earlier generation",
			scan:          querytest.Scan{Edit: func(s *kusari.NamespaceScan) { s.Generation++ }},
			blockedReason: kusari.ReasonNotYetReconciled,
		},
		{
			name:          "no Ready condition",
			scan:          querytest.Scan{Edit: func(s *kusari.NamespaceScan) { s.Status.Conditions = nil }},
			blockedReason: kusari.ReasonNotYetReconciled,
		},
		{
			name: "just created",
			scan: querytest.Scan{Edit: func(s *kusari.NamespaceScan) {
				s.CreationTimestamp = metav1.NewTime(querytest.Now)
				s.Status = kusari.NamespaceScanStatus{}
			}},
			blockedReason: kusari.ReasonNotYetReconciled,
		},
		{
			name:          "a WorkloadSlice is not in the cache yet",
			scan:          querytest.Scan{Edit: func(s *kusari.NamespaceScan) { s.Status.WorkloadSlices = 1 }},
			blockedReason: kusari.ReasonNotYetReconciled,
		},
	}
	for _, tc := range tests {
		tc.scan.Namespace = "prod"
		tc.scan.Images = images{app}
		c := cluster{Scans: scans{tc.scan}}

		want := outcome{Answer: catalogapi.No, Searched: 1}
		if tc.blockedReason != "" {
			want = blockedOutcome("prod/scan", tc.blockedReason)
		}
		runVerdictCases(t, []verdictCase{
			{name: tc.name, cluster: c, query: findAbsent, want: want},
			{name: tc.name + ", in scope", cluster: c, query: findAbsentInScope, want: want},
			{name: tc.name + ", in its namespace", cluster: c, query: findAbsentIn("prod"), want: want},
		})
	}
}

// blockedOutcome is the outcome of a search of one image that finds nothing while a scan is blocked.
func blockedOutcome(scan, reason string) outcome {
	return outcome{
		Answer:       catalogapi.NotCertain,
		Missing:      []string{"Scan"},
		Searched:     1,
		BlockedScans: []string{scan},
		ScanProblems: []string{scan + ": " + reason},
	}
}

func TestABlockedScanMattersUnlessAnotherCoversItsNamespaces(t *testing.T) {
	withStale := func(target kusari.Target, list ...querytest.Image) cluster {
		stale := querytest.Scan{Namespace: "prod", Name: "old", Target: &target, HeartbeatAge: expired, Images: list}
		return cluster{Scans: scans{prod, stale}, OtherNamespaces: []string{"dev"}}
	}
	onlyProd := kusari.Target{Namespaces: []string{"prod"}}
	prodAndDev := kusari.Target{Namespaces: []string{"prod", "dev"}}
	invalid := func(target kusari.Target) cluster {
		broken := querytest.Scan{Namespace: "prod", Name: "broken", Target: &target, Edit: withInvalidSchedule}
		return cluster{Scans: scans{prod, broken}, OtherNamespaces: []string{"dev"}}
	}

	runVerdictCases(t, []verdictCase{
		{
			name:    "a healthy scan covers the namespace in the question",
			cluster: withStale(prodAndDev),
			query:   findAbsentIn("prod"),
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name:    "a healthy scan covers only one of its namespaces",
			cluster: withStale(prodAndDev),
			query:   findAbsentInScope,
			want:    blockedOutcome("prod/old", kusari.ReasonStale),
		},
		{
			name: "the healthy scan covers the namespace only in part",
			cluster: cluster{Scans: scans{
				{Namespace: "prod", Target: &kusari.Target{LabelSelector: "tier=web"}, Images: images{app}},
				{Namespace: "prod", Name: "old", HeartbeatAge: expired},
			}},
			query: findAbsentInScope,
			want: outcome{
				Answer:        catalogapi.NotCertain,
				Missing:       []string{"Scan"},
				Notes:         []string{"NamespacePartlyCovered"},
				Searched:      1,
				PartlyCovered: []string{"prod"},
				BlockedScans:  []string{"prod/old"},
				ScanProblems:  []string{"prod/old: Stale"},
			},
		},
		{
			name:    "an image that only the blocked scan still lists is ignored in a covered namespace",
			cluster: withStale(onlyProd, database),
			query:   catalogapi.Query{Package: "redis", Namespace: "prod"},
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name:    "the blocked scan's workloads are kept where no other scan looks",
			cluster: withStale(prodAndDev, usedBy(app, querytest.Running("prod", "gone"), querytest.Running("dev", "a"))),
			query:   findLodash,
			want: outcome{
				Answer:       catalogapi.Yes,
				Missing:      []string{"Scan"},
				Searched:     1,
				Workloads:    []string{"dev/Deployment/a", "prod/Deployment/shop"},
				BlockedScans: []string{"prod/old"},
				ScanProblems: []string{"prod/old: Stale"},
			},
		},
		{
			name:    "an invalid scan keeps its list of namespaces",
			cluster: invalid(onlyProd),
			query:   findAbsentInScope,
			want: outcome{
				Answer:    catalogapi.No,
				Notes:     []string{"NamespaceNotCovered"},
				Searched:  1,
				Uncovered: []string{"dev"},
			},
		},
		{
			name:    "an invalid scan with a namespace selector may target any namespace",
			cluster: invalid(kusari.Target{Namespaces: []string{"prod"}, NamespaceSelector: "name=prod"}),
			query:   findAbsentInScope,
			want:    blockedOutcome("prod/broken", kusari.ReasonInvalidSpec),
		},
		{
			name:    "an invalid scan with no target may target any namespace",
			cluster: invalid(kusari.Target{}),
			query:   findAbsentInScope,
			want:    blockedOutcome("prod/broken", kusari.ReasonInvalidSpec),
		},
	})
}

func TestWarningsOfAHealthyScan(t *testing.T) {
	edited := func(edit func(*kusari.NamespaceScan)) cluster {
		return cluster{Scans: scans{prod, {Namespace: "dev", Edit: edit}}}
	}
	podsStarting := func(scan *kusari.NamespaceScan) { scan.Status.UnlistedImages = 2 }

	runVerdictCases(t, []verdictCase{
		{
			name:    "an unreadable kind could hide a match",
			cluster: edited(withWarning(kusari.WarningKindNotReadable)),
			query:   findAbsentInScope,
			want: outcome{
				Answer:       catalogapi.NotCertain,
				Missing:      []string{"Scan"},
				Searched:     1,
				ScanProblems: []string{"dev/scan: KindNotReadable"},
			},
		},
		{
			name:    "an unreadable kind does not affect another namespace",
			cluster: edited(withWarning(kusari.WarningKindNotReadable)),
			query:   findAbsentIn("prod"),
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name:    "a target namespace that does not exist is only a note",
			cluster: edited(withWarning(kusari.WarningNamespaceNotFound)),
			query:   findAbsent,
			want: outcome{
				Answer:       catalogapi.No,
				Notes:        []string{"Scan"},
				Searched:     1,
				ScanProblems: []string{"dev/scan: NamespaceNotFound"},
			},
		},
		{
			name:    "blocked Jobs do not matter if every image has an SBOM",
			cluster: edited(withWarning(kusari.WarningJobsBlocked)),
			query:   findAbsent,
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name:    "a collision of two ref hashes hides nothing",
			cluster: edited(withWarning(kusari.WarningRefHashCollision)),
			query:   findAbsent,
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name:    "pods that have not reported a digest could hide a match",
			cluster: edited(podsStarting),
			query:   findAbsentIn("dev"),
			want:    outcome{Answer: catalogapi.NotCertain, Missing: []string{"ImageNotIdentified"}, Unsearched: 2},
		},
		{
			name: "two scans of the same starting pods count them once",
			cluster: cluster{Scans: scans{
				{Namespace: "dev", Edit: podsStarting},
				{Namespace: "ops", Edit: func(scan *kusari.NamespaceScan) {
					scan.Spec.Target.Namespaces = []string{"dev"}
					podsStarting(scan)
				}},
			}},
			query: findAbsentIn("dev"),
			want:  outcome{Answer: catalogapi.NotCertain, Missing: []string{"ImageNotIdentified"}, Unsearched: 2},
		},
		{
			name:    "pods that have not reported a digest do not affect another namespace",
			cluster: edited(podsStarting),
			query:   findAbsentIn("prod"),
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
	})
}
