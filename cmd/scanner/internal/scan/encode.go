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
	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"
	"github.com/spdx/tools-golang/convert"
	"github.com/spdx/tools-golang/spdx"
	"github.com/spdx/tools-golang/spdx/v2/v2_3"
	"github.com/spdx/tools-golang/spdx/v3/v3_0"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/correct"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
	formats "github.com/stocktake-k8s/stocktake/internal/sbom"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Encode writes an SBOM in one of the three formats.
func Encode(w io.Writer, document *sbom.SBOM, format kusari.ScanFormat) error {
	if format == kusari.FormatCycloneDX {
		return encodeCycloneDX(w, document)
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

func toSPDX(document *sbom.SBOM) *spdx.Document {
	model := spdxhelpers.ToFormatModel(*document)
	for _, p := range model.Packages {
		p.PackageHomePage, p.PackageDownloadLocation = correct.IRI(p.PackageHomePage), cmp.Or(correct.IRI(p.PackageDownloadLocation), "NOASSERTION")
		if strings.HasPrefix(string(p.PackageSPDXIdentifier), "DocumentRoot-") {
			for _, file := range unreadable(document) {
				p.PackageComment += formats.UnreadableKey + " " + formats.EncodeUnreadable(file) + "\n"
			}
		}
	}
	for _, license := range model.OtherLicenses {
		var addresses []string
		for _, text := range license.LicenseCrossReferences {
			if address := correct.IRI(text); address != "" {
				addresses = append(addresses, address)
			}
		}
		license.LicenseCrossReferences = addresses
	}
	return model
}

// encodeCycloneDX adds what Syft's SPDX has and its CycloneDX lacks: the subject's own manifest.
func encodeCycloneDX(w io.Writer, document *sbom.SBOM) error {
	bom := cyclonedxhelpers.ToFormatModel(*document)
	tools := bom.Metadata.Tools.Components
	*tools = append(*tools, cyclonedx.Component{Type: cyclonedx.ComponentTypeApplication, Name: "stocktake", Version: buildinfo.Get()})
	if image, ok := document.Source.Metadata.(source.ImageMetadata); ok && len(image.RepoDigests) > 0 {
		subject := bom.Metadata.Component
		qualifiers := packageurl.QualifiersFromMap(map[string]string{"repository_url": subject.Name, "arch": image.Architecture})
		subject.PackageURL = packageurl.NewPackageURL(packageurl.TypeOCI, "", path.Base(subject.Name), image.ManifestDigest, qualifiers, "").ToString()
		if digits, ok := strings.CutPrefix(image.ManifestDigest, "sha256:"); ok {
			subject.Hashes = &[]cyclonedx.Hash{{Algorithm: cyclonedx.HashAlgoSHA256, Value: digits}}
		}
	}
	properties := ptr.Deref(bom.Metadata.Properties, nil)
	for _, file := range unreadable(document) {
		properties = append(properties, cyclonedx.Property{Name: formats.UnreadableKey, Value: formats.EncodeUnreadable(file)})
		bom.Metadata.Properties = &properties
	}
	for _, component := range ptr.Deref(bom.Components, nil) {
		correctAddresses(component)
	}
	return cyclonedx.NewBOMEncoder(w, cyclonedx.BOMFileFormatJSON).SetEscapeHTML(false).EncodeVersion(bom, cyclonedx.SpecVersion1_6)
}

func correctAddresses(component cyclonedx.Component) {
	for _, choice := range ptr.Deref(component.Licenses, nil) {
		if choice.License != nil {
			choice.License.URL = correct.IRI(choice.License.URL)
		}
	}
	if references := component.ExternalReferences; references != nil {
		for i, reference := range *references {
			(*references)[i].URL = correct.IRI(reference.URL)
		}
		*references = slices.DeleteFunc(*references, func(r cyclonedx.ExternalReference) bool { return r.URL == "" && r.Hashes == nil })
	}
}
