package engine

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
)

// files maps a path to its content.
type files map[string]string

func (f files) fs() fstest.MapFS {
	system := fstest.MapFS{}
	for name, content := range f {
		system[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	return system
}

func (f files) image(t *testing.T) v1.Image {
	var layer []ociimage.File
	for _, name := range slices.Sorted(maps.Keys(f)) {
		layer = append(layer, ociimage.File{Name: name, Mode: 0o755, Data: []byte(f[name])})
	}
	return testenv.Must(ociimage.New(runtime.GOARCH, v1.Config{}, layer))(t)
}

func jar(t *testing.T, group, name, version string, more files) string {
	content := files{
		"META-INF/MANIFEST.MF": "Manifest-Version: 1.0\n",
		"META-INF/maven/" + group + "/" + name + "/pom.properties": fmt.Sprintf(
			"groupId=%s\nartifactId=%s\nversion=%s\n", group, name, version),
	}
	maps.Copy(content, more)
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	testenv.Check(t, writer.AddFS(content.fs()))
	testenv.Check(t, writer.Close())
	return archive.String()
}

// goProgram links one method of a stand-in for golang.org/x/net 0.16.0.
func goProgram(t *testing.T, method string) string {
	dir := t.TempDir()
	main := `package main; import "golang.org/x/net/http2"; func main() { new(http2.Server).` + method + "() }"
	testenv.Check(t, os.CopyFS(dir, files{
		"go.mod":             "module example.com/program\ngo 1.21\nrequire golang.org/x/net v0.16.0\n",
		"main.go":            main,
		"vendor/modules.txt": "# golang.org/x/net v0.16.0\n## explicit; go 1.21\ngolang.org/x/net/http2\n",
		"vendor/golang.org/x/net/http2/http2.go": "package http2\ntype Server struct{}\n" +
			"//go:noinline\nfunc (*Server) ServeConn() { println(1) }\n//go:noinline\nfunc (*Server) Other() { println(2) }\n",
	}.fs()))
	build := exec.Command("go", "-C", dir, "build", "-mod=vendor", "-ldflags", "-s -w", "-o", "program")
	build.Env = append(os.Environ(), "GOWORK=off", "GOOS=linux")
	run(t, build)
	return string(testenv.Must(os.ReadFile(filepath.Join(dir, "program")))(t))
}

func dpkgEntry(name, version, source string) string {
	return fmt.Sprintf("Package: %s\nStatus: install ok installed\nSource: %s\nVersion: %s\n\n", name, source, version)
}

// smallImages have packages that the real advisories or ownRecords are about.
func smallImages(t *testing.T) map[string]files {
	const six, sixDir = "Name: six\nVersion: 1.16.0\n", "usr/lib/python3/site-packages/six-1.16.0.dist-info"
	log4j := jar(t, "org.apache.logging.log4j", "log4j-core", "2.14.1", nil)
	shop := jar(t, "com.example", "shop", "1", files{"lib/log4j-core-2.14.1.jar": log4j})
	return map[string]files{
		"debian": {
			"etc/os-release": "ID=debian\nVERSION_ID=12\nVERSION_CODENAME=bookworm\n",
			"var/lib/dpkg/status": dpkgEntry("libssl3", "3.0.11-1~deb12u2", "openssl") +
				dpkgEntry("python3-six", "1.16.0-4", "six") + dpkgEntry("linux-libc-dev", "6.1.1-1", "linux"),
			"var/lib/dpkg/info/python3-six.md5sums": "00  " + sixDir + "/METADATA\n",
			sixDir + "/METADATA":                    six,

			"app/log4j-core-2.14.1.jar":              log4j,
			"app/shop.jar":                           shop,
			"app/spring-beans-5.3.17.jar":            jar(t, "org.springframework", "spring-beans", "5.3.17", nil),
			"app/node_modules/lodash/package.json":   `{"name":"lodash","version":"4.17.20"}`,
			"app/node_modules/minimist/package.json": `{"name":"minimist","version":"1.2.5"}`,
			"app/requests-2.5.0.dist-info/METADATA":  "Name: requests\nVersion: 2.5.0\n",
			"app/specifications/rack.gemspec":        "s.name = \"rack\".freeze\ns.version = \"2.2.18\"\n",
			"app/server":                             goProgram(t, "ServeConn"),
			"app/client":                             goProgram(t, "Other"),
		},
		"alpine": {
			"etc/os-release": "ID=alpine\nVERSION_ID=3.18.4\n",
			"lib/apk/db/installed": "P:libssl3\nV:3.1.4-r4\nA:x86_64\no:openssl\n\nP:busybox\nV:1.36.1-r2\nA:x86_64\n\n" +
				"P:py3-six\nV:1.16.0-r4\nA:noarch\nF:" + sixDir + "\nR:METADATA\n\n",
			sixDir + "/METADATA": six,
		},
		"jessie": {"etc/os-release": "ID=debian\nVERSION_ID=8\n", "var/lib/dpkg/status": dpkgEntry("gzip", "1.6-4", "gzip")},
	}
}

// realAdvisories returns nil if there is no directory of them.
func realAdvisories(t *testing.T) []grypedb.Record {
	dir := os.Getenv(grypedb.DirVariable)
	if dir == "" {
		return nil
	}
	return testenv.Must(grypedb.Load(dir))(t)
}

func TestFindingsEqualGrypesOnImages(t *testing.T) {
	p, images := newPrograms(t), smallImages(t)
	for name, c := range map[string]struct {
		records []grypedb.Record
		// want has lines of each image's summary, each as often as the summary has it.
		want map[string][]string
	}{
		"own records": {ownRecords, map[string][]string{
			"debian": {"golang.org/x/net GO-2030-1", "libssl3 CVE-2030-1", "log4j-core " + log4Shell, "log4j-core " + log4Shell},
			"alpine": {"busybox CVE-2030-5", "libssl3 CVE-2030-1", "six GHSA-six6"},
		}},
		"real advisories": {realAdvisories(t), map[string][]string{
			"debian": {
				"golang.org/x/net GO-2023-2102", "libssl3 CVE-2024-0727", "lodash GHSA-35jh-r3h4-6jhm",
				"log4j-core " + log4Shell, "log4j-core " + log4Shell, "minimist GHSA-xvch-5gv4-984h",
				"rack GHSA-wpv5-97wm-hp9c", "requests GHSA-j8r2-6x86-q33q", "spring-beans GHSA-36p3-wjmg-h94x",
			},
			"alpine": {"libssl3 CVE-2024-0727"},
			"jessie": {"DistroEndOfLife: debian 8 is past its end of life."},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.records == nil {
				testenv.SkipOrFail(t, "set %s to a directory of real advisories", grypedb.DirVariable)
			}
			database := buildDatabase(t, c.records...)
			e := open(t, database)
			for image, want := range c.want {
				t.Run(image, func(t *testing.T) { p.expectParity(t, e, database, p.push(t, images[image].image(t)), want) })
			}
		})
	}
}

func (p programs) expectParity(t *testing.T, e *Engine, database, ref string, want []string) {
	grypes := p.askGrype(t, database, "registry:"+ref)
	for _, format := range []string{"cyclonedx-json", "spdx-2.3-json", "spdx-3-json"} {
		record, sbom := p.scan(t, ref, format)
		result := matchBothWays(t, e, record)
		expect(t, linesOf(result), grypes)
		expect(t, slices.DeleteFunc(summary(result), func(line string) bool { return !slices.Contains(want, line) }), want)

		// Without its record, an SBOM may give more findings, and must not give fewer.
		fromSBOM := linesOf(matchBothWays(t, e, sbom))
		if missing := without(grypes, fromSBOM); len(missing) > 0 {
			t.Errorf("the %s alone misses:\n%s", format, strings.Join(missing, "\n"))
		}
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// The cases that are awkward to put into an image, such as those of RPMs, are compared as records.
func TestFindingsEqualGrypesOnRecords(t *testing.T) {
	p := programs{grype: testenv.NeedTool(t, "grype"), registry: registry.Start(t)}
	database := buildDatabase(t, ownRecords...)
	e := open(t, database)

	// Each run of grype is slow to start, so the cases of one distribution share a record.
	var scans []scan
	byDistro := map[string]scan{"rhel 9.2": on("rhel 9.2", rpmPackage("epochal", "2.0-1", ""))}
	for i, c := range findingCases {
		if c.scan.firstOwns {
			scans = append(scans, c.scan)
			continue
		}
		merged := on(c.scan.distro, byDistro[c.scan.distro].packages...)
		for _, entry := range c.scan.packages {
			merged.packages = append(merged.packages, at(fmt.Sprint("/", i, entry.Name), entry))
		}
		byDistro[c.scan.distro] = merged
	}
	for _, s := range slices.AppendSeq(scans, maps.Values(byDistro)) {
		path := filepath.Join(t.TempDir(), "record.json")
		testenv.Check(t, os.WriteFile(path, s.record(t), 0o644))
		expect(t, linesOf(s.matchWith(t, e)), p.askGrype(t, database, "sbom:"+path))
	}
}
