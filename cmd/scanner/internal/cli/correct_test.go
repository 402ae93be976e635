package cli

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
	"github.com/stocktake-k8s/stocktake/internal/testenv/schema"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// inEachFormat scans an image of these files, and checks each SBOM against its schema.
func inEachFormat(t *testing.T, files []string, check func(format kusari.ScanFormat, data []byte, document *sbom.Document)) {
	plain := layertest.Tar(t, files...)
	ref, file := push(t, registry.Start(t), plain, plain, types.OCIUncompressedLayer), t.TempDir()+"/sbom.json"
	for _, format := range []kusari.ScanFormat{kusari.FormatCycloneDX, kusari.FormatSPDX23, kusari.FormatSPDX3} {
		if code, stderr := execute(t, "--image", ref, "--format", string(format), "--output", file); code != 0 {
			t.Fatal(stderr)
		}
		data := testenv.Must(os.ReadFile(file))(t)
		schema.ExpectSBOM(t, format, data)
		check(format, data, testenv.Must(sbom.Read(bytes.NewReader(data), format))(t))
	}
}

func TestEveryAddressIsAValidIRI(t *testing.T) {
	files := []string{"lib/apk/db/installed=P:two\nV:1.0-r0\nU:https://a.test/one https://b.test/two\n\n"}
	for i, homepage := range []string{
		"https://a.test/my page", `https://a.test/\"q\"`, "https://a.test/{x}", "https://a.test/[x]?y[]=1", "[site](https://a.test)", "https://a.test/100%",
		"https://a.test/#a#b", "http://a.test:port/", "git@a.test:team/x.git", "https://<user>.a.test", "https://a.test/é|^", "https://[::1]/x",
	} {
		files = append(files, fmt.Sprintf(`p%d/package.json={"name":"p%[1]d","version":"1.0.0","homepage":"%s","repository":"%[2]s"}`, i, homepage))
	}
	inEachFormat(t, files, func(format kusari.ScanFormat, data []byte, document *sbom.Document) {
		if len(document.Packages) != len(files) || !bytes.Contains(data, []byte(`"https://a.test/my%20page"`)) {
			t.Errorf("%s lists %d of %d packages, or has lost an address", format, len(document.Packages), len(files))
		}
		for _, invalid := range []string{"my page", "one https", "{x}", "[x]"} {
			if bytes.Contains(data, []byte("a.test/"+invalid)) && format != kusari.FormatCycloneDX { // its properties quote the package as it is
				t.Errorf("%s holds %s", format, invalid)
			}
		}
	})
}

func TestWhatCouldNotBeReadIsInTheSBOM(t *testing.T) {
	const entry = "Package: a\nStatus: install ok installed\nVersion: 1\n\n"
	files := []string{
		"garbled/lib/dpkg/status=\x01\x02 no database", "cut/lib/dpkg/status=" + entry + "Package: b\nStat", "twice/lib/dpkg/status=Package: a\nPackage: b\n",
		"zeroed/lib/dpkg/status=" + entry + "\x00\x00\x00\n", "var/lib/dpkg/status.d/garbled=\x01\x02", "lib/apk/db/installed=no database\n",
		"var/lib/rpm/rpmdb.sqlite=" + strings.Repeat("no database", 500), "var/lib/pacman/local/a-1/desc=no database", "vendor/composer/installed.json={",
		"app/broken.jar=no archive", "app/node_modules/x/package.json={",
		"cut/lib/apk/db/installed=P:a\nV:1\n\nP:libcry", "lost/lib/dpkg/status=", "lost/lib/dpkg/info/a.list=/a", "py/a-1.dist-info/METADATA=\x00\x00",
		// These are sound.
		"empty/lib/dpkg/status=", "removed/lib/dpkg/status=Package: a\nStatus: purge ok config-files\nVersion: 1\n\n", "var/lib/dpkg/status.d/base=" + entry,
		"var/lib/dpkg/status.d/base.md5sums=d41d8cd98f00b204e9800998ecf8427e  etc/a\n", `none/composer/installed.json={"packages":[]}`, `esm/package.json={"type":"module"}`,
	}
	want := []string{
		"/cut/lib/apk/db/installed true", "/cut/lib/dpkg/status true", "/garbled/lib/dpkg/status true", "/lib/apk/db/installed true", "/lost/lib/dpkg/status true", "/twice/lib/dpkg/status true", "/var/lib/dpkg/status.d/garbled true",
		"/var/lib/pacman/local/a-1/desc true", "/var/lib/rpm/rpmdb.sqlite true", "/vendor/composer/installed.json true", "/zeroed/lib/dpkg/status true",
		"/app/broken.jar false", "/app/node_modules/x/package.json false", "/py/a-1.dist-info/METADATA false",
	}
	inEachFormat(t, files, func(format kusari.ScanFormat, _ []byte, document *sbom.Document) {
		var got []string
		for _, file := range document.Unreadable {
			got = append(got, fmt.Sprint(file.Path, " ", file.Database))
		}
		if diff := cmp.Diff(want, got); diff != "" || slices.ContainsFunc(document.Unreadable, func(file sbom.Unreadable) bool { return file.Reason == "" }) {
			t.Errorf("%s: %s in %+v", format, diff, document.Unreadable)
		}
	})
}

func TestAPackageKeepsItsSourceInAnImageWithNoOSRelease(t *testing.T) {
	files := []string{"var/lib/dpkg/status.d/libssl3=Package: libssl3\nSource: openssl (3.0.2-1)\nVersion: 3.0.2-1+b1\n"}
	inEachFormat(t, files, func(format kusari.ScanFormat, _ []byte, document *sbom.Document) {
		if len(document.Packages) != 1 || sbom.ParsePURL(document.Packages[0]).Qualifiers.Map()["upstream"] != "openssl@3.0.2-1" {
			t.Errorf("%s lists %+v", format, document.Packages)
		}
	})
}

func TestUnreadableFilesBeyondTheLimitAreCounted(t *testing.T) {
	var files []string
	for i := range sbom.MaxUnreadable + 1 {
		files = append(files, fmt.Sprint("lib/", i, ".jar=no archive"))
	}
	inEachFormat(t, files, func(format kusari.ScanFormat, _ []byte, document *sbom.Document) {
		if last := document.Unreadable[sbom.MaxUnreadable-1]; last != (sbom.Unreadable{Reason: "2 more files could not be read"}) {
			t.Errorf("%s ends with %+v", format, last)
		}
	})
}
