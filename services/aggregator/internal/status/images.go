package status

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	// maxListBytes keeps a scan with very long refs and locations well within etcd's limit for one object.
	maxListBytes = 700 << 10
	// entryOverheadBytes estimates the size of an entry without its ref and its location.
	entryOverheadBytes = 220
)

// scannedImages returns status.scannedImages, which has an entry for each ref of each in-scope image that has
// an SBOM.
func scannedImages(images map[string]*statemsg.Image, imageScans progress.ImageScans) []kusari.ScannedImage {
	var list []kusari.ScannedImage
	for key, image := range images {
		sbom := imageScans.Status(key).SBOM
		if sbom == nil || !image.InScope() {
			continue
		}
		entry := kusari.ScannedImage{
			ResolvedSha:  progress.DigestOf(image, sbom),
			Platform:     sbom.Platform,
			SBOMLocation: sbom.Location,
			CompletedAt:  &sbom.CompletedAt,
		}
		if image.Digest == "" {
			entry.ResolvedFrom = stocktake.ResolvedFromTag
		}
		for _, ref := range image.Refs {
			entry.ImageRef = ref
			list = append(list, entry)
		}
	}

	slices.SortFunc(list, comparePreferredFirst)
	list = slices.CompactFunc(list, func(a, b kusari.ScannedImage) bool { return compareIdentity(a, b) == 0 })
	return truncate(list)
}

func compareIdentity(a, b kusari.ScannedImage) int {
	return cmp.Or(
		cmp.Compare(a.ImageRef, b.ImageRef),
		cmp.Compare(a.ResolvedSha, b.ResolvedSha),
		cmp.Compare(a.Platform, b.Platform),
	)
}

// comparePreferredFirst orders duplicate entries so that the one to keep comes first. A digest that a pod
// reported, whose ResolvedFrom is empty, wins over a tag. After that, the newest SBOM wins.
func comparePreferredFirst(a, b kusari.ScannedImage) int {
	return cmp.Or(
		compareIdentity(a, b),
		cmp.Compare(a.ResolvedFrom, b.ResolvedFrom),
		b.CompletedAt.Compare(a.CompletedAt.Time),
		cmp.Compare(a.SBOMLocation, b.SBOMLocation),
	)
}

func truncate(list []kusari.ScannedImage) []kusari.ScannedImage {
	size := 0
	for i, entry := range list {
		size += len(entry.ImageRef) + len(entry.SBOMLocation) + entryOverheadBytes
		if i == kusari.MaxScannedImages || size > maxListBytes {
			return list[:i]
		}
	}
	return list
}
