package progress

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// digestPlatform identifies the content of an image.
type digestPlatform struct{ digest, platform string }

// TagSBOMs indexes the SBOMs of images that were scanned by tag, by the digest and platform that each tag
// resolved to. If a pod later reports that digest, the SBOM is reused and no second Job runs.
type TagSBOMs map[digestPlatform][]*stocktake.SBOM

// TagSBOMs returns the index of the SBOMs that a run made or checked by tag.
func (s ImageScans) TagSBOMs(run Run) TagSBOMs {
	index := TagSBOMs{}
	for _, imageScan := range s {
		sbom := imageScan.Status.SBOM
		if imageScan.Spec.Digest != "" || sbom == nil || !run.confirmed(sbom) {
			continue
		}

		// A pod may report the digest of the image index, or the digest of its platform's manifest.
		for _, digest := range slices.Compact([]string{sbom.ResolvedDigest, sbom.ManifestDigest}) {
			for _, platform := range slices.Compact([]string{imageScan.Spec.Platform, sbom.Platform}) {
				key := digestPlatform{digest: digest, platform: platform}
				index[key] = append(index[key], sbom)
			}
		}
	}
	return index
}

// Reuse returns the image's status with a tag's SBOM in it, if a tag resolved to the image's digest. In an output
// with ref paths, each of the image's refs must be such a tag. Otherwise it returns the status unchanged.
func (t TagSBOMs) Reuse(run Run, image *statemsg.Image, status stocktake.ImageScanStatus) stocktake.ImageScanStatus {
	candidates := t[digestPlatform{digest: image.Digest, platform: image.Platform}]
	if len(candidates) == 0 || image.Digest == "" {
		return status
	}
	if status.Run > run.Number || run.canCheck(status.SBOM) || StateOf(run, image, status) == Done {
		return status
	}

	newest := slices.MaxFunc(candidates, func(a, b *stocktake.SBOM) int {
		return a.CompletedAt.Compare(b.CompletedAt.Time)
	})
	for _, ref := range image.Refs {
		if !run.builtIn() && !isStoredFor(ref, candidates) {
			return status
		}
	}
	reused := *newest
	reused.Refs = slices.Clone(image.Refs)

	if status.Run != run.Number {
		status.Run = run.Number
		status.Attempts = 0
		status.Deferrals = 0
	}
	status.Phase = stocktake.PhaseScanned
	setSBOM(&status, &reused)
	clearFailure(&status)
	return status
}

func isStoredFor(ref string, sboms []*stocktake.SBOM) bool {
	return slices.ContainsFunc(sboms, func(sbom *stocktake.SBOM) bool { return slices.Contains(sbom.Refs, ref) })
}

// DigestOf returns the digest to show with an SBOM. That is the digest that the pods report, unless they
// report none or only a config digest. Then it is the digest that the registry returned.
func DigestOf(image *statemsg.Image, sbom *stocktake.SBOM) string {
	if image.Digest == "" || image.Pull.ConfigDigest {
		return sbom.ResolvedDigest
	}
	return image.Digest
}
