package scan

import (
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

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/wanted"
	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/registry"
)

// fixtures returns a layer for each of Syft's catalogers, with the files that its own tests read.
func fixtures(t *testing.T) (layers [][]ociimage.File) {
	add := func(at, from string) ociimage.File {
		return ociimage.File{Name: at, Mode: 0o644, Data: testenv.Must(os.ReadFile(from))(t)}
	}
	root := layertest.Module(t, "github.com/anchore/syft") + "/syft/pkg/cataloger/"
	for _, dir := range testenv.Must(filepath.Glob(root + "*/testdata"))(t) {
		var files []ociimage.File
		testenv.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if at := strings.TrimPrefix(path, root); err == nil && entry.IsDir() {
				files = append(files, ociimage.File{Name: at + "/", Mode: 0o755})
			} else if err == nil {
				files = append(files, add(at, path))
			}
			return err
		}))
		layers = append(layers, files)
	}
	node := strings.Repeat("1.2 ", 1<<19) + "\x00node.js/v20.1.2\x00" + strings.Repeat("x", 1<<20)
	return append(layers, append(registry.Debian("a"),
		add("var/lib/rpm/Packages", layertest.Module(t, "github.com/anchore/go-rpmdb")+"/pkg/testdata/libuuid/Packages"),
		add("opt/tool", filepath.Join(strings.TrimSpace(string(testenv.Must(exec.Command("go", "env", "GOROOT").Output())(t))), "bin", "gofmt")),
		ociimage.File{Name: "opt/node", Data: []byte(node)},
	))
}

// facts lists packages by ID, which covers their locations, layers, licences and metadata.
func facts(document *sbom.SBOM) (lines []string) {
	for p := range document.Artifacts.Packages.Enumerate() {
		if p.Type == pkg.AlpmPkg { // Syft gives it no URL on Debian, which is one of the differences
			p.PURL = ""
		}
		lines = append(lines, fmt.Sprintln(p.FoundBy, p.Name, p.Version, p.PURL, p.ID(), p.CPEs))
	}
	for _, r := range document.Relationships {
		if string(r.From.ID()) != document.Source.ID {
			lines = append(lines, fmt.Sprintln(r.Type, r.From.ID(), r.To.ID()))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func stockSyft(t *testing.T, img v1.Image) *sbom.SBOM {
	unpacked := image.New(img, file.NewTempDirGenerator("syft"), t.TempDir())
	testenv.Check(t, unpacked.Read(t.Context()))
	stock := syft.DefaultCreateSBOMConfig().WithoutFiles().WithCatalogerSelection(cataloging.NewSelectionRequest().WithRemovals("file"))
	return testenv.Must(syft.CreateSBOM(t.Context(), stereoscopesource.New(unpacked, stereoscopesource.ImageConfig{}), stock))(t)
}

func save(t *testing.T, layers ...[]ociimage.File) (img v1.Image, saved string) {
	img, saved = testenv.Must(ociimage.New("amd64", v1.Config{}, layers...))(t), t.TempDir()+"/image.tar"
	testenv.Check(t, tarball.WriteToFile(saved, testenv.Must(name.NewTag("reg.test/all:1"))(t), img))
	return img, saved
}

func newScanner(t *testing.T) *Scanner {
	return &Scanner{Limits: layer.DefaultLimits, OwnedFiles: true, Log: log.New(t.Output(), "", 0)}
}

func TestEveryEcosystemGivesWhatSyftGives(t *testing.T) {
	img, saved := save(t, fixtures(t)...)
	want := facts(stockSyft(t, img))
	for _, part := range []string{"pkg:apk/", "pkg:rpm/", "pkg:deb/", "pkg:pypi/", "pkg:npm/", "pkg:golang/", "alpm-db", "node@20.1.2"} {
		if !strings.Contains(strings.Join(want, ""), part) {
			t.Errorf("the fixtures have no %s", part)
		}
	}
	scanner := newScanner(t)
	scanner.Cache.Dir, scanner.Cache.Size = t.TempDir(), 1<<30
	for _, cache := range []string{"empty", "full"} {
		document := testenv.Must(scanner.Tarball(t.Context(), saved))(t)
		for _, conda := range document.Artifacts.Packages.Sorted(pkg.CondaPkg) { // one of the differences
			document.Artifacts.Packages.Delete(conda.ID())
			document.Relationships = slices.DeleteFunc(document.Relationships, func(r artifact.Relationship) bool { return r.From.ID() == conda.ID() })
		}
		if diff := cmp.Diff(want, facts(document)); diff != "" {
			t.Errorf("with the cache %s: %s", cache, diff)
		}
	}
}

func TestAnExecutableThatNamesNoPackageIsDropped(t *testing.T) {
	files := testenv.Must(new(Scanner).ask(t.Context(), subject{}))(t)
	// The header of a 64-bit ELF executable, with no section.
	header := "\x7fELF\x02\x01\x01" + strings.Repeat("\x00", 9) + "\x02\x00\x3e\x00\x01" + strings.Repeat("\x00", 200)
	if kind := files.Examine(t.Context(), io.NewSectionReader(strings.NewReader(header), 0, int64(len(header)))); kind != "" {
		t.Errorf("it is kept as %s: has Syft a new cataloger of executables, which %T should ask too?", kind, wanted.Files{})
	}
}
