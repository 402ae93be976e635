package queue

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// backlog holds the due images of one scan.
type backlog struct {
	scan     *statemsg.Scan
	spec     *scanspec.Spec
	run      progress.Run
	selector progress.Selector
	// blocked is set if images are due, and the scan's output is the built-in store, which is unavailable.
	blocked *condition.Problem

	// ready is sorted with the most urgent image first.
	ready []*statemsg.Image
	// copies holds the keys of the images whose next Job is a copy, which no pause applies to.
	copies map[string]bool
	// paused holds the images that this round skipped because their registry is paused.
	paused []*statemsg.Image
	// pauseMessage describes one of those pauses, for the scan's status.
	pauseMessage string
}

// newBacklog returns the images that are due now, and the time at which the next image's backoff ends.
// The backlog is nil if the scan may not start Jobs.
func newBacklog(in Input, now time.Time) (b *backlog, nextDue time.Time) {
	parsed := progress.SpecOf(in.Scan)
	if parsed == nil || parsed.Suspend || !in.ImagesComplete {
		return nil, time.Time{}
	}
	if in.Scan.Run.ConfigHash != parsed.ConfigHash() {
		// The spec has changed, and status does not record the new run yet.
		return nil, time.Time{}
	}

	run := progress.NewRun(in.Scan.Run, parsed)
	owner := output.Owner{Cluster: in.Cluster, Namespace: in.Scan.Namespace, Name: in.Scan.Name}
	selector := progress.NewSelector(run, owner, in.ImageScans, in.CatalogProblem == nil)
	busy, tags := imagesInFlight(in)
	tagSBOMs := in.ImageScans.TagSBOMs(run)

	var ready []*statemsg.Image
	copies := map[string]bool{}
	for _, image := range allImages(in, parsed) {
		status := tagSBOMs.Reuse(run, image, in.ImageScans.Status(image.Key))
		next := selector.NextJob(image, status)
		if next.Kind == progress.NoJob || busy[image.Key] || !granted(in.Scan.Grants, image) {
			continue
		}
		if now.Before(next.NotBefore) {
			nextDue = schedule.Earliest(nextDue, next.NotBefore)
			continue
		}
		ready = append(ready, image)
		tags.add(image.Source)
		if next.Kind == progress.CopyJob {
			copies[image.Key] = true
		}
	}

	ready = slices.DeleteFunc(ready, tags.mayResolveTo)
	sortByUrgency(ready, in.ImageScans)
	b = &backlog{scan: in.Scan, spec: parsed, run: run, selector: selector, ready: ready, copies: copies}
	b.waitForCatalog(in.CatalogProblem)
	return b, nextDue
}

// waitForCatalog holds back the images of a scan on the built-in store while the catalog has a problem.
func (b *backlog) waitForCatalog(problem *condition.Problem) {
	if problem != nil && b.spec.Output.Type == kusari.OutputCatalog && len(b.ready) > 0 {
		b.blocked = problem
		b.ready = nil
	}
}

// imagesInFlight returns the keys and the tags of the images whose Job is active or has no recorded result.
// An image gets one Job at a time, so that results are recorded in the order in which they were stored.
func imagesInFlight(in Input) (map[string]bool, pendingTags) {
	keys := map[string]bool{}
	tags := pendingTags{}
	for _, job := range in.Jobs {
		if job.Active || !in.hasResult(job) {
			keys[job.Task.Key] = true
			tags.add(job.Task.Image)
		}
	}
	return keys, tags
}

// allImages returns the images on the state stream, plus the images that have left it and still need a first scan
// or a copy. Only an ImageScan still describes the latter.
func allImages(in Input, parsed *scanspec.Spec) []*statemsg.Image {
	images := slices.Collect(maps.Values(in.Images))
	for key, imageScan := range in.ImageScans {
		spec := &imageScan.Spec
		leftStream := in.Images[key] == nil && spec.OutOfScopeSince != nil
		needsJob := progress.NeedsFirstScan(imageScan.Status) || imageScan.Status.CopyRequested
		if !leftStream || !needsJob {
			continue
		}
		if len(spec.Refs) > 0 && !parsed.Target.Exclude.Match(spec.Refs[0]) {
			images = append(images, statemsg.ImageFromSpec(spec))
		}
	}
	return images
}

// granted reports whether the scan may use the image's pull secrets and ServiceAccounts. An image can stay
// in a tenant's scan for a grace period after the grant for its namespace is revoked.
func granted(grants *statemsg.Grants, image *statemsg.Image) bool {
	if grants == nil {
		return true
	}
	for _, name := range slices.Concat(image.Pull.Secrets, image.Pull.ServiceAccounts) {
		namespace, _, _ := strings.Cut(name, "/")
		if !slices.Contains(grants.Namespaces, namespace) {
			return false
		}
	}
	return true
}

// sortByUrgency puts new images first, then rescans, then retries with the fewest failures first.
// Among equals, the image that has been in scope longest goes first.
func sortByUrgency(images []*statemsg.Image, imageScans progress.ImageScans) {
	slices.SortFunc(images, func(a, b *statemsg.Image) int {
		return cmp.Or(
			cmp.Compare(rank(imageScans.Status(a.Key)), rank(imageScans.Status(b.Key))),
			a.Since.Compare(b.Since),
			cmp.Compare(a.Key, b.Key),
		)
	})
}

func rank(status stocktake.ImageScanStatus) int32 {
	if status.SBOM == nil && status.Failures == 0 {
		return 0
	}
	return 1 + status.Failures
}

// pendingTags is the set of tags that are being scanned, or are about to be.
type pendingTags map[platformRef]bool

type platformRef struct {
	ref      string
	platform string
}

// add ignores an image whose digest is known, since that image is not scanned by tag.
func (p pendingTags) add(image imageref.Source) {
	if image.Digest != "" {
		return
	}
	for _, ref := range image.Refs {
		p[platformRef{ref: ref, platform: image.Platform}] = true
	}
}

// mayResolveTo reports whether a pending tag may turn out to point to the image's digest. Such an image
// waits, because it then reuses the tag's SBOM and needs no Job.
func (p pendingTags) mayResolveTo(image *statemsg.Image) bool {
	if image.Digest == "" {
		return false
	}
	return slices.ContainsFunc(image.Refs, func(ref string) bool {
		return p[platformRef{ref: ref, platform: image.Platform}]
	})
}
