package output

import (
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Holds reports whether an SBOM's location is one at which the owner's Jobs could store it now, in this format.
func (d Destination) Holds(owner Owner, format kusari.ScanFormat, sbom *stocktake.SBOM) bool {
	if d.Type == kusari.OutputCatalog {
		return sbom.Location == CatalogLocation(sbom.Checksum, format)
	}
	return sbom.Location == d.Location(d.DigestPath(owner, sbom.ManifestDigest, format)) ||
		sbom.Location == d.Location(d.RevisionPath(owner, sbom.ManifestDigest, sbom.Checksum, format))
}
