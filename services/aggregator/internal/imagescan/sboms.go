package imagescan

import (
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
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

// inheritRefs gives an image whose check took another ImageScan's SBOM the refs that it was stored for, so that they
// outlast that ImageScan. A Job's task leaves them out.
func (p *planner) inheritRefs(imageScans progress.ImageScans) {
	for _, job := range p.Snapshot.Jobs {
		imageScan := imageScans[job.Image.Key]
		if job.Check == nil || imageScan == nil {
			continue
		}
		taken := identify(&job.Check.SBOM)
		if taken.isIn(imageScan) && !taken.isIn(p.ImageScans[job.Image.Key]) {
			sbom := *imageScan.Status.SBOM
			sbom.Refs = progress.AddRefs(sbom.Refs, p.refsOf(taken))
			imageScan.Status.SBOM = &sbom
		}
	}
}

func (p *planner) refsOf(sbom storedSBOM) (refs []string) {
	for _, imageScan := range p.ImageScans {
		if sbom.isIn(imageScan) {
			refs = append(refs, imageScan.Status.SBOM.Refs...)
		}
	}
	return refs
}

// takeAnnotation removes one of the catalog's annotations. It reports whether the annotation named the image's
// SBOM, which may have been replaced since.
func takeAnnotation(imageScan *stocktake.ImageScan, name string) (applies bool) {
	checksum, found := imageScan.Annotations[name]
	if !found {
		return false
	}
	imageScan.Annotations = maps.Clone(imageScan.Annotations)
	delete(imageScan.Annotations, name)
	return imageScan.Status.SBOM != nil && imageScan.Status.SBOM.Checksum == checksum
}

// requestCopies handles the annotation with which the catalog asks for an SBOM that it cannot read.
func requestCopies(imageScans progress.ImageScans) {
	for _, imageScan := range imageScans {
		wanted := takeAnnotation(imageScan, stocktake.SBOMWantedAnnotation)
		if wanted {
			imageScan.Status.CopyRequested = true
		}
	}
}

// storedSBOM identifies what an output holds. Several ImageScans may share it.
type storedSBOM struct{ location, checksum string }

func identify(sbom *stocktake.SBOM) storedSBOM {
	return storedSBOM{location: sbom.Location, checksum: sbom.Checksum}
}

// isIn reports whether an ImageScan, which may be nil, has the SBOM.
func (s storedSBOM) isIn(imageScan *stocktake.ImageScan) bool {
	sbom := statusOf(imageScan).SBOM
	return sbom != nil && identify(sbom) == s
}

// dropLostSBOMs removes each SBOM that the catalog or a check Job found missing or damaged from every ImageScan
// that has it.
func (p *planner) dropLostSBOMs(imageScans progress.ImageScans) {
	lost := p.lostInChecks()
	for _, imageScan := range imageScans {
		reported := takeAnnotation(imageScan, stocktake.SBOMLostAnnotation)
		if reported {
			lost.Insert(identify(imageScan.Status.SBOM))
		}
	}

	for _, imageScan := range imageScans {
		if sbom := imageScan.Status.SBOM; sbom != nil && lost.Has(identify(sbom)) {
			imageScan.Status = progress.MarkSBOMLost(imageScan.Status, inScope(imageScan), p.Backoff)
		}
	}
}

// lostInChecks leaves out the results that are already recorded, because the SBOM may have been stored again since.
func (p *planner) lostInChecks() sets.Set[storedSBOM] {
	lost := sets.New[storedSBOM]()
	for _, job := range p.Snapshot.Jobs {
		if job.Check != nil && job.Check.Lost && !p.isRecorded(job) {
			lost.Insert(identify(&job.Check.SBOM))
		}
	}
	return lost
}

// dropUncopiedSBOMs causes a scan of each image in scope whose SBOM neither the catalog nor a Job can read.
func (p *planner) dropUncopiedSBOMs(imageScans progress.ImageScans) {
	for _, job := range p.Snapshot.Jobs {
		imageScan := imageScans[job.Image.Key]
		if !progress.CopyNeedsScan(job) || !inScope(imageScan) || p.isRecorded(job) {
			continue
		}
		if sbom := imageScan.Status.SBOM; sbom != nil && identify(sbom) == identify(&job.Check.SBOM) {
			imageScan.Status = progress.MarkSBOMLost(imageScan.Status, true, p.Backoff)
		}
	}
}

func (p *planner) isRecorded(job *statemsg.Job) bool {
	return progress.HasResult(p.ImageScans.Status(job.Image.Key), job.Run, job.Attempt)
}
