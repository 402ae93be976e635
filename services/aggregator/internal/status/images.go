package status

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// maxListBytes keeps a scan with very long refs and prefixes well within etcd's limit.
const maxListBytes = 700 << 10

func scannedImages(images map[string]*statemsg.Image, records progress.ImageScans) []kusari.ScannedImage {
	var list []kusari.ScannedImage
	for key, image := range images {
		sbom := records.Status(key).SBOM
		if sbom == nil || !image.InScope() {
			continue
		}
		entry := kusari.ScannedImage{ResolvedSha: progress.DigestOf(image, sbom), Platform: sbom.Platform, SBOMLocation: sbom.Location, CompletedAt: &sbom.CompletedAt}
		if image.Digest == "" {
			entry.ResolvedFrom = stocktake.ResolvedFromTag
		}
		for _, entry.ImageRef = range image.Refs {
			list = append(list, entry)
		}
	}
	identity := func(a, b kusari.ScannedImage) int {
		return cmp.Or(cmp.Compare(a.ImageRef, b.ImageRef), cmp.Compare(a.ResolvedSha, b.ResolvedSha), cmp.Compare(a.Platform, b.Platform))
	}
	// Where a tag and a reported digest agree, the digest's entry stays.
	slices.SortFunc(list, func(a, b kusari.ScannedImage) int {
		return cmp.Or(identity(a, b), cmp.Compare(a.ResolvedFrom, b.ResolvedFrom), b.CompletedAt.Compare(a.CompletedAt.Time), cmp.Compare(a.SBOMLocation, b.SBOMLocation))
	})
	list = slices.CompactFunc(list, func(a, b kusari.ScannedImage) bool { return identity(a, b) == 0 })
	size := 0
	for i, entry := range list {
		const otherFields = 220
		if size += len(entry.ImageRef) + len(entry.SBOMLocation) + otherFields; i == kusari.MaxScannedImages || size > maxListBytes {
			return list[:i]
		}
	}
	return list
}
