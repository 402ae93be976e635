package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A synthetic image has the packages of one base image, and libraries that are drawn at random.
const (
	// Every base image has the same package names, in different versions.
	baseImages   = 20
	basePackages = 100
	baseType     = "deb/debian"

	// A library's name is drawn from a Zipf distribution, so a few names are common and most are rare.
	librariesPerImage = 300
	libraryNames      = 30_000
	libraryVersions   = 10

	licenseCount = 40
)

// libraryTypes holds the package URL type, and the namespace if any, that the libraries use in turn.
var libraryTypes = []string{"npm", "pypi", "maven/org.example"}

// cpeProperties pads a component to about the size of one that the scanner writes.
var cpeProperties = strings.Repeat(`{"name":"syft:cpe23","value":"cpe:2.3:a:vendor:product:1.2.3:*:*:*:*:*:*:*"},`, 14)

type syntheticPackage struct{ purlType, name, version string }

func (p syntheticPackage) purl() string {
	return fmt.Sprintf("pkg:%s/%s@%s", p.purlType, p.name, p.version)
}

// syntheticPackages returns packages that depend only on the image's number.
func syntheticPackages(image int) (packages []syntheticPackage) {
	for i := range basePackages {
		version := fmt.Sprintf("2.%d-%d", i, image%baseImages)
		packages = append(packages, syntheticPackage{baseType, fmt.Sprint("base", i), version})
	}

	random := rand.New(rand.NewPCG(uint64(image), 0))
	popularity := rand.NewZipf(random, 1.01, 50, libraryNames-1)
	chosen := map[uint64]bool{}
	for len(chosen) < librariesPerImage {
		library := popularity.Uint64()
		if chosen[library] {
			continue
		}
		chosen[library] = true

		purlType := libraryTypes[int(library)%len(libraryTypes)]
		version := fmt.Sprintf("1.%d.0", random.IntN(libraryVersions))
		packages = append(packages, syntheticPackage{purlType, fmt.Sprint("library", library), version})
	}
	return packages
}

// syntheticSBOM returns the image's CycloneDX document.
func syntheticSBOM(image int) []byte {
	var components []string
	for _, p := range syntheticPackages(image) {
		components = append(components, syntheticComponent(p))
	}
	const document = `{"bomFormat":"CycloneDX","specVersion":"1.6","serialNumber":"%d","components":[%s]}`
	return fmt.Appendf(nil, document, image, strings.Join(components, ","))
}

// syntheticComponent derives the license from the name, so that a package has the same license in every image.
func syntheticComponent(p syntheticPackage) string {
	const component = `{"type":"library","name":%q,"version":%q,"purl":%q,` +
		`"licenses":[{"license":{"id":"Licence-%d"}}],"properties":[%s{}]}`
	lastByte := int(p.name[len(p.name)-1])
	license := len(p.name) * lastByte % licenseCount
	return fmt.Sprintf(component, p.name, p.version, p.purl(), license, cpeProperties)
}
