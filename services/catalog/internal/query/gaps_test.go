package query_test

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

func TestAnImageThatCannotBeSearchedRulesOutANo(t *testing.T) {
	const ref = "reg.test/new:1"
	unsearched := func(reason string) outcome {
		return outcome{
			Answer:        catalogapi.NotCertain,
			Missing:       []string{"ImageNotSearched"},
			Searched:      1,
			Unsearched:    1,
			ImageProblems: []string{ref + ": " + reason},
		}
	}
	pending := querytest.Image{Ref: ref, NoSBOM: true}

	runVerdictCases(t, []verdictCase{
		{name: "not scanned yet", cluster: prodWith(app, pending), query: findAbsentInScope, want: unsearched("NotScanned")},
		{
			name:    "its scan failed",
			cluster: prodWith(app, querytest.Image{Ref: ref, NoSBOM: true, Failure: stocktake.ReasonNotFound}),
			query:   findAbsentInScope,
			want:    unsearched("NotFound"),
		},
		{
			name:    "not indexed yet",
			cluster: prodWith(app, querytest.Image{Ref: ref, NotIndexed: true}),
			query:   findAbsentInScope,
			want:    unsearched("NotIndexed"),
		},
		{
			name:    "only another platform of its digest was scanned",
			cluster: prodWith(app, querytest.Image{Ref: ref, Content: app.Ref, Platform: "linux/arm64", NoSBOM: true}),
			query:   findAbsent,
			want:    unsearched("NotScanned"),
		},
		{
			name:    "it is in another namespace",
			cluster: cluster{Scans: scans{prod, {Namespace: "dev", Images: images{pending}}}},
			query:   findAbsentIn("prod"),
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name: "its unlisted workloads may be in any namespace",
			cluster: cluster{Scans: scans{
				prod,
				{Namespace: "dev", Images: images{{Ref: ref, NoSBOM: true, Unlisted: 1}}},
			}},
			query: findAbsentIn("prod"),
			want:  unsearched("NotScanned"),
		},
		{
			name:    "it no longer runs",
			cluster: prodWith(app, querytest.Image{Ref: ref, NoSBOM: true, LeftScope: time.Hour}),
			query:   findAbsent,
			want:    outcome{Answer: catalogapi.No, Searched: 1},
		},
		{
			name:    "there is no image at all",
			cluster: prodWith(),
			query:   findAbsent,
			want:    outcome{Answer: catalogapi.NotCertain, Missing: []string{"NothingSearched"}},
		},
	})
}

func TestAnySBOMOfADigestMakesItSearchable(t *testing.T) {
	withDev := func(inProd, inDev querytest.Image) cluster {
		return cluster{Scans: scans{
			{Namespace: "prod", Images: images{inProd}},
			{Namespace: "dev", Images: images{inDev}},
		}}
	}
	notIndexed := querytest.Image{Ref: app.Ref, NotIndexed: true}
	findInProd := catalogapi.Query{Package: "lodash", Namespace: "prod"}
	found := outcome{Answer: catalogapi.Yes, Searched: 1, Workloads: []string{"prod/Deployment/shop"}}

	runVerdictCases(t, []verdictCase{
		{
			name:    "from before a failed rescan",
			cluster: prodWith(querytest.Image{Ref: app.Ref, Packages: app.Packages, Failure: stocktake.ReasonNotFound}),
			query:   findInProd,
			want:    found,
		},
		{name: "from another scan", cluster: withDev(notIndexed, app), query: findInProd, want: found},
		{name: "when another scan's is not indexed", cluster: withDev(app, notIndexed), query: findInProd, want: found},
		{
			name:    "from a scan in which it no longer runs",
			cluster: withDev(notIndexed, querytest.Image{Ref: app.Ref, Packages: app.Packages, LeftScope: time.Hour}),
			query:   findLodash,
			want:    found,
		},
		{
			name:    "when only the second scanner found the package",
			cluster: withDev(app, querytest.Image{Ref: app.Ref}),
			query:   findInProd,
			want:    found,
		},
		{
			name:    "when only the first scanner found the package",
			cluster: withDev(querytest.Image{Ref: app.Ref}, app),
			query:   findInProd,
			want:    found,
		},
	})
}

func TestFilesThatTheScannerCouldNotRead(t *testing.T) {
	withUnreadable := func(file sbom.Unreadable) cluster {
		return prodWith(querytest.Image{Ref: app.Ref, Packages: app.Packages, Unreadable: []sbom.Unreadable{file}})
	}
	jar := sbom.Unreadable{Path: "/lib/broken-1.0.jar", Reason: "not a zip file"}

	runVerdictCases(t, []verdictCase{
		{
			name:    "a package database could list anything",
			cluster: withUnreadable(sbom.Unreadable{Path: "/var/lib/rpm/rpmdb.sqlite", Database: true}),
			query:   findAbsentInScope,
			want:    outcome{Answer: catalogapi.NotCertain, Missing: []string{"DatabaseUnreadable"}, Searched: 1},
		},
		{
			name:    "an archive with another name is only a note",
			cluster: withUnreadable(jar),
			query:   findAbsent,
			want:    outcome{Answer: catalogapi.No, Notes: []string{"FileUnreadable"}, Searched: 1},
		},
		{
			name:    "an archive with a similar name could be the package",
			cluster: withUnreadable(jar),
			query:   catalogapi.Query{Package: "broken"},
			want:    outcome{Answer: catalogapi.NotCertain, Missing: []string{"FileUnreadable"}, Searched: 1},
		},
		{
			name:    "files that were too many to list could be anything",
			cluster: withUnreadable(sbom.Unreadable{Reason: "and 200 more"}),
			query:   findAbsent,
			want:    outcome{Answer: catalogapi.NotCertain, Missing: []string{"FileUnreadable"}, Searched: 1},
		},
		{
			name:    "an image with no packages is only a note",
			cluster: prodWith(querytest.Image{Ref: "reg.test/empty:1"}),
			query:   findAbsent,
			want:    outcome{Answer: catalogapi.No, Notes: []string{"NoPackages"}, Searched: 1},
		},
	})
}

func TestSimilarNamesAndUnknownLicensesRuleOutANo(t *testing.T) {
	ssh := prodWith(querytest.Image{Ref: "reg.test/ssh:1", Packages: []sbom.Package{
		{Name: "openssh-server", Version: "1:9.2p1-2", PURL: "pkg:deb/debian/openssh-server@1%3A9.2p1-2?upstream=openssh"},
		app.Packages[0],
	}})
	no := outcome{Answer: catalogapi.No, Searched: 1}
	licenseUnknown := outcome{Answer: catalogapi.NotCertain, Missing: []string{"LicenseUnknown"}, Searched: 1}
	gpl := []string{"GPL", "AGPL"}

	runVerdictCases(t, []verdictCase{
		{
			name:    "a similar name",
			cluster: ssh,
			query:   catalogapi.Query{Package: "server", InScope: true},
			want: outcome{
				Answer:   catalogapi.NotCertain,
				Missing:  []string{"SimilarName"},
				Searched: 1,
				Similar:  []string{"openssh-server"},
			},
		},
		{name: "a version outside the range", cluster: ssh, query: catalogapi.Query{Package: "openssh <9"}, want: no},
		{name: "any package without a licence", cluster: ssh, query: catalogapi.Query{Licenses: gpl}, want: licenseUnknown},
		{
			name:    "the named package has no licence",
			cluster: ssh,
			query:   catalogapi.Query{Package: "openssh-server", Licenses: gpl},
			want:    licenseUnknown,
		},
		{
			name:    "only another package has no licence",
			cluster: ssh,
			query:   catalogapi.Query{Package: "lodash", Licenses: gpl},
			want:    no,
		},
		{name: "every licence is known", cluster: prodWith(app), query: catalogapi.Query{Licenses: gpl}, want: no},
	})
}
