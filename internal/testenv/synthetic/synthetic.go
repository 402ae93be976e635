// Package synthetic makes up images for the benchmarks of the catalog and the matcher.
package synthetic

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A synthetic image has the packages of one base image, and libraries that are drawn at random.
const (
	// Every base image has the same package names, in different versions.
	BaseImages   = 20
	BasePackages = 100
	BaseType     = "deb/debian"

	// A library's name is drawn from a Zipf distribution, so a few names are common and most are rare.
	librariesPerImage = 300
	LibraryNames      = 30_000
	libraryVersions   = 10

	licenseCount = 40
)

// LibraryTypes holds the package URL type, and the namespace if any, that the libraries use in turn.
var LibraryTypes = []string{"npm", "pypi", "maven/org.example"}

// cpeProperties pads a component to about the size of one that the scanner writes.
var cpeProperties = strings.Repeat(`{"name":"syft:cpe23","value":"cpe:2.3:a:vendor:product:1.2.3:*:*:*:*:*:*:*"},`, 14)

// Package has the Type of its package URL, with the namespace if there is one.
type Package struct{ Type, Name, Version string }

// PURL returns the package URL.
func (p Package) PURL() string {
	return fmt.Sprintf("pkg:%s/%s@%s", p.Type, p.Name, p.Version)
}

// Packages returns packages that depend only on the image's number.
func Packages(image int) (packages []Package) {
	for i := range BasePackages {
		version := fmt.Sprintf("2.%d-%d", i, image%BaseImages)
		packages = append(packages, Package{BaseType, fmt.Sprint("base", i), version})
	}

	random := rand.New(rand.NewPCG(uint64(image), 0))
	popularity := rand.NewZipf(random, 1.01, 50, LibraryNames-1)
	chosen := map[uint64]bool{}
	for len(chosen) < librariesPerImage {
		library := popularity.Uint64()
		if chosen[library] {
			continue
		}
		chosen[library] = true

		purlType := LibraryTypes[int(library)%len(LibraryTypes)]
		version := fmt.Sprintf("1.%d.0", random.IntN(libraryVersions))
		packages = append(packages, Package{purlType, fmt.Sprint("library", library), version})
	}
	return packages
}

// SBOM returns the image's CycloneDX document.
func SBOM(image int) []byte {
	var components []string
	for _, p := range Packages(image) {
		components = append(components, component(p))
	}
	const document = `{"bomFormat":"CycloneDX","specVersion":"1.6","serialNumber":"%d","components":[%s]}`
	return fmt.Appendf(nil, document, image, strings.Join(components, ","))
}

// License depends only on the name, so that a package has the same licence in every image.
func (p Package) License() string {
	return fmt.Sprint("Licence-", len(p.Name)*int(p.Name[len(p.Name)-1])%licenseCount)
}

func component(p Package) string {
	const text = `{"type":"library","name":%q,"version":%q,"purl":%q,` +
		`"licenses":[{"license":{"id":%q}}],"properties":[%s{}]}`
	return fmt.Sprintf(text, p.Name, p.Version, p.PURL(), p.License(), cpeProperties)
}
