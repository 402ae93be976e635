package engine

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	grypename "github.com/anchore/grype/grype/db/v6/name"
	syftpkg "github.com/anchore/syft/syft/pkg"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/stocktake-k8s/stocktake/internal/registry/ociimage"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
)

// corpusImages names the layers of each image, which hack/corpus.sh makes.
var corpusImages = []string{"debian", "debian python", "debian java", "debian node", "go", "static", "apk", "rpm"}

func TestFindingsEqualGrypesOnTheCorpus(t *testing.T) {
	corpus := os.Getenv("STOCKTAKE_CORPUS")
	if corpus == "" {
		t.Skip("this needs the image corpus; run make test-parity")
	}
	p := newPrograms(t)
	refs, records, sboms := map[string]string{}, map[string][]byte{}, map[string][]byte{}
	invented := inventedAdvisories{numbers: map[string]int{}, seen: map[string]bool{}}
	for _, name := range corpusImages {
		image := testenv.Must(ociimage.New(runtime.GOARCH, v1.Config{}))(t)
		for layer := range strings.FieldsSeq(name) {
			file := filepath.Join(corpus, layer+".tar.gz")
			content := testenv.Must(tarball.LayerFromFile(file, tarball.WithMediaType(types.OCILayer)))(t)
			image = testenv.Must(mutate.AppendLayers(image, content))(t)
		}
		refs[name] = p.push(t, image)
		records[name], sboms[name] = p.scan(t, refs[name], "cyclonedx-json")
		invented.addFor(testenv.Must(readRecord(bytes.NewReader(records[name])))(t))
	}

	database := buildDatabase(t, append(realAdvisories(t), invented.records...)...)
	e := open(t, database)
	for _, name := range corpusImages {
		t.Run(name, func(t *testing.T) {
			result := matchBothWays(t, e, records[name])
			matchBothWays(t, e, sboms[name])
			logFragmentSizes(t, records[name])
			t.Logf("%d findings, and the gaps %v", len(result.Findings), result.Gaps)
			if len(result.Findings) == 0 {
				t.Error("there is nothing to compare")
			}
			expect(t, linesOf(result), p.askGrype(t, database, "registry:"+refs[name]))
		})
	}
}

func logFragmentSizes(t *testing.T, record []byte) {
	var sizes []int
	total := 0
	for _, data := range split(t, record) {
		sizes, total = append(sizes, len(data)), total+len(data)
	}
	slices.Sort(sizes)
	t.Logf("%d fragments of %d bytes in all, with a median of %d and a maximum of %d",
		len(sizes), total, sizes[len(sizes)/2], slices.Max(sizes))
}

// inventedAdvisories gives every package an open advisory and a fixed one, because the real ones are about few of them.
type inventedAdvisories struct {
	records []grypedb.Record
	// numbers gives namesakes the same CVEs, so that a distribution's fix can clear a library's finding.
	numbers map[string]int
	seen    map[string]bool
}

func (a *inventedAdvisories) addFor(image *image) {
	for _, p := range image.packages {
		s := p.subject
		if key := fmt.Sprint(s.Type, s.Name, image.release.ID); !a.seen[key] && !s.lacksVersion() {
			a.seen[key] = true
			a.add(s, image.release.VersionID)
		}
	}
}

func (a *inventedAdvisories) add(s subject, release string) {
	p := s.forGrype()
	name := strings.TrimPrefix(strings.ToLower(p.Name), "python3-")
	if a.numbers[name] == 0 {
		a.numbers[name] = len(a.numbers) + 1
	}
	open, fixed := fmt.Sprint("CVE-2030-", a.numbers[name]), fmt.Sprint("CVE-2031-", a.numbers[name])
	source := p.Name
	if len(p.Upstreams) > 0 {
		source = p.Upstreams[0].Name
	}

	switch ecosystem := githubEcosystems[p.Type]; {
	case p.Type == syftpkg.DebPkg:
		release, _, _ = strings.Cut(release, ".")
		a.records = append(a.records, grypedb.Debian{ID: open, Release: release, Package: source},
			grypedb.Debian{ID: fixed, Release: release, Package: p.Name, Fixed: p.Version})
	case p.Type == syftpkg.RpmPkg:
		a.records = append(a.records, grypedb.RedHat{ID: open, Release: release, Package: source, Fixed: "1:5-1"},
			grypedb.RedHat{ID: fixed, Release: release, Package: p.Name, Fixed: p.Version})
	case p.Type == syftpkg.ApkPkg:
		a.records = append(a.records, grypedb.Alpine{ID: fixed, Release: release, Package: source, Fixed: "2.0-r0"})
	case ecosystem != "":
		for i, searched := range grypename.PackageNames(p) {
			id := fmt.Sprint("GHSA-", len(a.records), "-", i)
			a.records = append(a.records, github(id, ecosystem, searched, "9999", open),
				github(id+"-fixed", ecosystem, searched, "9999", fixed))
		}
	}
	if len(p.CPEs) > 0 && !strings.Contains(s.CPEs[0], `\`) {
		product := strings.Join(strings.Split(s.CPEs[0], ":")[3:5], ":")
		id := fmt.Sprint("CVE-2032-", len(a.records))
		a.records = append(a.records, grypedb.NVD{ID: id, Product: product, Fixed: "9999"})
	}
}

var githubEcosystems = map[syftpkg.Type]string{
	syftpkg.JavaPkg: "java", syftpkg.NpmPkg: "npm", syftpkg.PythonPkg: "python", syftpkg.GoModulePkg: "go",
}
