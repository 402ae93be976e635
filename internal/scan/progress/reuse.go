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

	reused := merge(candidates)
	if !run.builtIn() && !containsAll(reused.Refs, image.Refs) {
		return status
	}
	reused.Refs = AddRefs(image.Refs, reused.Refs)

	if status.Run != run.Number {
		status.Run = run.Number
		status.Attempts = 0
		status.Deferrals = 0
	}
	status.Phase = stocktake.PhaseScanned
	setSBOM(&status, reused)
	clearFailure(&status)
	return status
}

// merge returns the newest of the tags' SBOMs, with the refs and the collisions of them all, which must outlast the
// tags' ImageScans.
func merge(sboms []*stocktake.SBOM) *stocktake.SBOM {
	var newest *stocktake.SBOM
	var refs, collisions []string
	for _, sbom := range sboms {
		newest = newer(newest, sbom)
		refs = append(refs, sbom.Refs...)
		collisions = append(collisions, sbom.RefCollisions...)
	}
	slices.Sort(collisions)

	merged := *newest
	merged.Refs = refs
	merged.RefCollisions = slices.Compact(collisions)
	return &merged
}

// DigestOf returns the digest to show with an SBOM. That is the digest that the pods report, unless they
// report none or only a config digest. Then it is the digest that the registry returned.
func DigestOf(image *statemsg.Image, sbom *stocktake.SBOM) string {
	if image.Digest == "" || image.Pull.ConfigDigest {
		return sbom.ResolvedDigest
	}
	return image.Digest
}
