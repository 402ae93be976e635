// Package record decides what a scan's ImageScans should say. It does no I/O and reads no clock.
package record

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Policy holds the installation's timers.
type Policy struct {
	Backoff progress.Backoff
	Expiry  time.Duration
}

// Input is all that is known of one scan.
type Input struct {
	Scan    *kusari.NamespaceScan
	Records progress.ImageScans
	View    bus.Snapshot
	// Trusted is set when View is complete and no older than Scan. Otherwise only results are taken from it.
	Trusted bool
	Run     progress.Run
	Now     time.Time
}

// Plan returns the writes to make, results first, and when the next record expires.
func Plan(policy Policy, in Input) (changes []Change, expiry time.Time) {
	jobs := map[string][]*statemsg.Job{}
	for _, job := range slices.SortedFunc(maps.Values(in.View.Jobs), func(a, b *statemsg.Job) int {
		return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Attempt, b.Attempt))
	}) {
		jobs[job.Image.Key] = append(jobs[job.Image.Key], job)
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(jobs)), maps.Keys(in.Records))
	if in.Trusted {
		keys = slices.AppendSeq(keys, maps.Keys(in.View.Images))
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)

	wanted, needed := make(progress.ImageScans, len(keys)), neededByIdleWorkloads(in)
	for _, key := range keys {
		if after := next(policy, in, key, jobs[key], needed.Has(key)); after != nil {
			wanted[key] = after
			if end := after.Spec.ExpiresAt; end != nil && end.After(in.Now) {
				expiry = schedule.Earliest(expiry, end.Time)
			}
		}
	}
	shareFiles(wanted)
	dropLost(wanted, policy.Backoff)
	if in.Trusted {
		adoptTags(in, wanted, jobs)
		shareFiles(wanted)
	}
	var later []Change
	for _, key := range keys {
		change := Change{Before: in.Records[key], After: wanted[key], Image: in.View.Images[key]}
		if change.empty() {
			continue
		}
		if in.Trusted && change.After != nil {
			change.After.Spec.Revision = in.View.Scan.Revision
		}
		if len(jobs[key]) > 0 {
			changes = append(changes, change)
		} else {
			later = append(later, change)
		}
	}
	return append(changes, later...), expiry
}

// next returns a key's record, or nil if it should have none. The result shares memory with the
// input, so fields are replaced and never changed in place.
func next(policy Policy, in Input, key string, jobs []*statemsg.Job, needed bool) *stocktake.ImageScan {
	var image *statemsg.Image
	if in.Trusted {
		image = in.View.Images[key]
	}
	var after stocktake.ImageScan
	switch before := in.Records[key]; {
	case before != nil:
		after = *before
	case image != nil:
		after = create(in.Scan, image, in.Now)
	case in.Trusted:
		after = create(in.Scan, &jobs[0].Image, in.Now)
	default: // whether it is in scope is not known, and its Job's result can wait
		return nil
	}

	for _, job := range jobs {
		after.Status = progress.ApplyJob(after.Status, job, policy.Backoff)
	}
	switch left := after.Spec.OutOfScopeSince; {
	case image != nil:
		describe(&after, image, in.Now)
	case !in.Trusted:
	case len(jobs) > 0:
		leave(&after.Spec, in.Now)
	case left == nil && progress.NeedsFirstScan(after.Status):
		// It vanished without ending: an edit took it out of scope, or its tag became a digest.
		return nil
	case left != nil && !needed && !in.Now.Before(left.Add(policy.Expiry)):
		return nil
	default:
		leave(&after.Spec, in.Now)
	}
	if left := after.Spec.OutOfScopeSince; left == nil || needed {
		after.Spec.ExpiresAt = nil
	} else if in.Trusted {
		after.Spec.ExpiresAt = new(progress.APITime(left.Add(policy.Expiry + time.Second - 1)))
	}
	if in.Trusted || len(jobs) > 0 {
		after.Status.Phase = phase(after.Status, jobs)
	}
	return &after
}

func phase(status stocktake.ImageScanStatus, jobs []*statemsg.Job) stocktake.Phase {
	switch {
	case slices.ContainsFunc(jobs, func(job *statemsg.Job) bool { return !progress.HasResult(status, job.Run, job.Attempt) }):
		return stocktake.PhaseScanning
	case status.Reason != "":
		return stocktake.PhaseFailed
	case status.SBOM != nil:
		return stocktake.PhaseScanned
	}
	return stocktake.PhasePending
}

// adoptTags gives each digest that has no Job the SBOM of a tag that led to it.
func adoptTags(in Input, records progress.ImageScans, jobs map[string][]*statemsg.Job) {
	tags := records.TagSBOMs(in.Run)
	for key, record := range records {
		if len(tags) > 0 && len(jobs[key]) == 0 {
			record.Status = tags.Reuse(in.Run, statemsg.ImageFromSpec(&record.Spec), record.Status)
		}
	}
}

// shareFiles keeps checksums true where two keys led to one manifest, and so to one file.
func shareFiles(records progress.ImageScans) {
	latest := map[string]*stocktake.SBOM{}
	for _, record := range records {
		if sbom := record.Status.SBOM; sbom != nil && (latest[sbom.Location] == nil || sbom.CompletedAt.After(latest[sbom.Location].CompletedAt.Time)) {
			latest[sbom.Location] = sbom
		}
	}
	for _, record := range records {
		if sbom := record.Status.SBOM; sbom != nil && sbom.CompletedAt.Before(&latest[sbom.Location].CompletedAt) {
			updated, file := *sbom, latest[sbom.Location]
			updated.Checksum, updated.PackageCount, updated.CompletedAt = file.Checksum, file.PackageCount, file.CompletedAt
			record.Status.SBOM = &updated
		}
	}
}

// dropLost takes the catalog's word that an SBOM is gone, for every record that shares the file. A
// report on an SBOM that has since been replaced changes nothing.
func dropLost(records progress.ImageScans, backoff progress.Backoff) {
	lost := sets.New[string]()
	for _, record := range records {
		checksum, reported := record.Annotations[stocktake.SBOMLostAnnotation]
		if !reported {
			continue
		}
		record.Annotations = maps.Clone(record.Annotations)
		delete(record.Annotations, stocktake.SBOMLostAnnotation)
		if sbom := record.Status.SBOM; sbom != nil && sbom.Checksum == checksum {
			lost.Insert(sbom.Location)
		}
	}
	for _, record := range records {
		if sbom := record.Status.SBOM; sbom != nil && lost.Has(sbom.Location) {
			record.Status = progress.MarkSBOMLost(record.Status, inScope(record), backoff)
		}
	}
}
