package progress

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Summary is the progress of one run.
type Summary struct {
	Counts kusari.ImageCounts
	// Finished is true once each image that has been in scope since the run started has a result. If there is
	// no such image, the run waits for the images that appeared later.
	Finished bool
	// Unlisted counts the images in scope that no in-scope ImageScan describes yet.
	Unlisted int32
	// firstFailure describes the failed image that sorts first, so that the Ready message is stable.
	firstFailure string
}

// Summarize counts the images in scope by state. A ref that still waits for its digest counts as a pending
// image. A tag that resolved to the digest of another image in scope is not counted again.
func Summarize(run Run, scan *statemsg.Scan, images map[string]*statemsg.Image, imageScans ImageScans) Summary {
	summary := Summary{
		Counts:   kusari.ImageCounts{Total: scan.Unresolved, Pending: scan.Unresolved},
		Unlisted: scan.Unresolved,
	}
	// An initial image is one that was already in scope when the run started.
	initialPending := scan.Unresolved > 0 && !scan.UnresolvedSince.After(run.StartedAt)
	hasInitial := initialPending
	counted := digestSet{}
	counted.addInScope(images)

	for _, image := range images {
		if !image.InScope() {
			continue
		}
		if !imageScans.listsInScope(image.Key) {
			summary.Unlisted++
		}

		status := imageScans.Status(image.Key)
		state := StateOf(run, image, status)
		if !image.Since.After(run.StartedAt) {
			hasInitial = true
			initialPending = initialPending || state == Pending
		}

		duplicate := state == Done && counted.addResolvedTag(image, status.SBOM)
		if !duplicate {
			summary.count(state, image, &status)
		}
	}

	waiting := initialPending || (!hasInitial && summary.Counts.Pending > 0)
	summary.Finished = summary.Counts.Total > 0 && !waiting
	return summary
}

func (s ImageScans) listsInScope(key string) bool {
	imageScan := s[key]
	return imageScan != nil && imageScan.Spec.OutOfScopeSince == nil
}

type digestSet map[digestPlatform]bool

func (d digestSet) addInScope(images map[string]*statemsg.Image) {
	for _, image := range images {
		if image.InScope() && image.Digest != "" {
			d[digestPlatform{digest: image.Digest, platform: image.Platform}] = true
		}
	}
}

// addResolvedTag adds the digest that an image's tag resolved to, and reports whether the set already had it.
// It ignores an image that was not scanned by tag.
func (d digestSet) addResolvedTag(image *statemsg.Image, sbom *stocktake.SBOM) (duplicate bool) {
	if image.Digest != "" || sbom.ResolvedDigest == "" {
		return false
	}
	key := digestPlatform{digest: sbom.ResolvedDigest, platform: image.Platform}
	duplicate = d[key]
	d[key] = true
	return duplicate
}

func (s *Summary) count(state State, image *statemsg.Image, status *stocktake.ImageScanStatus) {
	s.Counts.Total++
	switch state {
	case Done:
		s.Counts.Scanned++
	case Pending:
		s.Counts.Pending++
	case Failed:
		s.Counts.Failed++
		failure := describeFailure(image, status)
		if s.firstFailure == "" || failure < s.firstFailure {
			s.firstFailure = failure
		}
	}
}

func describeFailure(image *statemsg.Image, status *stocktake.ImageScanStatus) string {
	problem := image.Problem
	if problem == nil {
		problem = &condition.Problem{Reason: string(status.Reason), Message: status.Message}
	}
	return fmt.Sprintf("%s: %s: %s", image.Refs[0], problem.Reason, problem.Message)
}

// Ready returns the Ready condition's reason and message for a valid scan that has a run. blocked is why the
// dispatcher cannot start Jobs, or nil. target describes where the scan looks for images.
func (s Summary) Ready(
	blocked *condition.Problem, jobs map[string]*statemsg.Job, target fmt.Stringer,
) (reason, message string) {
	counts := s.Counts
	scanned := fmt.Sprintf("%d of %s scanned.", counts.Scanned, pluralImages(counts.Total))
	switch {
	case counts.Total == 0:
		const format = "Nothing is running or pending in %s. Scanning starts when something is."
		return kusari.ReasonNoImagesInScope, fmt.Sprintf(format, target)
	case counts.Scanned == counts.Total:
		return kusari.ReasonScanCompleted, scanned
	case blocked != nil && blocked.Reason != kusari.ReasonScanning:
		return blocked.Reason, blocked.Message
	case counts.Failed > 0:
		return kusari.ReasonScanFailed, fmt.Sprintf("%s %d failed, such as %s", scanned, counts.Failed, s.firstFailure)
	default:
		return kusari.ReasonScanning, strings.TrimSpace(scanned + " " + BlockedMessage(blocked, jobs))
	}
}

// BlockedMessage says why no Job can start, or else why the first waiting Job is making no progress. It
// returns "" if nothing is blocked.
func BlockedMessage(blocked *condition.Problem, jobs map[string]*statemsg.Job) string {
	if blocked != nil {
		return blocked.Message
	}
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		if job := jobs[name]; job.Waiting != "" {
			return fmt.Sprintf("The Job for %s is blocked: %s", job.Image.Refs[0], job.Waiting)
		}
	}
	return ""
}

func pluralImages(count int32) string {
	if count == 1 {
		return "1 image"
	}
	return fmt.Sprintf("%d images", count)
}
