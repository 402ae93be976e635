package progress

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Summary is how far a run has come.
type Summary struct {
	Counts kusari.ImageCounts
	// Finished is set once every image that was in scope at the run's start, and still is, has a
	// result. A run that has no such image waits for those that came later.
	Finished bool
	// Unlisted counts the images that have no ImageScan.
	Unlisted int32
	// firstFailure describes the failed image that sorts first, so that the message holds still.
	firstFailure string
}

// Summarize tallies the images in scope. A ref that still awaits its digest counts as a pending image,
// and a tag that turned out to be another image counts with it.
func Summarize(run Run, scan *statemsg.Scan, images map[string]*statemsg.Image, records ImageScans) Summary {
	tally := Summary{Counts: kusari.ImageCounts{Total: scan.Unresolved, Pending: scan.Unresolved}, Unlisted: scan.Unresolved}
	awaited := scan.Unresolved > 0 && !scan.UnresolvedSince.After(run.StartedAt)
	anyFromStart := awaited
	counted := map[content]bool{}
	for _, image := range images {
		if image.InScope() && image.Digest != "" {
			counted[content{image.Digest, image.Platform}] = true
		}
	}
	for _, image := range images {
		if !image.InScope() {
			continue
		}
		if record := records[image.Key]; record == nil || record.Spec.OutOfScopeSince != nil {
			tally.Unlisted++
		}
		fromStart := !image.Since.After(run.StartedAt)
		anyFromStart = anyFromStart || fromStart
		status := records.Status(image.Key)
		state := StateOf(run, image, status)
		if state == Done && image.Digest == "" && status.SBOM.ResolvedDigest != "" {
			found := content{status.SBOM.ResolvedDigest, image.Platform}
			if counted[found] {
				continue
			}
			counted[found] = true
		}
		tally.Counts.Total++
		switch state {
		case Done:
			tally.Counts.Scanned++
		case Pending:
			tally.Counts.Pending++
			awaited = awaited || fromStart
		case Failed:
			tally.Counts.Failed++
			problem := image.Problem
			if problem == nil {
				problem = &statemsg.Problem{Reason: string(status.Reason), Message: status.Message}
			}
			if text := fmt.Sprintf("%s: %s: %s", image.Refs[0], problem.Reason, problem.Message); tally.firstFailure == "" || text < tally.firstFailure {
				tally.firstFailure = text
			}
		}
	}
	tally.Finished = tally.Counts.Total > 0 && !awaited && (anyFromStart || tally.Counts.Pending == 0)
	return tally
}

// Ready gives the reason and message of a scan that is valid and has a run. blocked is what stops
// the dispatcher, if anything does, and target describes where images are looked for.
func (t Summary) Ready(blocked *statemsg.Problem, jobs map[string]*statemsg.Job, target fmt.Stringer) (reason, message string) {
	counts := t.Counts
	summary := fmt.Sprintf("%d of %s scanned.", counts.Scanned, images(counts.Total))
	switch {
	case counts.Total == 0:
		return kusari.ReasonNoImagesInScope, fmt.Sprintf("Nothing is running or pending in %s. Scanning starts when something is.", target)
	case counts.Scanned == counts.Total:
		return kusari.ReasonScanCompleted, summary
	case blocked != nil && blocked.Reason != kusari.ReasonScanning:
		return blocked.Reason, blocked.Message
	case counts.Failed > 0:
		return kusari.ReasonScanFailed, fmt.Sprintf("%s %d failed, such as %s", summary, counts.Failed, t.firstFailure)
	}
	return kusari.ReasonScanning, strings.TrimSpace(summary + " " + BlockedMessage(blocked, jobs))
}

// BlockedMessage says what keeps Jobs from starting, or the first Job from finishing. It may be empty.
func BlockedMessage(blocked *statemsg.Problem, jobs map[string]*statemsg.Job) string {
	if blocked != nil {
		return blocked.Message
	}
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		if job := jobs[name]; job.Waiting != "" {
			return fmt.Sprintf("The Job for %s is held up: %s", job.Image.Refs[0], job.Waiting)
		}
	}
	return ""
}

func images(count int32) string {
	if count == 1 {
		return "1 image"
	}
	return fmt.Sprintf("%d images", count)
}
