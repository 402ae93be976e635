package query_test

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query/querytest"
)

var brokenJar = []sbom.Unreadable{{Path: "/lib/broken.jar", Reason: "not a zip file"}}

var imageCluster = cluster{Scans: scans{
	{Namespace: "prod", Images: images{
		{Ref: "reg.test/app:1", Packages: querytest.Packages("log@2.9.1", "old@1", "same@1"), LeftScope: time.Hour},
		{Ref: "reg.test/app:2", Packages: querytest.Packages("same@1", "new@1", "log@2.17.1"), Unreadable: brokenJar},
		{Ref: "reg.test/empty:1"},
		{Ref: "reg.test/web:1", NoSBOM: true},
		{Ref: "reg.test/web:2", NotIndexed: true},
	}},
	{Namespace: "theirs", Images: images{database, {Ref: "reg.test/app:2", NoSBOM: true}}},
}}

func TestImagesListsTheReadableImageScansByName(t *testing.T) {
	tests := []struct {
		name    string
		caller  querytest.Caller
		wantIDs []string
	}{
		{
			name: "administrator",
			wantIDs: []string{
				"prod/scan-app-1", "prod/scan-app-2", "theirs/scan-app-2", "theirs/scan-db-1",
				"prod/scan-empty-1", "prod/scan-web-1", "prod/scan-web-2",
			},
		},
		{
			name:    "tenant",
			caller:  querytest.Caller{OnlyScansIn: []string{"theirs"}},
			wantIDs: []string{"theirs/scan-app-2", "theirs/scan-db-1"},
		},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			var got []string
			for _, image := range imageCluster.View(t, tc.caller).Images() {
				got = append(got, image.ID)
			}
			assertEqual(t, tc.wantIDs, got)
		})
	}
}

func TestImageResolvesAName(t *testing.T) {
	tests := []struct {
		name     string
		caller   querytest.Caller
		text     string
		wantID   string
		wantKind query.ErrorKind
	}{
		{name: "an ID", text: "theirs/scan-app-2", wantID: "theirs/scan-app-2"},
		{name: "the name of an ImageScan", text: "scan-db-1", wantID: "theirs/scan-db-1"},
		{name: "a ref prefers the ImageScan with an SBOM", text: "reg.test/app:2", wantID: "prod/scan-app-2"},
		{name: "the end of a ref", text: "app:1", wantID: "prod/scan-app-1"},
		{name: "a repository prefers the image that runs", text: "app", wantID: "prod/scan-app-2"},
		{name: "the start of a digest", text: querytest.Digest(database.Ref)[:14], wantID: "theirs/scan-db-1"},
		{name: "an ambiguous name", text: "web", wantKind: query.Invalid},
		{name: "an unknown name", text: "absent", wantKind: query.NotFound},
		{name: "another tenant's ID", caller: tenant, text: "theirs/scan-db-1", wantKind: query.NotFound},
		{name: "another tenant's ref", caller: tenant, text: database.Ref, wantKind: query.NotFound},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			image, err := imageCluster.View(t, tc.caller).Image(tc.text)
			assertEqual(t, tc.wantKind, kindOf(t, err))
			assertEqual(t, tc.wantID, image.ID)
		})
	}
}

func TestImageDetail(t *testing.T) {
	type detail struct {
		Packages   []sbom.Package
		Unreadable []sbom.Unreadable
		Namespaces []string
		Reason     string
	}
	sorted := querytest.Packages("log@2.17.1", "new@1", "same@1")
	tests := []struct {
		name   string
		caller querytest.Caller
		text   string
		want   detail
	}{
		{
			name: "has the sorted packages, and the workloads of every scan",
			text: "app:2",
			want: detail{Packages: sorted, Unreadable: brokenJar, Namespaces: []string{"prod", "theirs"}},
		},
		{
			name:   "omits another tenant's workloads",
			caller: tenant,
			text:   "app:2",
			want:   detail{Packages: sorted, Unreadable: brokenJar, Namespaces: []string{"prod"}},
		},
		{
			name: "has no workloads once the image has left the scope",
			text: "app:1",
			want: detail{Packages: querytest.Packages("log@2.9.1", "old@1", "same@1")},
		},
		{
			name: "says why there are no packages",
			text: "web:2",
			want: detail{Namespaces: []string{"prod"}, Reason: "NotIndexed"},
		},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			result := testenv.Must(imageCluster.View(t, tc.caller).ImageDetail(t.Context(), tc.text))(t)

			got := detail{Packages: result.Packages, Unreadable: result.Unreadable, Reason: result.Image.Reason}
			for _, workload := range result.Image.Workloads {
				got.Namespaces = append(got.Namespaces, workload.Namespace)
			}
			assertEqual(t, tc.want, got)
		})
	}
}

func TestDiff(t *testing.T) {
	tests := []struct {
		name     string
		caller   querytest.Caller
		from, to string
		want     []catalogapi.Change
		wantKind query.ErrorKind
	}{
		{
			name: "lists changed, added and removed packages",
			from: "app:1",
			to:   "app:2",
			want: []catalogapi.Change{
				{Change: catalogapi.Changed, Name: "log", Type: "npm", From: []string{"2.9.1"}, To: []string{"2.17.1"}},
				{Change: catalogapi.Added, Name: "new", Type: "npm", To: []string{"1"}},
				{Change: catalogapi.Removed, Name: "old", Type: "npm", From: []string{"1"}},
			},
		},
		{name: "finds no change in the same image", from: "app:2", to: "app:2"},
		{
			name: "accepts an SBOM with no packages",
			from: "empty",
			to:   "db",
			want: []catalogapi.Change{{Change: catalogapi.Added, Name: "redis", Type: "npm", To: []string{"7.0.0"}}},
		},
		{name: "rejects an image with no SBOM", from: "web:1", to: "app:2", wantKind: query.NotSearchable},
		{name: "rejects an image that is not indexed", from: "app:2", to: "web:2", wantKind: query.NotSearchable},
		{name: "hides another tenant's image", caller: tenant, from: "app:2", to: "db", wantKind: query.NotFound},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			result, err := imageCluster.View(t, tc.caller).Diff(t.Context(), tc.from, tc.to)
			assertEqual(t, tc.wantKind, kindOf(t, err))
			assertEqual(t, tc.want, result.Changes)
		})
	}
}
