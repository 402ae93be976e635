package progress

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var (
	builtIn = output.Destination{Type: kusari.OutputCatalog, Root: output.CatalogRoot}
	volume  = output.Destination{Type: kusari.OutputPVC, Root: "sboms"}
)

// history is an image in the second run of a scan with no schedule. The first run scanned it under the ref "a".
type history struct {
	run         Run
	image       *statemsg.Image
	status      stocktake.ImageScanStatus
	others      ImageScans
	catalogDown bool
}

func newHistory(destination output.Destination, digest string) *history {
	spec := &scanspec.Spec{Unscheduled: true, IfChanged: true, Output: destination, Format: kusari.FormatCycloneDX}
	h := &history{run: NewRun(currentRun.Run, spec), image: imageWithRefs("a")}
	h.image.Digest = digest

	job := succeeded(1, 1, "a")
	job.SBOM = &statemsg.SBOM{Checksum: "sha256:sum", ResolvedDigest: "sha256:1", ManifestDigest: "sha256:1"}
	job.SBOM.Location = destination.Location(destination.DigestPath(output.Owner{}, "sha256:1", spec.Format))
	if destination == builtIn {
		job.SBOM.Location = output.CatalogLocation(job.SBOM.Checksum, spec.Format)
	}
	h.status = statusAfter(job)
	return h
}

func (h *history) next() NextJob {
	return NewSelector(h.run, output.Owner{}, h.others, !h.catalogDown).NextJob(h.image, h.status)
}

// finish applies the result of the next Job, which must be a check or a copy. It fails if reason is set.
func (h *history) finish(reason stocktake.Reason, tagMovedTo string) {
	next := h.next()
	job := succeeded(2, NextAttempt(h.run, h.status), h.image.Refs...)
	job.SBOM = nil
	job.Check = &statemsg.Check{SBOM: *next.Previous, Copy: next.Kind == CopyJob, TagMovedTo: tagMovedTo}
	if reason != "" {
		job.Phase = statemsg.JobFailed
		job.Problem = &condition.Problem{Reason: string(reason), Message: "cause"}
	}
	h.status = ApplyJob(h.status, job, testBackoff)
}

type step func(*history)

func succeeds(h *history)                    { h.finish("", "") }
func failsWith(reason stocktake.Reason) step { return func(h *history) { h.finish(reason, "") } }
func movesTo(digest string) step             { return func(h *history) { h.finish("", digest) } }
func getsRef(h *history)                     { h.image.Refs = []string{"a", "b"} }
func isWanted(h *history)                    { h.status.CopyRequested = true }
func leaves(h *history)                      { h.image.GoneSince = start.Add(-time.Hour) }
func hasSchedule(h *history)                 { h.run.Checks = false }
func rescanFails(h *history)                 { h.status = ApplyJob(h.status, notFound(2, 1), testBackoff) }

func cannotRead(h *history) {
	next := h.next()
	job := succeeded(2, NextAttempt(h.run, h.status), h.image.Refs...)
	job.SBOM = nil
	job.Check = &statemsg.Check{SBOM: *next.Previous, Copy: next.Kind == CopyJob, Unreadable: true}
	h.status = ApplyJob(h.status, job, testBackoff)
}

// scalesToZero leaves the SBOM with the ImageScan of the digest, and makes the image a new one by tag.
func scalesToZero(h *history) {
	spec := stocktake.ImageScanSpec{Refs: h.image.Refs, Digest: h.image.Digest}
	h.others = ImageScans{"digest": {Spec: spec, Status: h.status}}
	h.image.Digest = ""
	h.status = stocktake.ImageScanStatus{}
}

// ranAs gives the digest's ImageScan another ref than the template's, and its SBOM the refs that it was stored for.
func ranAs(ref string, storedFor ...string) step {
	return func(h *history) {
		h.others["digest"].Spec.Refs = []string{ref}
		h.others["digest"].Status.SBOM.Refs = storedFor
	}
}

func TestAnImageGetsOnlyTheJobThatItNeeds(t *testing.T) {
	const digest, tag = "sha256:1", ""
	down, broken := failsWith(stocktake.ReasonCatalogUnavailable), failsWith(stocktake.ReasonUploadFailed)
	requested := func(h *history) { h.run.Cause = kusari.CauseRequested }
	newScanner := func(h *history) { h.run.Scanner = "next" }
	newOutput := func(h *history) { h.run.Output.Prefix = "elsewhere" }
	catalogDown := func(h *history) { h.catalogDown = true }
	always := func(h *history) { h.run.IfChanged, h.run.Checks = false, false }

	tests := []struct {
		name   string
		output output.Destination
		digest string
		steps  []step
		want   JobKind
		state  State
		wait   time.Duration
	}{
		{"a digest in the built-in store", builtIn, digest, nil, NoJob, Done, 0},
		{"a late ref in the built-in store", builtIn, digest, []step{getsRef}, NoJob, Done, 0},
		{"a tag", builtIn, tag, nil, CheckJob, Pending, 0},
		{"a checked tag", builtIn, tag, []step{succeeds}, NoJob, Done, 0},
		{"a tag that moved", builtIn, tag, []step{movesTo("sha256:2")}, ScanJob, Pending, 0},
		{"a tag with a schedule", builtIn, tag, []step{hasSchedule}, ScanJob, Pending, 0},
		{"a failed check", builtIn, tag, []step{broken}, CheckJob, Failed, time.Minute},
		{"a deferred check", builtIn, tag, []step{down, down, down}, CheckJob, Pending, 0},
		{"a check that is deferred for ever", builtIn, tag, []step{down, down, down, down}, CheckJob, Pending, time.Minute},
		{"a requested run", builtIn, digest, []step{requested}, ScanJob, Pending, 0},
		{"a new scanner", builtIn, digest, []step{newScanner}, ScanJob, Pending, 0},
		{"a scaled-down tag", builtIn, digest, []step{scalesToZero}, CheckJob, Pending, 0},
		{"a tag whose digest runs on", builtIn, digest, []step{scalesToZero, ranAs("b", "a", "b")}, CheckJob, Pending, 0},
		{"another tag of its name", builtIn, digest, []step{scalesToZero, ranAs("a:2")}, CheckJob, Pending, 0},
		{"a rewritten ref", builtIn, digest, []step{scalesToZero, ranAs("mirror/a@sha256:1")}, CheckJob, Pending, 0},
		{"an unrelated tag", builtIn, digest, []step{scalesToZero, ranAs("b")}, ScanJob, Pending, 0},
		{"a checked scaled-down tag", builtIn, digest, []step{scalesToZero, succeeds}, NoJob, Done, 0},
		{"a scaled-down tag that moved", builtIn, digest, []step{scalesToZero, movesTo("sha256:2")}, ScanJob, Pending, 0},
		{"a digest in an output", volume, digest, nil, CheckJob, Pending, 0},
		{"a late ref in an output", volume, digest, []step{succeeds, getsRef}, CheckJob, Pending, 0},
		{"a checked late ref", volume, digest, []step{succeeds, getsRef, succeeds}, NoJob, Done, 0},
		{"a copy", volume, digest, []step{hasSchedule, isWanted}, CopyJob, Done, 0},
		{"a finished copy", volume, digest, []step{hasSchedule, isWanted, succeeds}, NoJob, Done, 0},
		{"a refused copy", volume, digest, []step{hasSchedule, isWanted, broken}, NoJob, Done, 0},
		{"a deferred copy", volume, digest, []step{hasSchedule, isWanted, down, down, down}, CopyJob, Done, 0},
		{"a copy deferred for ever", volume, digest, []step{hasSchedule, isWanted, down, down, down, down}, NoJob, Done, 0},
		{"an unreadable copy", volume, digest, []step{hasSchedule, isWanted, cannotRead}, NoJob, Done, 0},
		{"an unreadable SBOM", volume, digest, []step{cannotRead}, ScanJob, Failed, time.Minute},
		{"another image's unreadable SBOM", volume, digest, []step{scalesToZero, cannotRead}, ScanJob, Failed, time.Minute},
		{"a copy while the catalog is down", volume, digest, []step{hasSchedule, isWanted, catalogDown}, NoJob, Done, 0},
		{"a copy out of scope", volume, tag, []step{always, leaves, isWanted}, CopyJob, Pending, 0},
		{"a copy is not a scan", volume, tag, []step{always, leaves, isWanted, succeeds}, NoJob, Pending, 0},
		{"a copy from an old output", volume, tag, []step{leaves, isWanted, newOutput}, NoJob, Pending, 0},
		{"a copy of a failed image", volume, tag, []step{always, rescanFails, isWanted}, CopyJob, Failed, 0},
		{"its retry", volume, tag, []step{always, rescanFails, isWanted, broken}, ScanJob, Failed, time.Minute},
		{"a later retry", volume, tag, []step{always, rescanFails, isWanted, down, succeeds}, ScanJob, Failed, time.Minute},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			h := newHistory(tt.output, tt.digest)
			for _, apply := range tt.steps {
				apply(h)
			}
			next, state := h.next(), StateOf(h.run, h.image, h.status)
			if wait := max(next.NotBefore.Sub(start), 0); next.Kind != tt.want || state != tt.state || wait != tt.wait {
				t.Errorf("got the Job %d after %s in the state %d, with %+v", next.Kind, wait, state, h.status)
			}
		})
	}
}

func TestAnUnavailableCatalogCostsNoAttempt(t *testing.T) {
	job := notFound(2, 1)
	job.Problem.Reason = string(stocktake.ReasonCatalogUnavailable)
	want := stocktake.ImageScanStatus{Run: 2, Deferrals: 1, Message: job.Problem.Message}
	if got := statusAfter(job); got != want {
		t.Errorf("the status is %+v", got)
	}
}

func TestADigestReusesTheSBOMOfATagThatWasOnlyChecked(t *testing.T) {
	h := newHistory(volume, "")
	succeeds(h)
	image := imageWithRefs("a")
	image.Digest = "sha256:1"

	status := ImageScans{"tag": {Status: h.status}}.TagSBOMs(h.run).Reuse(h.run, image, statusAfter())
	if StateOf(h.run, image, status) != Done {
		t.Errorf("the status is %+v", status)
	}
}

func TestACheckKeepsTheRefThatAnSBOMWasMadeFor(t *testing.T) {
	h := newHistory(volume, "sha256:1")
	h.image.Refs = []string{"b"}
	succeeds(h)
	if refs := h.status.SBOM.Refs; !containsAll(refs, []string{"a", "b"}) {
		t.Errorf("the refs are %q", refs)
	}
}
