package query_test

import (
	"testing"
	"time"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

// idle returns the Deployment "zero", which has no pod and has the given image in its template.
func idle(namespace, ref string) []stocktake.WorkloadImage {
	return []stocktake.WorkloadImage{{Workload: querytest.Stopped(namespace, "zero"), Image: ref}}
}

func TestIdleWorkloadsAreSearchedOrReported(t *testing.T) {
	withIdle := func(ref string, list ...querytest.Image) cluster {
		return cluster{Scans: scans{{Namespace: "prod", Images: list, Idle: idle("prod", ref)}}}
	}
	ranEarlier := app
	ranEarlier.LeftScope = time.Hour
	neverScanned := outcome{Answer: catalogapi.NotCertain, Missing: []string{"WorkloadNotScanned"}, Searched: 1}

	runVerdictCases(t, []verdictCase{
		{
			name:    "its image was never scanned",
			cluster: withIdle("reg.test/never:1", app),
			query:   findAbsentInScope,
			want:    neverScanned,
		},
		{
			name:    "only another tag was scanned",
			cluster: withIdle("reg.test/app:2", app),
			query:   findAbsent,
			want:    neverScanned,
		},
		{name: "its template was not read", cluster: withIdle("", app), query: findAbsent, want: neverScanned},
		{
			name: "two scans list it",
			cluster: cluster{Scans: scans{
				{Namespace: "prod", Images: images{app}, Idle: idle("prod", "reg.test/never:1")},
				{Namespace: "prod", Name: "second", Idle: idle("prod", "reg.test/never:1")},
			}},
			query: findAbsent,
			want:  neverScanned,
		},
		{
			name:    "it is in another namespace",
			cluster: cluster{Scans: scans{prod, {Namespace: "dev", Idle: idle("dev", "reg.test/never:1")}}},
			query:   findAbsentIn("prod"),
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name: "only a superseded scan lists it",
			cluster: cluster{Scans: scans{
				prod,
				{Namespace: "prod", Name: "old", HeartbeatAge: expired, Idle: idle("prod", "reg.test/never:1")},
			}},
			query: findAbsent,
			want:  outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name:    "its image ran earlier",
			cluster: withIdle(app.Ref, ranEarlier),
			query:   findLodash,
			want: outcome{
				Answer:    catalogapi.Yes,
				Notes:     []string{"ScannedByTag"},
				Searched:  1,
				Workloads: []string{"prod/Deployment/zero"},
			},
		},
		{
			name:    "a tag that may have moved is only a note",
			cluster: withIdle(app.Ref, ranEarlier),
			query:   findAbsent,
			want:    outcome{Answer: catalogapi.No, Notes: []string{"ScannedByTag"}, Searched: 1},
		},
		{
			name:    "its template pins a digest",
			cluster: withIdle("reg.test/app@"+querytest.Digest(app.Ref), ranEarlier),
			query:   findLodash,
			want:    outcome{Answer: catalogapi.Yes, Searched: 1, Workloads: []string{"prod/Deployment/zero"}},
		},
		{
			name:    "its image ran earlier and has no SBOM",
			cluster: withIdle(app.Ref, querytest.Image{Ref: app.Ref, LeftScope: time.Hour, NoSBOM: true}),
			query:   findAbsent,
			want: outcome{
				Answer:        catalogapi.NotCertain,
				Missing:       []string{"ImageNotSearched"},
				Unsearched:    1,
				ImageProblems: []string{"reg.test/app:1: NotScanned"},
			},
		},
		{
			name:    "its image runs in another scan's namespace",
			cluster: cluster{Scans: scans{prod, {Namespace: "dev", Idle: idle("dev", app.Ref)}}},
			query:   catalogapi.Query{Package: "lodash", Namespace: "dev"},
			want: outcome{
				Answer:    catalogapi.Yes,
				Notes:     []string{"ScannedByTag"},
				Searched:  1,
				Workloads: []string{"dev/Deployment/zero"},
			},
		},
		{
			name:    "only a scan that the caller may not read has its image",
			cluster: cluster{Scans: scans{withIdle(database.Ref, app).Scans[0], {Namespace: "dev", Images: images{database}}}},
			caller:  tenant,
			query:   catalogapi.Query{Package: "redis", Namespace: "prod"},
			want:    neverScanned,
		},
	})
}

func TestATemplateThatWasScannedByTagFollowsTheTag(t *testing.T) {
	template := usedBy(app, querytest.Stopped("prod", "zero"))
	template.ByTag = true
	// A pod ran another digest under the same tag, and stopped the given time ago.
	moved := func(ago time.Duration) querytest.Image {
		return querytest.Image{Ref: app.Ref, Content: "moved", LeftScope: ago, Packages: database.Packages}
	}
	findRedis := catalogapi.Query{Package: "redis"}

	runVerdictCases(t, []verdictCase{
		{
			name:    "a pod ran another digest after the tag was scanned",
			cluster: prodWith(template, moved(time.Hour)),
			query:   findRedis,
			want: outcome{
				Answer:    catalogapi.Yes,
				Notes:     []string{"ScannedByTag", "ScannedByTag"},
				Searched:  2,
				Workloads: []string{"prod/Deployment/zero"},
			},
		},
		{
			name:    "a pod ran another digest before the tag was scanned",
			cluster: prodWith(template, moved(5*time.Hour)),
			query:   findRedis,
			want:    outcome{Answer: catalogapi.No, Notes: []string{"ScannedByTag"}, Searched: 1},
		},
		{
			name: "a pod of the same workload confirms the digest",
			cluster: cluster{Scans: scans{
				{Namespace: "prod", Images: images{template}},
				{Namespace: "prod", Name: "pods", Images: images{usedBy(app, querytest.Running("prod", "zero"))}},
			}},
			query: findLodash,
			want:  outcome{Answer: catalogapi.Yes, Searched: 1, Workloads: []string{"prod/Deployment/zero"}},
		},
	})
}
