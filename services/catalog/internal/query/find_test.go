package query_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestFindMatchesPackages(t *testing.T) {
	maven := func(version string) []sbom.Package {
		purl := "pkg:maven/org.test/log@" + version
		return []sbom.Package{{Name: "log", Version: version, PURL: purl, Licenses: []string{"MIT OR ISC"}}}
	}
	ssh := sbom.Package{
		Name:    "openssh-server",
		Version: "1:9.2p1-2",
		PURL:    "pkg:deb/debian/openssh-server@1%3A9.2p1-2?upstream=openssh",
	}
	view := prodWith(
		querytest.Image{Ref: "old", Packages: maven("2.9.1")},
		querytest.Image{Ref: "new", Packages: maven("2.17.1")},
		querytest.Image{Ref: "odd", Packages: maven("UNKNOWN")},
		querytest.Image{Ref: "gone", Packages: maven("2.9.1"), LeftScope: time.Hour},
		querytest.Image{Ref: "ssh", Packages: []sbom.Package{ssh}},
	).View(t, querytest.Caller{})

	// matches maps each matching image to its kind of match.
	type matches = map[string]catalogapi.MatchKind
	const exact, possible = catalogapi.MatchExact, catalogapi.MatchPossible
	newOrUnknown := matches{"new": exact, "odd": possible}
	tests := []struct {
		name  string
		query catalogapi.Query
		want  matches
	}{
		{
			name:  "a name in any case, and a range",
			query: catalogapi.Query{Package: "LOG", Version: "<2.17.1"},
			want:  matches{"old": exact, "odd": possible},
		},
		{name: "name@version", query: catalogapi.Query{Package: "log@2.17.1"}, want: newOrUnknown},
		{name: "Maven coordinates", query: catalogapi.Query{Package: "org.test:log:2.17.1"}, want: newOrUnknown},
		{
			name:  "a package URL",
			query: catalogapi.Query{Package: "pkg:maven/org.test/log@2.17.1?type=jar"},
			want:  newOrUnknown,
		},
		{name: "several packages", query: catalogapi.Query{Package: "absent,openssh-server"}, want: matches{"ssh": exact}},
		{name: "a wildcard", query: catalogapi.Query{Package: "openssh-*"}, want: matches{"ssh": exact}},
		{
			name:  "a range with an epoch",
			query: catalogapi.Query{Package: "openssh-server <1:9.8"},
			want:  matches{"ssh": exact},
		},
		{
			name:  "an upstream version",
			query: catalogapi.Query{Package: "openssh-server <9.8"},
			want:  matches{"ssh": catalogapi.MatchUpstream},
		},
		{
			name:  "a source package",
			query: catalogapi.Query{Package: "openssh <9.8"},
			want:  matches{"ssh": catalogapi.MatchSource},
		},
		{
			name:  "one licence of an expression",
			query: catalogapi.Query{Licenses: []string{"isc"}},
			want:  matches{"old": exact, "new": exact, "odd": exact},
		},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			result := testenv.Must(view.Find(t.Context(), tc.query))(t)

			got := matches{}
			for row := range result.Rows() {
				got[row.Image] = row.Match
				assertEqual(t, row.Match == possible, row.Uncertain)
			}
			assertEqual(t, tc.want, got)
			assertEqual(t, catalogapi.Yes, result.Answer)
		})
	}
}

func TestFindListsEveryWorkloadOfAnImage(t *testing.T) {
	sidecar := usedBy(app, querytest.Running("prod", "shop"))
	sidecar.Overflow = workloads{querytest.Running("dev", "zebra")}
	withOverflow := cluster{
		Scans: scans{{
			Namespace: "prod",
			Target:    &kusari.Target{AllNamespaces: true},
			Images:    images{sidecar, usedBy(database, querytest.Running("data", "db"))},
		}},
		OtherNamespaces: []string{"dev", "data"},
	}
	found := func(searched int, names ...string) outcome {
		return outcome{Answer: catalogapi.Yes, Searched: searched, Workloads: names}
	}

	runVerdictCases(t, []verdictCase{
		{
			name:    "including those in a WorkloadSlice",
			cluster: withOverflow,
			query:   findLodash,
			want:    found(2, "dev/Deployment/zebra", "prod/Deployment/shop"),
		},
		{
			name:    "only in the namespace of the question",
			cluster: withOverflow,
			query:   catalogapi.Query{Package: "lodash", Namespace: "dev"},
			want:    found(1, "dev/Deployment/zebra"),
		},
		{
			name:    "none in a namespace that does not run it",
			cluster: withOverflow,
			query:   catalogapi.Query{Package: "lodash", Namespace: "data"},
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name:    "with a count of those that are not listed",
			cluster: prodWith(querytest.Image{Ref: app.Ref, Packages: app.Packages, Unlisted: 3}),
			query:   findLodash,
			want:    found(1, "prod/Deployment/shop", "/(3 more)"),
		},
		{
			name:    "once, when two scans see it",
			cluster: cluster{Scans: scans{prod, {Namespace: "prod", Name: "second", Images: images{app}}}},
			query:   findLodash,
			want:    found(1, "prod/Deployment/shop"),
		},
	})
}

func TestFindMergesTheImageScansOfOneDigest(t *testing.T) {
	alias := querytest.Image{Ref: "reg.test/alias:1", Content: app.Ref, Packages: querytest.Packages("lodash@4.17.20")}
	alias.Packages[0].Licenses = []string{"ISC"}
	c := cluster{Scans: scans{
		{Namespace: "dev", Images: images{app}, Idle: idle("dev", app.Ref)},
		{Namespace: "prod", Images: images{alias}},
	}}

	result := testenv.Must(c.View(t, querytest.Caller{}).Find(t.Context(), findLodash))(t)

	running := catalogapi.Row{
		Package:   "lodash",
		Version:   "4.17.20",
		Match:     catalogapi.MatchExact,
		PURL:      "pkg:npm/lodash@4.17.20",
		Licenses:  []string{"ISC", "MIT"},
		Image:     alias.Ref,
		OtherRefs: []string{app.Ref},
		Digest:    querytest.Digest(app.Ref),
		ImageScan: "dev/scan-app-1",
		Namespace: "dev",
		Workload:  "Deployment/shop",
		Container: "main",
		Running:   new(true),
	}
	stopped := running
	stopped.Workload = "Deployment/zero"
	stopped.Running = new(false)
	stopped.ScannedByTag = &querytest.ScannedAt
	inProd := running
	inProd.Namespace = "prod"
	assertEqual(t, []catalogapi.Row{running, stopped, inProd}, slices.Collect(result.Rows()))
	assertEqual(t, "Found in 1 image. Searched 1 of 1 image.", result.Summary)
}

func TestFindRejectsAQueryThatCanNeverMatch(t *testing.T) {
	tests := []struct {
		name   string
		caller querytest.Caller
		query  catalogapi.Query
	}{
		{name: "no package"},
		{name: "an advisory ID", query: catalogapi.Query{Package: "CVE-2021-44228"}},
		{name: "a sentence", query: catalogapi.Query{Package: "lodash before 2.17"}},
		{name: "a range that reads as one version", query: catalogapi.Query{Package: "lodash 2.0-2.19.0"}},
		{name: "a namespace that does not exist", query: findAbsentIn("dmeo")},
		{name: "an invalid namespace name", caller: tenant, query: findAbsentIn("prod,dev")},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			_, err := prodWith(app).View(t, tc.caller).Find(t.Context(), tc.query)
			assertEqual(t, query.Invalid, kindOf(t, err))
		})
	}
}
