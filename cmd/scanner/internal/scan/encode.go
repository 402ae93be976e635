package scan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/CycloneDX/cyclonedx-go"
	"github.com/anchore/packageurl-go"
	"github.com/anchore/syft/syft/format/common/cyclonedxhelpers"
	"github.com/anchore/syft/syft/format/common/spdxhelpers"
	syftsbom "github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/spdx/tools-golang/convert"
	"github.com/spdx/tools-golang/spdx"
	"github.com/spdx/tools-golang/spdx/v2/v2_3"
	"github.com/spdx/tools-golang/spdx/v3/v3_0"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/syftfix"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Encode writes an SBOM as CycloneDX 1.6, SPDX 2.3 or SPDX 3.
func Encode(w io.Writer, document *syftsbom.SBOM, format kusari.ScanFormat) error {
	if format == kusari.FormatCycloneDX {
		encoder := cyclonedx.NewBOMEncoder(w, cyclonedx.BOMFileFormatJSON).SetEscapeHTML(false)
		return encoder.EncodeVersion(toCycloneDX(document), cyclonedx.SpecVersion1_6)
	}

	var converted any = &v2_3.Document{}
	if format == kusari.FormatSPDX3 {
		converted = &v3_0.Document{}
	}
	if err := convert.Document(toSPDX(document), converted); err != nil {
		return fmt.Errorf("converting to %s: %w", format, err)
	}

	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(converted)
}

// toSPDX adds the unreadable files to Syft's SPDX document, and repairs its URLs.
func toSPDX(document *syftsbom.SBOM) *spdx.Document {
	model := spdxhelpers.ToFormatModel(*document)
	for _, p := range model.Packages {
		p.PackageHomePage = syftfix.IRI(p.PackageHomePage)
		p.PackageDownloadLocation = cmp.Or(syftfix.IRI(p.PackageDownloadLocation), "NOASSERTION")

		describesImage := strings.HasPrefix(string(p.PackageSPDXIdentifier), "DocumentRoot-")
		if describesImage {
			for _, file := range unreadableFiles(document) {
				p.PackageComment += sbom.UnreadableKey + " " + sbom.EncodeUnreadable(file) + "\n"
			}
		}
	}

	for _, license := range model.OtherLicenses {
		license.LicenseCrossReferences = validIRIs(license.LicenseCrossReferences)
	}
	return model
}

// validIRIs repairs URLs, and drops the ones that cannot be repaired.
func validIRIs(urls []string) []string {
	var valid []string
	for _, url := range urls {
		if iri := syftfix.IRI(url); iri != "" {
			valid = append(valid, iri)
		}
	}
	return valid
}

// toCycloneDX adds Stocktake's metadata to Syft's CycloneDX document, and repairs its URLs.
func toCycloneDX(document *syftsbom.SBOM) *cyclonedx.BOM {
	bom := cyclonedxhelpers.ToFormatModel(*document)

	tools := bom.Metadata.Tools.Components
	*tools = append(*tools, cyclonedx.Component{
		Type:    cyclonedx.ComponentTypeApplication,
		Name:    "stocktake",
		Version: buildinfo.Get(),
	})

	if image, ok := document.Source.Metadata.(source.ImageMetadata); ok && len(image.RepoDigests) > 0 {
		addManifestDigest(bom.Metadata.Component, image)
	}

	properties := ptr.Deref(bom.Metadata.Properties, nil)
	for _, file := range unreadableFiles(document) {
		properties = append(properties, cyclonedx.Property{Name: sbom.UnreadableKey, Value: sbom.EncodeUnreadable(file)})
	}
	if len(properties) > 0 {
		bom.Metadata.Properties = &properties
	}

	for _, component := range ptr.Deref(bom.Components, nil) {
		fixComponentURLs(component)
	}
	return bom
}

// addManifestDigest identifies the image's manifest, which Syft does in SPDX but not in CycloneDX.
func addManifestDigest(component *cyclonedx.Component, image source.ImageMetadata) {
	qualifiers := packageurl.QualifiersFromMap(map[string]string{
		"repository_url": component.Name,
		"arch":           image.Architecture,
	})
	name := path.Base(component.Name)
	purl := packageurl.NewPackageURL(packageurl.TypeOCI, "", name, image.ManifestDigest, qualifiers, "")
	component.PackageURL = purl.ToString()

	if hex, ok := strings.CutPrefix(image.ManifestDigest, "sha256:"); ok {
		component.Hashes = &[]cyclonedx.Hash{{Algorithm: cyclonedx.HashAlgoSHA256, Value: hex}}
	}
}

// fixComponentURLs changes the licences and the references that the component points to.
func fixComponentURLs(component cyclonedx.Component) {
	for _, choice := range ptr.Deref(component.Licenses, nil) {
		if choice.License != nil {
			choice.License.URL = syftfix.IRI(choice.License.URL)
		}
	}

	if component.ExternalReferences == nil {
		return
	}
	references := *component.ExternalReferences
	for i := range references {
		references[i].URL = syftfix.IRI(references[i].URL)
	}
	*component.ExternalReferences = slices.DeleteFunc(references, func(r cyclonedx.ExternalReference) bool {
		return r.URL == "" && r.Hashes == nil
	})
}
