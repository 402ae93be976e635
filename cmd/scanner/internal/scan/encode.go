package scan

import (
	"io"
	"path"
	"strings"

	"github.com/CycloneDX/cyclonedx-go"
	"github.com/anchore/packageurl-go"
	"github.com/anchore/syft/syft/format/common/cyclonedxhelpers"
	"github.com/anchore/syft/syft/format/spdxjson"
	"github.com/anchore/syft/syft/sbom"
	"github.com/anchore/syft/syft/source"

	"github.com/stocktake-k8s/stocktake/internal/version"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Encode writes an SBOM in one of the three formats.
func Encode(w io.Writer, document *sbom.SBOM, format kusari.ScanFormat) error {
	spdx := "2.3"
	switch format {
	case kusari.FormatCycloneDX:
		return encodeCycloneDX(w, document)
	case kusari.FormatSPDX3:
		spdx = "3.0"
	}
	encoder, err := spdxjson.NewFormatEncoderWithConfig(spdxjson.EncoderConfig{Version: spdx})
	if err != nil {
		return err
	}
	return encoder.Encode(w, *document)
}

// encodeCycloneDX adds what Syft's SPDX has and its CycloneDX lacks: the subject's own manifest.
func encodeCycloneDX(w io.Writer, document *sbom.SBOM) error {
	bom := cyclonedxhelpers.ToFormatModel(*document)
	tools := bom.Metadata.Tools.Components
	*tools = append(*tools, cyclonedx.Component{Type: cyclonedx.ComponentTypeApplication, Name: "stocktake", Version: version.Get()})
	if image, ok := document.Source.Metadata.(source.ImageMetadata); ok && len(image.RepoDigests) > 0 {
		subject := bom.Metadata.Component
		qualifiers := packageurl.QualifiersFromMap(map[string]string{"repository_url": subject.Name, "arch": image.Architecture})
		subject.PackageURL = packageurl.NewPackageURL(packageurl.TypeOCI, "", path.Base(subject.Name), image.ManifestDigest, qualifiers, "").ToString()
		if digits, ok := strings.CutPrefix(image.ManifestDigest, "sha256:"); ok {
			subject.Hashes = &[]cyclonedx.Hash{{Algorithm: cyclonedx.HashAlgoSHA256, Value: digits}}
		}
	}
	return cyclonedx.NewBOMEncoder(w, cyclonedx.BOMFileFormatJSON).SetEscapeHTML(false).EncodeVersion(bom, cyclonedx.SpecVersion1_6)
}
