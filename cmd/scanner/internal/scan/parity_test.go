package scan

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/anchore/stereoscope/pkg/file"
	"github.com/anchore/stereoscope/pkg/image"
	"github.com/anchore/syft/syft"
	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/cataloging"
	"github.com/anchore/syft/syft/pkg"
	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source/stereoscopesource"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/cache"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
)

// fixtureLayers returns a layer with the test data of each Syft cataloger, and a last layer with the kinds of file
// that the test data lacks.
func fixtureLayers(t *testing.T) [][]ociimage.File {
	catalogers := layertest.ModuleDir(t, "github.com/anchore/syft") + "/syft/pkg/cataloger/"
	var layers [][]ociimage.File
	for _, dir := range testenv.Must(filepath.Glob(catalogers + "*/testdata"))(t) {
		layers = append(layers, copyTree(t, dir, catalogers))
	}

	rpmDatabase := layertest.ModuleDir(t, "github.com/anchore/go-rpmdb") + "/pkg/testdata/libuuid/Packages"
	goRoot := strings.TrimSpace(string(testenv.Must(exec.Command("go", "env", "GOROOT").Output())(t)))
	// This file is large enough for package binaryscan to take an excerpt.
	nodeBinary := strings.Repeat("1.2 ", 1<<19) + "\x00node.js/v20.1.2\x00" + strings.Repeat("x", 1<<20)
	return append(layers, ownedPrograms(t), append(registry.Debian("a"),
		ociimage.File{Name: "opt/shop-1.0.jar", Data: fatJAR(t)},
		copyFile(t, rpmDatabase, "var/lib/rpm/Packages"),
		copyFile(t, filepath.Join(goRoot, "bin", "gofmt"), "opt/tool"),
		ociimage.File{Name: "opt/node", Data: []byte(nodeBinary)},
	))
}

// ownedPrograms returns programs that a distribution's package or a JVM owns, directly and through links.
func ownedPrograms(t *testing.T) []ociimage.File {
	const owned = "/owned/bin/busybox\n/owned/lib/a-1.0.jar\n/owned/var/lib/dpkg/status\n" +
		"/usr/share/doc/other/copyright"
	var sums strings.Builder
	for path := range strings.Lines(owned) {
		sums.WriteString("d41d8cd98f00b204e9800998ecf8427e  " + path[1:])
	}
	files := []ociimage.File{
		{Name: "owned/bin/busybox", Data: []byte("BusyBox v1.36.1")},
		{Name: "owned/lib/a-1.0.jar", Data: layertest.Zip(t, zip.Deflate, manifest)},
		{Name: "owned/var/lib/dpkg/info/tools.md5sums", Data: []byte(sums.String())},
		{Name: "usr/share/doc/other/copyright", Data: []byte("License: MIT\n")},
		{Name: "opt/jdk/release", Data: []byte("JAVA_VERSION=\"21.0.4\"\nJAVA_RUNTIME_VERSION=\"21.0.4+7\"\n")},
		{Name: "opt/jdk/bin/busybox", Data: []byte("BusyBox v1.35.0")},
	}
	status := registry.Debian("tools", "other")[1]
	status.Name = "owned/" + status.Name
	return append(files, status)
}

const manifest = "META-INF/MANIFEST.MF=Manifest-Version: 1.0\nMain-Class: a.Main\n"

// fatJAR has each kind of entry that Syft reads in an archive, after a launch script.
func fatJAR(t *testing.T) []byte {
	const (
		pom     = "shaded/b/pom.properties=groupId=org.example\nartifactId=b\nversion=2.0\n"
		license = "=http://www.apache.org/licenses/LICENSE-2.0"
	)
	zipOf := func(entries ...string) string { return string(layertest.Zip(t, zip.Deflate, entries...)) }
	inner := zipOf(manifest, "a/Main.class=1", "META-INF/LICENSE"+license)
	return []byte("#!/bin/sh\n" + zipOf(manifest, "a/", "a/Main.class=", pom,
		"lib/c-1.0.jar="+inner,
		"lib/c-1.1.jar="+zipOf(manifest, "a/Main.class=2", "META-INF/LICENSE"+license),
		"lib/d.war="+zipOf(manifest, "version.properties=version=3.0", "LICENSE"+license, "e/f-4.jar="+inner),
		"lib/damaged-1.0.jar="+inner[:len(inner)/2],
	))
}

func copyFile(t *testing.T, hostPath, imagePath string) ociimage.File {
	return ociimage.File{Name: imagePath, Mode: 0o644, Data: testenv.Must(os.ReadFile(hostPath))(t)}
}

// copyTree returns the files below dir, named without a prefix.
func copyTree(t *testing.T, dir, prefix string) []ociimage.File {
	var files []ociimage.File
	testenv.Check(t, filepath.WalkDir(dir, func(hostPath string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		imagePath := strings.TrimPrefix(hostPath, prefix)
		if entry.IsDir() {
			files = append(files, ociimage.File{Name: imagePath + "/", Mode: 0o755})
		} else {
			files = append(files, copyFile(t, hostPath, imagePath))
		}
		return nil
	}))
	return files
}

// summarize returns a sorted line for each package and relationship. A package's ID is a hash that covers its
// locations, layers, licences and metadata.
func summarize(document *sbom.SBOM) []string {
	var lines []string
	for p := range document.Artifacts.Packages.Enumerate() {
		// On Debian, Syft gives pacman packages no URL. Adding one is a deliberate difference.
		if p.Type == pkg.AlpmPkg {
			p.PURL = ""
		}
		archive, _ := p.Metadata.(pkg.JavaArchive)
		lines = append(lines, fmt.Sprintln(p.FoundBy, p.Name, p.Version, p.PURL, p.ID(), p.CPEs, archive.ArchiveDigests))
	}
	for _, r := range document.Relationships {
		if string(r.From.ID()) != document.Source.ID {
			lines = append(lines, fmt.Sprintln(r.Type, r.From.ID(), r.To.ID(), r.Data))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func scanWithUnmodifiedSyft(t *testing.T, img v1.Image) *sbom.SBOM {
	unpacked := image.New(img, file.NewTempDirGenerator("syft"), t.TempDir())
	testenv.Check(t, unpacked.Read(t.Context()))

	selection := cataloging.NewSelectionRequest().WithRemovals("file")
	config := syft.DefaultCreateSBOMConfig().WithoutFiles().WithCatalogerSelection(selection)
	src := stereoscopesource.New(unpacked, stereoscopesource.ImageConfig{})
	return testenv.Must(syft.CreateSBOM(t.Context(), src, config))(t)
}

func saveImage(t *testing.T, layers ...[]ociimage.File) (img v1.Image, tarballPath string) {
	img = testenv.Must(ociimage.New("amd64", v1.Config{}, layers...))(t)
	tarballPath = t.TempDir() + "/image.tar"
	tag := testenv.Must(name.NewTag("reg.test/all:1"))(t)
	testenv.Check(t, tarball.WriteToFile(tarballPath, tag, img))
	return img, tarballPath
}

func newScanner(t *testing.T) *Scanner {
	return &Scanner{Limits: layer.DefaultLimits, FileOwnership: true, Log: log.New(t.Output(), "", 0)}
}

// removeCondaPackages removes a deliberate difference: Syft does not list conda packages in an image.
func removeCondaPackages(document *sbom.SBOM) {
	for _, conda := range document.Artifacts.Packages.Sorted(pkg.CondaPkg) {
		document.Artifacts.Packages.Delete(conda.ID())
		document.Relationships = slices.DeleteFunc(document.Relationships, func(r artifact.Relationship) bool {
			return r.From.ID() == conda.ID()
		})
	}
}

func expectMainEcosystems(t *testing.T, document *sbom.SBOM) {
	packages := document.Artifacts.Packages.Sorted()
	for _, purlType := range []string{"apk", "rpm", "deb", "pypi", "npm", "golang", "maven"} {
		hasType := func(p pkg.Package) bool { return strings.HasPrefix(p.PURL, "pkg:"+purlType+"/") }
		if !slices.ContainsFunc(packages, hasType) {
			t.Errorf("the fixtures have no %s package", purlType)
		}
	}
	if !slices.ContainsFunc(packages, func(p pkg.Package) bool { return p.FoundBy == "alpm-db-cataloger" }) {
		t.Error("the fixtures have no pacman package")
	}
	if !slices.ContainsFunc(packages, func(p pkg.Package) bool { return p.Name == "node" && p.Version == "20.1.2" }) {
		t.Error("the fixtures have no Node binary")
	}
}

func TestScannerFindsTheSamePackagesAsSyftInEveryEcosystem(t *testing.T) {
	img, tarballPath := saveImage(t, fixtureLayers(t)...)
	syftDocument := scanWithUnmodifiedSyft(t, img)
	expectMainEcosystems(t, syftDocument)
	want := summarize(syftDocument)

	scanner := newScanner(t)
	scanner.Cache = cache.Dir{Path: t.TempDir(), Size: 1 << 30}
	for _, cacheState := range []string{"cold", "warm"} {
		document := testenv.Must(scanner.Tarball(t.Context(), tarballPath))(t)
		removeCondaPackages(document)
		if diff := cmp.Diff(want, summarize(document)); diff != "" {
			t.Errorf("with a %s cache (-Syft +scanner):\n%s", cacheState, diff)
		}
	}
}

func TestExecutableWithNoPackagesIsNotKept(t *testing.T) {
	filter := testenv.Must(new(Scanner).discoverFilter(t.Context(), subject{}))(t)
	// This is the header of a 64-bit ELF executable with no sections.
	elf := "\x7fELF\x02\x01\x01" + strings.Repeat("\x00", 9) + "\x02\x00\x3e\x00\x01" + strings.Repeat("\x00", 200)

	content := io.NewSectionReader(strings.NewReader(elf), 0, int64(len(elf)))
	if mimeType := filter.InspectExecutable(t.Context(), content); mimeType != "" {
		t.Errorf("the file is kept as %s. If Syft has a new cataloger of executables, add it to package filefilter",
			mimeType)
	}
}
