package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/grypedb"
	"github.com/stocktake-k8s/stocktake/internal/testenv/synthetic"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

var databaseScale = flag.Float64("database-scale", 1.5, "the size of BenchmarkVulns's database; 1.5 gives 900 MB")

// One library in so many has advisories. Every base package has some.
const oneLibraryIn = 5

const dpkgStatus = "/var/lib/dpkg/status"

// ecosystems holds the names of each package URL type in Syft and in the database, and the start of a package's name.
var ecosystems = map[string]struct {
	syftType, language, database, prefix string
	// cpes is about how many CPEs Syft gives such a package.
	cpes int
}{
	synthetic.BaseType:  {syftType: "deb", database: "debian", cpes: 4},
	"npm":               {syftType: "npm", language: "javascript", database: "npm", cpes: 6},
	"pypi":              {syftType: "python", language: "python", database: "python", cpes: 12},
	"maven/org.example": {syftType: "java-archive", language: "java", database: "java", prefix: "org.example:", cpes: 20},
}

// installedPackages gives an image about 200 findings, and many more advisories that matching has to rule out.
func installedPackages() (installed []grypedb.Installed) {
	for i := range synthetic.BasePackages {
		// The first affects half of the base images, and the second all of them.
		fixed := []string{fmt.Sprintf("2.%d-%d", i, synthetic.BaseImages/2), fmt.Sprintf("2.%d-%d", i, synthetic.BaseImages)}
		name := fmt.Sprint("base", i)
		installed = append(installed, grypedb.Installed{Ecosystem: "debian", Name: name, Past: 20, Fixed: fixed})
	}
	for i := 0; i < synthetic.LibraryNames; i += oneLibraryIn {
		ecosystem := ecosystems[synthetic.LibraryTypes[i%len(synthetic.LibraryTypes)]]
		name, fixed := fmt.Sprint(ecosystem.prefix, "library", i), []string{"1.3.0", "1.8.0"}
		installed = append(installed, grypedb.Installed{Ecosystem: ecosystem.database, Name: name, Past: 2, Fixed: fixed})
	}
	return installed
}

// cachedSite returns a mirror's directory. A database takes minutes to build, so it is kept in .local for later runs.
// Its build time is fixed, and the catalog has to be told that it is not stale.
func cachedSite(b *testing.B, built time.Time, scale float64) string {
	site := filepath.Join(testenv.Root(), ".local", "bench-vulns", fmt.Sprint(built.Unix(), "-", scale))
	if _, err := os.Stat(filepath.Join(site, "v6", "latest.json")); err != nil {
		testenv.Must(grypedb.PublishSeq(site, built, grypedb.Realistic(scale, installedPackages())))(b)
	}
	return site
}

// syntheticRecord returns the scan record that goes with synthetic.SBOM.
func syntheticRecord(image int) []byte {
	const artifact = `{"id":"%d","name":%q,"version":%q,"type":%q,"language":%q,"purl":%q,"foundBy":"synthetic",` +
		`"locations":[{"path":%q,"layerID":%q}],"licenses":[],"cpes":[%s]}`
	base := output.Checksum(fmt.Append(nil, "base", image%synthetic.BaseImages))
	own := output.Checksum(fmt.Append(nil, image))
	var artifacts []string
	for i, p := range synthetic.Packages(image) {
		ecosystem, path, layer := ecosystems[p.Type], "/app/lib/"+p.Name, own
		if p.Type == synthetic.BaseType {
			path, layer = dpkgStatus, base
		}
		cpes := make([]string, ecosystem.cpes)
		for vendor := range cpes {
			const cpe = `{"cpe":"cpe:2.3:a:vendor%d:%s:%s:*:*:*:*:*:*:*","source":"syft-generated"}`
			cpes[vendor] = fmt.Sprintf(cpe, vendor, p.Name, p.Version)
		}
		artifacts = append(artifacts, fmt.Sprintf(artifact,
			i, p.Name, p.Version, ecosystem.syftType, ecosystem.language, p.PURL(), path, layer, strings.Join(cpes, ",")))
	}

	const record = `{"artifacts":[%s],"artifactRelationships":[],"distro":{"id":"debian","versionID":"12"},` +
		`"source":{"id":"%d","type":"image","metadata":{"layers":[{"digest":%q},{"digest":%q}]}},` +
		`"descriptor":{"name":"syft"},"schema":{"version":"16.0.0",` +
		`"url":"https://raw.githubusercontent.com/anchore/syft/main/schema/json/schema-16.0.0.json"}}`
	return fmt.Appendf(nil, record, strings.Join(artifacts, ","), image, base, own)
}

// addRecords writes every image's scan record into the directory of a stopped catalog, as its Job's upload would have.
func addRecords(b *testing.B, catalog *rig.Catalog) {
	dir := filepath.Join(catalog.Data, "sboms")
	testenv.Check(b, os.MkdirAll(dir, 0o755))
	for image := range vulnImages {
		name := strings.Replace(output.Checksum(synthetic.SBOM(image)), ":", "-", 1) + ".syft.json.zst"
		compressed := zstd.EncodeTo(nil, syntheticRecord(image))
		testenv.Check(b, os.WriteFile(filepath.Join(dir, name), compressed, 0o644))
	}
}

func distinctPackages() int {
	distinct := sets.New[synthetic.Package]()
	for image := range vulnImages {
		distinct.Insert(synthetic.Packages(image)...)
	}
	return len(distinct)
}
