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

// syntheticSBOM returns a CycloneDX document that depends only on the image's number.
func syntheticSBOM(image int) []byte {
	var components []string
	for i := range basePackages {
		version := fmt.Sprintf("2.%d-%d", i, image%baseImages)
		components = append(components, syntheticComponent("deb/debian", fmt.Sprint("base", i), version))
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
		components = append(components, syntheticComponent(purlType, fmt.Sprint("library", library), version))
	}

	const document = `{"bomFormat":"CycloneDX","specVersion":"1.6","serialNumber":"%d","components":[%s]}`
	return fmt.Appendf(nil, document, image, strings.Join(components, ","))
}

// syntheticComponent derives the license from the name, so that a package has the same license in every image.
func syntheticComponent(purlType, name, version string) string {
	const component = `{"type":"library","name":%q,"version":%q,"purl":%q,` +
		`"licenses":[{"license":{"id":"Licence-%d"}}],"properties":[%s{}]}`
	purl := fmt.Sprintf("pkg:%s/%s@%s", purlType, name, version)
	lastByte := int(name[len(name)-1])
	license := len(name) * lastByte % licenseCount
	return fmt.Sprintf(component, name, version, purl, license, cpeProperties)
}
