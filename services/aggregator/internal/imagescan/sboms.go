package imagescan

import (
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// reuseTagSBOMs gives each digest that has no Job the SBOM of a tag that resolved to that digest.
func reuseTagSBOMs(imageScans progress.ImageScans, run progress.Run, jobsByImage map[string][]*statemsg.Job) {
	tagSBOMs := imageScans.TagSBOMs(run)
	if len(tagSBOMs) == 0 {
		return
	}
	for key, imageScan := range imageScans {
		if len(jobsByImage[key]) == 0 {
			imageScan.Status = tagSBOMs.Reuse(run, statemsg.ImageFromSpec(&imageScan.Spec), imageScan.Status)
		}
	}
}

// syncSharedSBOMs handles images that resolved to the same manifest, and so share one SBOM location. The latest
// Job overwrote that SBOM, so all their ImageScans get the checksum from the latest Job.
func syncSharedSBOMs(imageScans progress.ImageScans) {
	latestByLocation := map[string]*stocktake.SBOM{}
	for _, imageScan := range imageScans {
		sbom := imageScan.Status.SBOM
		if sbom == nil {
			continue
		}
		if latest := latestByLocation[sbom.Location]; latest == nil || latest.CompletedAt.Before(&sbom.CompletedAt) {
			latestByLocation[sbom.Location] = sbom
		}
	}

	for _, imageScan := range imageScans {
		sbom := imageScan.Status.SBOM
		if sbom == nil {
			continue
		}
		if latest := latestByLocation[sbom.Location]; sbom.CompletedAt.Before(&latest.CompletedAt) {
			updated := *sbom
			updated.Checksum = latest.Checksum
			updated.PackageCount = latest.PackageCount
			updated.CompletedAt = latest.CompletedAt
			imageScan.Status.SBOM = &updated
		}
	}
}

// dropLostSBOMs handles the annotation with which the catalog reports a missing or damaged SBOM. It removes the
// annotation, and removes the SBOM from every ImageScan that shares its location. If the SBOM has been replaced
// since the report, only the annotation is removed.
func dropLostSBOMs(imageScans progress.ImageScans, retry backoff.Exponential) {
	lostLocations := sets.New[string]()
	for _, imageScan := range imageScans {
		lostChecksum, reported := imageScan.Annotations[stocktake.SBOMLostAnnotation]
		if !reported {
			continue
		}
		imageScan.Annotations = maps.Clone(imageScan.Annotations)
		delete(imageScan.Annotations, stocktake.SBOMLostAnnotation)
		if sbom := imageScan.Status.SBOM; sbom != nil && sbom.Checksum == lostChecksum {
			lostLocations.Insert(sbom.Location)
		}
	}

	for _, imageScan := range imageScans {
		if sbom := imageScan.Status.SBOM; sbom != nil && lostLocations.Has(sbom.Location) {
			imageScan.Status = progress.MarkSBOMLost(imageScan.Status, inScope(imageScan), retry)
		}
	}
}
