package progress

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

type content struct{ digest, platform string }

// TagSBOMs holds the SBOMs that a run has made by tag, by each digest and platform that they describe.
type TagSBOMs map[content][]*stocktake.SBOM

// TagSBOMs returns those of a run.
func (r ImageScans) TagSBOMs(run Run) TagSBOMs {
	tags := TagSBOMs{}
	for _, record := range r {
		if sbom := record.Status.SBOM; record.Spec.Digest == "" && sbom != nil && sbom.Run == run.Number {
			for _, digest := range slices.Compact([]string{sbom.ResolvedDigest, sbom.ManifestDigest}) {
				for _, platform := range slices.Compact([]string{record.Spec.Platform, sbom.Platform}) {
					tags[content{digest, platform}] = append(tags[content{digest, platform}], sbom)
				}
			}
		}
	}
	return tags
}

// Reuse returns the status of an image whose refs were all scanned by tag and led to its digest, so
// that it needs no Job. It returns any other as it is.
func (t TagSBOMs) Reuse(run Run, image *statemsg.Image, status stocktake.ImageScanStatus) stocktake.ImageScanStatus {
	found := t[content{image.Digest, image.Platform}]
	if len(found) == 0 || image.Digest == "" || status.Run > run.Number || StateOf(run, image, status) == Done {
		return status
	}
	sbom := *slices.MaxFunc(found, func(a, b *stocktake.SBOM) int { return a.CompletedAt.Compare(b.CompletedAt.Time) })
	sbom.Refs = slices.DeleteFunc(slices.Clone(image.Refs), func(ref string) bool {
		return !slices.ContainsFunc(found, func(s *stocktake.SBOM) bool { return s.Location == sbom.Location && slices.Contains(s.Refs, ref) })
	})
	if len(sbom.Refs) < len(image.Refs) {
		return status
	}
	if status.Run != run.Number {
		status.Run, status.Attempts, status.Deferrals = run.Number, 0, 0
	}
	status.Phase, status.Failures, status.SBOM = stocktake.PhaseScanned, 0, &sbom
	return cleared(status)
}

// DigestOf returns the digest to show beside an SBOM: the one that pods report, if a registry would
// know the image by it, and otherwise the one that the registry gave.
func DigestOf(image *statemsg.Image, sbom *stocktake.SBOM) string {
	if image.Digest == "" || image.Pull.ConfigDigest {
		return sbom.ResolvedDigest
	}
	return image.Digest
}
