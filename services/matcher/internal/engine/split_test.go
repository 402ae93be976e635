package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/anchore/grype/grype/distro"
	"github.com/anchore/syft/syft/file"
	syftpkg "github.com/anchore/syft/syft/pkg"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func (s scan) fragments(t testing.TB) (fragments []string) {
	for _, data := range split(t, s.record(t)) {
		fragments = append(fragments, string(data))
	}
	return fragments
}

// groupsOf has the paths of the packages in each fragment. The image's own has none.
func groupsOf(t *testing.T, s scan) (groups []string) {
	for _, data := range split(t, s.record(t)) {
		var paths []string
		for _, p := range testenv.Must(decodeFragment(data))(t).packages {
			paths = append(paths, p.reported.Path)
		}
		groups = append(groups, strings.Join(sortedSet(paths), " "))
	}
	slices.Sort(groups)
	return groups
}

func withPURL(purl string, p syftpkg.Package) syftpkg.Package {
	p.PURL = purl
	return p
}

// manyFunctions makes a fragment large enough to be compressed.
func manyFunctions() (functions []string) {
	for i := range 500 {
		functions = append(functions, fmt.Sprint("(*Transport).method", i))
	}
	return functions
}

func TestOnlyPackagesThatCanClearEachOtherShareAFragment(t *testing.T) {
	six, alpines := python("six", "1.16.0"), apk("py3-six", "1.16.0-r4", "")
	vendors := at("/vendor", withPURL("pkg:pypi/six@1.16.0?vendor=a", six))
	for name, c := range map[string]struct {
		scan scan
		want []string
	}{
		"no packages":       {on(""), []string{""}},
		"unrelated":         {on("alpine 3.18", alpines, six), []string{"", "/py3-six", "/six"}},
		"an owner":          {on("alpine 3.18", alpines, six).owning(), []string{"", "/py3-six /six"}},
		"superseded":        {on("debian 12", deb("debians", "1.16.0-4", ""), six).owning(), []string{"", "/debians"}},
		"equal copies":      {on("", six, at("/venv", six)), []string{"", "/six", "/venv"}},
		"namesakes":         {on("", six, vendors), []string{"", "/six /vendor"}},
		"through a third":   {on("alpine 3.18", alpines, six, vendors).owning(), []string{"", "/py3-six /six /vendor"}},
		"reported the same": {on("", six, newPackage(syftpkg.NpmPkg, "six", "1.16.0", nil)), []string{"", "/six"}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, groupsOf(t, c.scan), c.want) })
	}
}

// The test databases cannot say that a vendor's build is not affected, so that outcome is put into the cache.
func TestAPackageClearsItsNamesakeInAFragment(t *testing.T) {
	e := open(t, buildDatabase(t, ownRecords...))
	const purl = "pkg:pypi/six@1.16.0?vendor=a"
	key := testenv.Must(subject{Type: syftpkg.PythonPkg, Name: "six", Version: "1.16.0", PURL: purl}.key())(t)
	e.outcomes.put(key, &outcome{clearsNamesakes: []string{"CVE-2030-3"}}, 0)
	record := on("", python("six", "1.16.0"), at("/vendor", withPURL(purl, python("six", "1.16.0")))).record(t)

	expect(t, summary(e.Match(t.Context(), bytes.NewReader(record))), []string{"six GHSA-six6"})
	expect(t, summary(matchFragments(t, e, split(t, record))), []string{"six GHSA-six6"})
}

func TestImagesThatDifferInOnePackageShareTheOtherFragments(t *testing.T) {
	image := func(version string) scan {
		return on("debian 12", deb("libssl3", "3.0.11-1", "openssl"), log4j("log4j-core", "2.14.1"), python("six", version))
	}
	old, next := image("1.16.0").fragments(t), image("1.17.0").fragments(t)

	expect(t, []int{len(old), len(next)}, []int{4, 4})
	if added := without(next, old); len(added) != 1 || !strings.Contains(added[0], "1.17.0") {
		t.Errorf("the new fragments are %q, want only the new version's", added)
	}
}

func TestALibrarysFragmentIsTheSameInAnotherBuildOnAnotherDistribution(t *testing.T) {
	build := func(distro, id string) []string {
		manifest := &syftpkg.JavaManifest{Main: syftpkg.KeyValues{{Key: "Name", Value: "shop"}, {Key: "Build", Value: id}}}
		pom := &syftpkg.JavaPomProperties{GroupID: "a", ArtifactID: "shop", Extra: map[string]string{"build": id}}
		jar := syftpkg.JavaArchive{Manifest: manifest, PomProperties: pom, ArchiveDigests: []file.Digest{{Value: id}}}
		p := newPackage(syftpkg.JavaPkg, "shop", "1", jar, "vendor"+id+":shop:1")
		p.Locations = file.NewLocationSet(file.NewLocationFromCoordinates(file.NewCoordinates("/shop.jar", "sha256:"+id)))
		return on(distro, p).fragments(t)
	}
	expect(t, build("debian 12", "1"), build("alpine 3.18", "2"))
}

// everyMetadata has a package for each field of storedMetadata.
func everyMetadata() scan {
	manifest := &syftpkg.JavaManifest{Main: syftpkg.KeyValues{{Key: "Name", Value: "h2"}}}
	jvm := syftpkg.JavaVMInstallation{Release: syftpkg.JavaVMRelease{JavaVersion: "17.0.1"}}
	return on("rhel 9.2+eus",
		deb("libssl3", "3.0.11-1", "openssl"), apk("musl", "1.2-r0", "musl", "musl:musl:1.2"),
		newPackage(syftpkg.RpmPkg, "bash", "5-1", syftpkg.RpmDBEntry{Epoch: new(0), ModularityLabel: new("")}),
		newPackage(syftpkg.JavaPkg, "h2", "1", syftpkg.JavaArchive{
			Manifest: manifest, PomProperties: &syftpkg.JavaPomProperties{},
		}),
		newPackage(syftpkg.BinaryPkg, "openjdk", "17.0.1", jvm, "oracle:openjdk:17.0.1"),
		goModule("golang.org/x/net", "v0.16.0", manyFunctions()...),
	)
}

func TestAFragmentGivesGrypeTheSamePackage(t *testing.T) {
	record := everyMetadata().record(t)
	want := map[string]subject{}
	for _, p := range testenv.Must(newMatchers().readWhole(bytes.NewReader(record)))(t).packages {
		want[p.subject.Name] = p.subject
	}
	got := map[string]subject{}
	for _, data := range split(t, record) {
		for _, p := range testenv.Must(decodeFragment(data))(t).packages {
			got[p.subject.Name] = p.subject
		}
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(distro.Distro{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAnEmptyModularityLabelIsNotAMissingOne(t *testing.T) {
	keyOf := func(label *string) subjectKey {
		return testenv.Must(subject{Metadata: syftpkg.RpmDBEntry{ModularityLabel: label}}.key())(t)
	}
	if keyOf(nil) == keyOf(new("")) {
		t.Error("they would share an outcome")
	}
}

func TestFragmentsChangeOnlyWithTheirFormat(t *testing.T) {
	const want = "grype-v0.121.3-syft-v1.57.2-1 61bb2cd576616f1b"
	fragments := slices.Concat(split(t, everyMetadata().record(t)),
		split(t, []byte(cycloneDX("debian 12", "pkg:deb/debian/bash@5", "pkg:golang/golang.org/x/net@v0.16.0"))))
	sum := sha256.Sum256(bytes.Join(fragments, nil))
	if got := fmt.Sprintf("%s %x", FragmentFormat(), sum[:8]); got != want {
		t.Errorf("got %q, want %q: if only the checksum differs, raise fragmentRevision", got, want)
	}
}

func TestSplitRefusesAnUnreadableDocument(t *testing.T) {
	for cause, document := range map[string]io.Reader{"not a scan record": strings.NewReader("{}"), "panic": nil} {
		if _, err := Split(document); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %q", err, cause)
		}
	}
}

func TestAFragmentThatCannotBeMatchedIsAGap(t *testing.T) {
	e := open(t, buildDatabase(t, ownRecords...))
	for data, cause := range map[string]string{
		"":                              "EOF",
		"not zstd":                      "magic number",
		`{"packages":[`:                 "unexpected EOF",
		`{"artifacts":[]}`:              "unknown",
		`{"packages":[{"owners":[1]}]}`: "not in its fragment",
	} {
		expectFailure(t, e.MatchFragment(t.Context(), []byte(data)), cause)
	}

	six := []byte(`{"packages":[{"type":"python","name":"six","version":"1.16.0"}]}`)
	e.database.provider = nil
	expectFailure(t, e.MatchFragment(t.Context(), six), "panic")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	expectFailure(t, e.MatchFragment(cancelled, six), "canceled")
	testenv.Check(t, e.Close())
	expectFailure(t, e.MatchFragment(t.Context(), six), "closed")
}

func BenchmarkFragments(b *testing.B) {
	e, record := recordOf400Packages(b)
	fragments := split(b, record)

	b.Run("split", func(b *testing.B) {
		for b.Loop() {
			expect(b, len(split(b, record)), 401)
		}
		b.ReportMetric(float64(len(bytes.Join(fragments, nil)))/float64(len(fragments)), "bytes/fragment")
	})
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			emptyCaches(e)
			expect(b, len(matchFragments(b, e, fragments).Findings), 200)
		}
		b.ReportMetric(float64(b.N*len(fragments))/b.Elapsed().Seconds(), "fragments/s")
	})
}
