package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestEveryURLBecomesAValidIRI(t *testing.T) {
	homepages := []string{
		"https://a.test/my page",
		`https://a.test/\"q\"`,
		"https://a.test/{x}",
		"https://a.test/[x]?y[]=1",
		"[site](https://a.test)",
		"https://a.test/100%",
		"https://a.test/#a#b",
		"http://a.test:port/",
		"git@a.test:team/x.git",
		"https://<user>.a.test",
		"https://a.test/é|^",
		"https://[::1]/x",
	}
	files := []string{"lib/apk/db/installed=P:two\nV:1.0-r0\nU:https://a.test/one https://b.test/two\n\n"}
	for i, homepage := range homepages {
		const template = `p%d/package.json={"name":"p%[1]d","version":"1.0.0","homepage":"%s","repository":"%[2]s"}`
		files = append(files, fmt.Sprintf(template, i, homepage))
	}

	forEachFormat(t, files, func(t *testing.T, got sbomFile) {
		if len(got.Packages) != len(files) {
			t.Errorf("got %d packages, want %d", len(got.Packages), len(files))
		}
		values := got.stringValues(t)
		if !slices.Contains(values, "https://a.test/my%20page") {
			t.Error("the URL with a space is missing, or is not percent-encoded")
		}

		// CycloneDX also has the original text in free-form properties, so only its schema is checked.
		if got.format == kusari.FormatCycloneDX {
			return
		}
		for _, invalid := range []string{"a.test/my page", "a.test/one https", "a.test/{x}", "a.test/[x]"} {
			if anyContains(values, invalid) {
				t.Errorf("the SBOM contains %s", invalid)
			}
		}
	})
}

func TestUnreadableFilesAreListedInTheSBOM(t *testing.T) {
	const dpkgEntry = "Package: a\nStatus: install ok installed\nVersion: 1\n\n"
	damagedFiles := []string{
		"garbled/lib/dpkg/status=\x01\x02 no database",
		"cut/lib/dpkg/status=" + dpkgEntry + "Package: b\nStat",
		"twice/lib/dpkg/status=Package: a\nPackage: b\n",
		"zeroed/lib/dpkg/status=" + dpkgEntry + "\x00\x00\x00\n",
		"lost/lib/dpkg/status=",
		"lost/lib/dpkg/info/a.list=/a",
		"var/lib/dpkg/status.d/garbled=\x01\x02",
		"lib/apk/db/installed=no database\n",
		"cut/lib/apk/db/installed=P:a\nV:1\n\nP:libcry",
		"var/lib/rpm/rpmdb.sqlite=" + strings.Repeat("no database", 500),
		"var/lib/pacman/local/a-1/desc=no database",
		"vendor/composer/installed.json={",
		"app/broken.jar=no archive",
		"app/node_modules/x/package.json={",
		"py/a-1.dist-info/METADATA=\x00\x00",
	}
	validFiles := []string{
		"empty/lib/dpkg/status=",
		"removed/lib/dpkg/status=Package: a\nStatus: purge ok config-files\nVersion: 1\n\n",
		"var/lib/dpkg/status.d/base=" + dpkgEntry,
		"var/lib/dpkg/status.d/base.md5sums=d41d8cd98f00b204e9800998ecf8427e  etc/a\n",
		`none/composer/installed.json={"packages":[]}`,
		`esm/package.json={"type":"module"}`,
	}
	want := []sbom.Unreadable{
		{Path: "/cut/lib/apk/db/installed", Database: true},
		{Path: "/cut/lib/dpkg/status", Database: true},
		{Path: "/garbled/lib/dpkg/status", Database: true},
		{Path: "/lib/apk/db/installed", Database: true},
		{Path: "/lost/lib/dpkg/status", Database: true},
		{Path: "/twice/lib/dpkg/status", Database: true},
		{Path: "/var/lib/dpkg/status.d/garbled", Database: true},
		{Path: "/var/lib/pacman/local/a-1/desc", Database: true},
		{Path: "/var/lib/rpm/rpmdb.sqlite", Database: true},
		{Path: "/vendor/composer/installed.json", Database: true},
		{Path: "/zeroed/lib/dpkg/status", Database: true},
		{Path: "/app/broken.jar"},
		{Path: "/app/node_modules/x/package.json"},
		{Path: "/py/a-1.dist-info/METADATA"},
	}

	forEachFormat(t, slices.Concat(damagedFiles, validFiles), func(t *testing.T, got sbomFile) {
		if diff := cmp.Diff(want, got.Unreadable, cmpopts.IgnoreFields(sbom.Unreadable{}, "Reason")); diff != "" {
			t.Errorf("unreadable files (-want +got):\n%s", diff)
		}
		for _, file := range got.Unreadable {
			if file.Reason == "" {
				t.Errorf("%s has no reason", file.Path)
			}
		}
	})
}

func TestUnreadableFilesBeyondTheLimitAreCounted(t *testing.T) {
	var files []string
	for i := range sbom.MaxUnreadable + 1 {
		files = append(files, fmt.Sprintf("lib/%d.jar=no archive", i))
	}

	forEachFormat(t, files, func(t *testing.T, got sbomFile) {
		want := sbom.Unreadable{Reason: "2 more files could not be read"}
		if last := got.Unreadable[sbom.MaxUnreadable-1]; last != want {
			t.Errorf("the last entry is %+v, want %+v", last, want)
		}
	})
}

func TestPackageKeepsItsSourceInAnImageWithNoOSRelease(t *testing.T) {
	files := []string{
		"var/lib/dpkg/status.d/libssl3=Package: libssl3\nSource: openssl (3.0.2-1)\nVersion: 3.0.2-1+b1\n",
	}

	forEachFormat(t, files, func(t *testing.T, got sbomFile) {
		if len(got.Packages) != 1 {
			t.Fatalf("got the packages %+v, want one", got.Packages)
		}
		qualifiers := sbom.ParsePURL(got.Packages[0]).Qualifiers.Map()
		if want := "openssl@3.0.2-1"; qualifiers["upstream"] != want {
			t.Errorf("the source package is %q, want %q", qualifiers["upstream"], want)
		}
	})
}
