package exception

import (
	"cmp"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

type (
	object = stocktake.VulnerabilityException
	spec   = stocktake.VulnerabilityExceptionSpec
)

const (
	release = "stocktake"
	cve     = "CVE-2021-44228"
	ghsa    = "GHSA-jfh8-c2jp-5v3q"
)

var (
	now       = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	log4Shell = &catalogapi.Advisory{ID: ghsa, Aliases: []string{cve}}
	digest    = "sha256:" + strings.Repeat("db", 32)
)

// except returns the exception with this namespace/name, which expires after some days.
func except(id, advisory string, days int) *object {
	namespace, name, _ := strings.Cut(id, "/")
	return &object{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       spec{Advisory: advisory, ExpiresAt: metav1.NewTime(now.AddDate(0, 0, days))},
	}
}

func TestWhichExceptionCoversAFindingInTheNamespaceShop(t *testing.T) {
	deleted := except("shop/a", cve, 1)
	deleted.DeletionTimestamp = new(metav1.NewTime(now))
	bundle := &catalogapi.Advisory{ID: "ELSA-2026-1", Aliases: []string{"CVE-2026-1", "CVE-2026-2", ghsa}}
	linked := &catalogapi.Advisory{ID: "CVE-2026-1", Aliases: []string{"CVE-2026-2", ghsa}}

	tests := []struct {
		name     string
		advisory *catalogapi.Advisory
		objects  []*object
		want     string
	}{
		{name: "none exists"},
		{name: "by ID in any case", objects: []*object{except("shop/a", strings.ToUpper(ghsa), 1)}, want: "a"},
		{name: "by alias in any case", objects: []*object{except("shop/a", strings.ToLower(cve), 1)}, want: "a"},
		{name: "another advisory's", objects: []*object{except("shop/a", "CVE-2021-4422", 1)}},
		{name: "another namespace's", objects: []*object{except("bank/a", cve, 1)}},
		{name: "the installation's", objects: []*object{except(release+"/a", cve, 1)}, want: "a"},
		{name: "one that expires at this moment", objects: []*object{except("shop/a", cve, 0)}},
		{name: "one that is being deleted", objects: []*object{deleted}},
		{
			name:    "its own before the installation's",
			objects: []*object{except(release+"/a", cve, 9), except("shop/b", cve, 1)},
			want:    "b",
		},
		{
			name:    "the installation's when its own has expired",
			objects: []*object{except(release+"/a", cve, 9), except("shop/b", cve, -1)},
			want:    "a",
		},
		{
			name:    "the one that lasts longest",
			objects: []*object{except("shop/a", cve, 1), except("shop/c", cve, 2), except("shop/b", cve, 2)},
			want:    "b",
		},
		{name: "a bundle by its ID", advisory: bundle, objects: []*object{except("shop/a", bundle.ID, 1)}, want: "a"},
		{
			name:     "a bundle with one CVE left",
			advisory: bundle,
			objects:  []*object{except("shop/a", "CVE-2026-1", 1), except("shop/b", ghsa, 1)},
		},
		{
			name:     "a bundle with no CVE left",
			advisory: bundle,
			objects:  []*object{except("shop/a", "CVE-2026-1", 2), except(release+"/b", "CVE-2026-2", 1)},
			want:     "b",
		},
		{name: "a CVE by a linked CVE", advisory: linked, objects: []*object{except("shop/a", "CVE-2026-2", 1)}},
		{name: "a CVE by the link", advisory: linked, objects: []*object{except("shop/a", ghsa, 1)}, want: "a"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			advisory := cmp.Or(tt.advisory, log4Shell)
			found := New(tt.objects, release).Covering(now, "shop", advisory, catalogapi.Package{}, Image{})
			if got := cmp.Or(found, &object{}).Name; got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

// covers asks twice, because the second answer is a remembered one.
func covers(t *testing.T, packageText, imageText string, pkg catalogapi.Package, image Image) bool {
	t.Helper()
	exception := except("shop/a", cve, 1)
	exception.Spec.Package, exception.Spec.Image = packageText, imageText
	set := New([]*object{exception}, release)
	found := set.Covering(now, "shop", log4Shell, pkg, image)
	if set.Covering(now, "shop", log4Shell, pkg, image) != found {
		t.Error("the answer changed")
	}
	return found != nil
}

func TestWhichPackagesAnExceptionCovers(t *testing.T) {
	const log4jURL = "pkg:maven/org.apache.logging.log4j/log4j-core"
	log4j := catalogapi.Package{Name: "log4j-core", PURL: log4jURL + "@2.14.1"}
	libssl := catalogapi.Package{Name: "libssl3", PURL: "pkg:deb/debian/libssl3@3.0.1-1%2Bb1?arch=amd64&upstream=openssl"}
	scoped := catalogapi.Package{Name: "@babel/core", PURL: "pkg:npm/%40babel/core@7.0.0"}

	tests := []struct {
		text string
		pkg  catalogapi.Package
		want bool
	}{
		{"Log4j-Core", log4j, true},
		{"log4j", log4j, false},
		{"org.apache.logging.log4j:log4j-core", log4j, true},
		{"org.other:log4j-core", log4j, false},
		{log4jURL, log4j, true},
		{log4jURL + "@2.14.1", log4j, true},
		{log4jURL + "@2.14", log4j, false},
		{log4jURL + "#lookup", log4j, false},
		{log4jURL, catalogapi.Package{}, false},
		{"pkg:npm/log4j-core", log4j, false},
		{"pkg:deb/debian/libssl3@3.0.1-1+b1?arch=amd64", libssl, true},
		{"pkg:deb/debian/libssl3?arch=arm64", libssl, false},
		{"pkg:deb/ubuntu/libssl3", libssl, false},
		{"openssl", libssl, false},
		{"@babel/core", scoped, true},
		{"pkg:npm/@babel/core@7.0.0", scoped, true},
		{"pkg:npm/core", scoped, false},
		{"*", log4j, false},
		{"pkg:", log4j, false},
	}
	for _, tt := range tests {
		if got := covers(t, tt.text, "", tt.pkg, Image{}); got != tt.want {
			t.Errorf("%q covers %q: got %t", tt.text, tt.pkg.PURL, got)
		}
	}
}

func TestWhichImagesAnExceptionCovers(t *testing.T) {
	tests := []struct {
		pattern, refs string
		want          bool
	}{
		{"reg.test/shop/*", "reg.test/shop/web:1", true},
		{"reg.test/shop/*", "reg.test/shopping/web:1", false},
		{"reg.test/shop/*", "reg.test/shop/web:1 reg.test/bank/web:1", false},
		{"reg.test/shop/web", "reg.test/shop/web:1 reg.test/shop/web@" + digest, true},
		{"reg.test/shop/web:1", "reg.test/shop/web:1@" + digest, true},
		{"reg.test/shop/web:1", "reg.test/shop/web:10", false},
		{"nginx", "docker.io/library/nginx:1", true},
		{"nginx", "reg.test/nginx:1", false},
		{"*:latest", "nginx", true},
		{"*:latest", "nginx@" + digest, false},
		{"*db*", "reg.test/web@" + digest, false},
		{"reg.test/web@" + digest, "reg.test/web:1", true},
		{"reg.test/web@" + digest, "reg.test/api:1", false},
		{"*@" + digest, "reg.test/web:1", true},
		{"*@sha256:" + strings.Repeat("a", 64), "reg.test/web:1", false},
		{"*@*", "reg.test/web@" + digest, false},
		{"*", "", false},
		{" ", "nginx", false},
	}
	for _, tt := range tests {
		image := Image{Refs: strings.Fields(tt.refs), Digest: digest}
		if got := covers(t, "", tt.pattern, catalogapi.Package{}, image); got != tt.want {
			t.Errorf("%q covers %q: got %t", tt.pattern, tt.refs, got)
		}
	}
}

func TestANamespaceKnowsAnImageByItsOwnRefs(t *testing.T) {
	image := &catalogapi.Image{Refs: []string{"a", "b", "c"}, Digest: digest, Workloads: []catalogapi.Workload{
		{Workload: stocktake.Workload{Namespace: "shop", Refs: []string{"b"}}},
		{Workload: stocktake.Workload{Namespace: "shop", Refs: []string{"a", "b"}}},
		{Workload: stocktake.Workload{Namespace: "bank", Refs: []string{"c"}}},
		{Workload: stocktake.Workload{Namespace: "unsaid", Refs: []string{"c"}}},
		{Workload: stocktake.Workload{Namespace: "unsaid"}},
	}}
	for namespace, refs := range map[string][]string{
		"shop": {"a", "b"}, "bank": {"c"}, "unsaid": image.Refs, "unlisted": image.Refs,
	} {
		if diff := gocmp.Diff(Image{Refs: refs, Digest: digest}, ImageIn(namespace, image)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", namespace, diff)
		}
	}
}

func TestNextExpiry(t *testing.T) {
	set := New([]*object{except("a/a", cve, 3), except("a/b", cve, 0), except("b/c", ghsa, 1)}, release)
	for day, want := range map[int]time.Time{0: now.AddDate(0, 0, 1), 1: now.AddDate(0, 0, 3), 3: {}} {
		if got := set.NextExpiry(now.AddDate(0, 0, day)); !got.Equal(want) {
			t.Errorf("on day %d: got %s, want %s", day, got, want)
		}
	}
}

func TestValidateNamesTheCause(t *testing.T) {
	for want, invalid := range map[string]spec{
		"not an advisory's name": {Advisory: "log4shell"},
		"wildcards":              {Advisory: cve, Package: "log4j-*"},
		"needs a package URL":    {Advisory: cve, Package: "lodash@4.17.20"},
		"not a package URL":      {Advisory: cve, Package: "pkg:lodash"},
		"longer than 1024":       {Advisory: cve, Package: strings.Repeat("a", 1025)},
		"whole digest":           {Advisory: cve, Image: "web@sha256:ab"},
		"no image could match":   {Advisory: cve, Image: "web?"},
	} {
		if err := Validate(&invalid); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
