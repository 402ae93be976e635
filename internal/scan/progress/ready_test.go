package progress

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

type fakeTarget struct{}

func (fakeTarget) String() string { return "prod" }

// summarize returns the summary of currentRun. Each image's key says what is special about it:
//
//   - "done" and "failed" have that result, and the others are pending unless stated otherwise.
//   - "late" came into scope after the run started, and "gone" has left the scope.
//   - "back" is done and has returned to the scope, which its ImageScan does not show yet.
//   - "digest" is done, and "tag" is done and resolved to the digest of "digest".
func summarize(unresolved int32, keys ...string) Summary {
	byTag := succeeded(2, 1, "tag")
	byTag.SBOM.ResolvedDigest = "sha256:a"
	imageScans := ImageScans{
		"done":   {Status: statusAfter(succeeded(2, 1, "done"))},
		"failed": {Status: statusAfter(notFound(2, 1))},
		"digest": {Status: statusAfter(succeeded(2, 1, "digest"))},
		"tag":    {Status: statusAfter(byTag)},
		"back": {
			Spec:   stocktake.ImageScanSpec{OutOfScopeSince: new(APITime(start))},
			Status: statusAfter(succeeded(2, 1, "back")),
		},
	}

	images := map[string]*statemsg.Image{}
	for _, key := range keys {
		image := imageWithRefs(key)
		image.Key = key
		image.Since = start
		switch key {
		case "late":
			image.Since = start.Add(time.Second)
		case "gone":
			image.GoneSince = start
		case "digest":
			image.Digest = "sha256:a"
		}
		images[key] = image
	}
	return Summarize(currentRun, &statemsg.Scan{Unresolved: unresolved, UnresolvedSince: start}, images, imageScans)
}

func TestTheImagesDecideTheReadyReasonAndTheEndOfARun(t *testing.T) {
	tests := []struct {
		name         string
		images       []string
		unresolved   int32
		wantReason   string
		wantFinished bool
	}{
		{name: "no image", wantReason: kusari.ReasonNoImagesInScope},
		{name: "only an image that left", images: []string{"gone"}, wantReason: kusari.ReasonNoImagesInScope},
		{name: "only an unresolved ref", unresolved: 1, wantReason: kusari.ReasonScanning},
		{name: "all done", images: []string{"done"}, wantReason: kusari.ReasonScanCompleted, wantFinished: true},
		{
			name:         "an image that left is not waited for",
			images:       []string{"done", "gone"},
			wantReason:   kusari.ReasonScanCompleted,
			wantFinished: true,
		},
		{name: "an unresolved ref is waited for", images: []string{"done"}, unresolved: 1, wantReason: kusari.ReasonScanning},
		{name: "a pending image is waited for", images: []string{"done", "pending"}, wantReason: kusari.ReasonScanning},
		{
			name:         "a late image does not prolong the run",
			images:       []string{"done", "late"},
			wantReason:   kusari.ReasonScanning,
			wantFinished: true,
		},
		{name: "a late image is waited for if it is alone", images: []string{"late"}, wantReason: kusari.ReasonScanning},
		{
			name:         "a failure is a result",
			images:       []string{"done", "failed"},
			wantReason:   kusari.ReasonScanFailed,
			wantFinished: true,
		},
		{name: "a failure shows at once", images: []string{"pending", "failed"}, wantReason: kusari.ReasonScanFailed},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			summary := summarize(tt.unresolved, tt.images...)
			if reason, message := summary.Ready(nil, nil, fakeTarget{}); reason != tt.wantReason {
				t.Errorf("the reason is %s (%s), want %s", reason, message, tt.wantReason)
			}
			if summary.Finished != tt.wantFinished {
				t.Errorf("Finished is %t, want %t", summary.Finished, tt.wantFinished)
			}
		})
	}
}

func TestEachImageIsCountedOnce(t *testing.T) {
	tests := []struct {
		name         string
		images       []string
		want         kusari.ImageCounts
		wantUnlisted int32
	}{
		{
			name:         "each state has a count",
			images:       []string{"done", "failed", "pending", "gone"},
			want:         kusari.ImageCounts{Total: 3, Scanned: 1, Failed: 1, Pending: 1},
			wantUnlisted: 1,
		},
		{
			name:   "a template's tag counts with its pod's digest",
			images: []string{"digest", "tag"},
			want:   kusari.ImageCounts{Total: 1, Scanned: 1},
		},
		{name: "a tag alone counts", images: []string{"tag"}, want: kusari.ImageCounts{Total: 1, Scanned: 1}},
		{
			name:         "an image is unlisted while its ImageScan says that it is out of scope",
			images:       []string{"back"},
			want:         kusari.ImageCounts{Total: 1, Scanned: 1},
			wantUnlisted: 1,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			summary := summarize(0, tt.images...)
			if diff := cmp.Diff(tt.want, summary.Counts); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if summary.Unlisted != tt.wantUnlisted {
				t.Errorf("Unlisted is %d, want %d", summary.Unlisted, tt.wantUnlisted)
			}
		})
	}
}

func TestTheReadyMessageSaysWhatFailedOrIsBlocked(t *testing.T) {
	tests := []struct {
		name    string
		images  []string
		blocked *condition.Problem
		jobs    map[string]*statemsg.Job
		want    condition.Problem
	}{
		{
			name:   "a failure is named",
			images: []string{"done", "failed", "pending"},
			want: condition.Problem{
				Reason:  kusari.ReasonScanFailed,
				Message: "1 of 3 images scanned. 1 failed, such as failed: NotFound: 404",
			},
		},
		{
			name:    "a paused registry is added to the progress",
			images:  []string{"done", "pending"},
			blocked: &condition.Problem{Reason: kusari.ReasonScanning, Message: "The registry is paused."},
			want:    condition.Problem{Reason: kusari.ReasonScanning, Message: "1 of 2 images scanned. The registry is paused."},
		},
		{
			name:    "any other blocked reason replaces the progress",
			images:  []string{"failed", "pending"},
			blocked: &condition.Problem{Reason: kusari.ReasonBuildFailed, Message: "The Secret is missing."},
			want:    condition.Problem{Reason: kusari.ReasonBuildFailed, Message: "The Secret is missing."},
		},
		{
			name:   "a waiting Job is named",
			images: []string{"pending"},
			jobs:   map[string]*statemsg.Job{"job": {Image: *imageWithRefs("app"), Waiting: "it is retrying"}},
			want: condition.Problem{
				Reason:  kusari.ReasonScanning,
				Message: "0 of 1 image scanned. The Job for app is blocked: it is retrying",
			},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			reason, message := summarize(0, tt.images...).Ready(tt.blocked, tt.jobs, fakeTarget{})
			if diff := cmp.Diff(tt.want, condition.Problem{Reason: reason, Message: message}); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
