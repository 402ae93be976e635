// Package imagescan decides what a scan's ImageScans and WorkloadSlices should contain. It does no I/O and reads
// no clock.
//
// An ImageScan's spec comes from the watcher's Image message, and its status comes from the dispatcher's Job
// messages. Plan compares the result with the stored ImageScans, and package aggregate writes the differences.
package imagescan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Policy holds the timers that are the same for every scan.
type Policy struct {
	Backoff backoff.Exponential
	// Expiry is how long an ImageScan is kept after its image has left the scope.
	Expiry time.Duration
}

// Input is the state of one scan.
type Input struct {
	Scan *kusari.NamespaceScan
	// ImageScans holds the stored objects. Plan does not change them.
	ImageScans progress.ImageScans
	Snapshot   bus.Snapshot
	// Authoritative is true if Snapshot is complete and no older than Scan. Otherwise Plan uses only the Job
	// results in Snapshot, and does not change which images are in scope.
	Authoritative bool
	Run           progress.Run
	Now           time.Time
}

// Plan returns the writes to make, and when the next ImageScan expires. The writes for images that have a Job
// come first, so that a backlog of other writes does not delay results.
func Plan(policy Policy, in Input) (changes []Change, nextExpiry time.Time) {
	p := planner{
		Policy:       policy,
		Input:        in,
		jobsByImage:  groupJobsByImage(in.Snapshot.Jobs),
		neededByIdle: neededByIdleWorkloads(in.Snapshot.Slices, in.ImageScans),
	}
	keys := p.imageKeys()

	desired := make(progress.ImageScans, len(keys))
	for _, key := range keys {
		imageScan := p.desiredImageScan(key)
		if imageScan == nil {
			continue
		}
		desired[key] = imageScan
		if expiresAt := imageScan.Spec.ExpiresAt; expiresAt != nil && expiresAt.After(in.Now) {
			nextExpiry = schedule.Earliest(nextExpiry, expiresAt.Time)
		}
	}

	p.inheritRefs(desired)
	requestCopies(desired)
	p.dropLostSBOMs(desired)
	p.dropUncopiedSBOMs(desired)
	if in.Authoritative {
		reuseTagSBOMs(desired, in.Run, p.jobsByImage)
	}
	return p.diff(keys, desired), nextExpiry
}

// planner holds the state of one call of Plan.
type planner struct {
	Policy
	Input
	jobsByImage map[string][]*statemsg.Job
	// neededByIdle holds the keys of the ImageScans that must not expire.
	neededByIdle sets.Set[string]
}

// groupJobsByImage returns each image's Jobs, oldest first.
func groupJobsByImage(jobs map[string]*statemsg.Job) map[string][]*statemsg.Job {
	oldestFirst := func(a, b *statemsg.Job) int {
		return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Attempt, b.Attempt))
	}
	byImage := map[string][]*statemsg.Job{}
	for _, job := range slices.SortedFunc(maps.Values(jobs), oldestFirst) {
		byImage[job.Image.Key] = append(byImage[job.Image.Key], job)
	}
	return byImage
}

// imageKeys returns the sorted keys of all the images that have or may need an ImageScan.
func (p *planner) imageKeys() []string {
	keys := slices.Collect(maps.Keys(p.jobsByImage))
	keys = slices.AppendSeq(keys, maps.Keys(p.ImageScans))
	if p.Authoritative {
		keys = slices.AppendSeq(keys, maps.Keys(p.Snapshot.Images))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// desiredImageScan returns the ImageScan that an image should have, or nil if it should have none. The result
// is a shallow copy of the stored object, so its fields must be replaced instead of changed in place.
func (p *planner) desiredImageScan(key string) *stocktake.ImageScan {
	jobs := p.jobsByImage[key]
	image := p.Snapshot.Images[key]

	var imageScan stocktake.ImageScan
	switch stored := p.ImageScans[key]; {
	case stored != nil:
		imageScan = *stored
	case !p.Authoritative:
		return nil // The Job's result waits until it is known whether the image is in scope.
	case image != nil:
		imageScan = newImageScan(p.Scan, image, p.Now)
	default:
		imageScan = newImageScan(p.Scan, &jobs[0].Image, p.Now)
	}

	for _, job := range jobs {
		imageScan.Status = progress.ApplyJob(imageScan.Status, job, p.Backoff)
	}

	if p.Authoritative {
		switch {
		case image != nil:
			applyImage(&imageScan, image, p.Now)
			p.noteGeneration(&imageScan, image)
		case len(jobs) == 0 && p.shouldDelete(key, &imageScan):
			return nil
		default:
			markOutOfScope(&imageScan.Spec, p.Now)
		}
	}

	p.setExpiry(key, &imageScan.Spec)
	if p.Authoritative || len(jobs) > 0 {
		imageScan.Status.Phase = phaseOf(imageScan.Status, jobs)
	}
	return &imageScan
}

// noteGeneration leaves a scanned image alone, so that an edit of the scan does not rewrite every ImageScan.
func (p *planner) noteGeneration(imageScan *stocktake.ImageScan, image *statemsg.Image) {
	if image.InScope() && progress.NeedsFirstScan(imageScan.Status) {
		imageScan.Spec.ScanGeneration = p.Scan.Generation
	}
}

// shouldDelete decides about the ImageScan of an image that the watcher no longer publishes.
func (p *planner) shouldDelete(key string, imageScan *stocktake.ImageScan) bool {
	leftAt := imageScan.Spec.OutOfScopeSince
	if leftAt == nil {
		// The image disappeared without a grace period. If an edit of the scan excluded it, or its pods reported a
		// digest for its tag, nobody wants a first scan. Otherwise the watcher and NATS have both lost their state.
		wasForgotten := imageScan.Spec.Digest != "" && imageScan.Spec.ScanGeneration == p.Scan.Generation
		return progress.NeedsFirstScan(imageScan.Status) && !wasForgotten
	}
	expired := !p.Now.Before(leftAt.Add(p.Expiry))
	return expired && !p.neededByIdle.Has(key)
}

func (p *planner) setExpiry(key string, spec *stocktake.ImageScanSpec) {
	switch {
	case spec.OutOfScopeSince == nil, p.neededByIdle.Has(key):
		spec.ExpiresAt = nil
	case p.Authoritative:
		// APITime truncates to seconds, so this rounds up.
		const almostOneSecond = time.Second - time.Nanosecond
		spec.ExpiresAt = new(progress.APITime(spec.OutOfScopeSince.Add(p.Expiry + almostOneSecond)))
	}
}

func phaseOf(status stocktake.ImageScanStatus, jobs []*statemsg.Job) stocktake.Phase {
	isScanning := func(job *statemsg.Job) bool {
		return job.Check == nil && !progress.HasResult(status, job.Run, job.Attempt)
	}
	switch {
	case slices.ContainsFunc(jobs, isScanning):
		return stocktake.PhaseScanning
	case status.Reason != "":
		return stocktake.PhaseFailed
	case status.SBOM != nil:
		return stocktake.PhaseScanned
	default:
		return stocktake.PhasePending
	}
}

// diff returns the writes that turn the stored ImageScans into the desired ones.
func (p *planner) diff(keys []string, desired progress.ImageScans) []Change {
	var withJobs, others []Change
	for _, key := range keys {
		change := Change{Before: p.ImageScans[key], After: desired[key], Image: p.Snapshot.Images[key]}
		if change.isNoOp() {
			continue
		}
		if p.Authoritative && change.After != nil {
			change.After.Spec.Revision = p.Snapshot.Scan.Revision
		}

		if len(p.jobsByImage[key]) > 0 {
			withJobs = append(withJobs, change)
		} else {
			others = append(others, change)
		}
	}
	return append(withJobs, others...)
}
