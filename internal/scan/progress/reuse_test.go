package progress

import (
	"slices"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestADigestReusesOnlyTheSBOMsOfTagsThatResolvedToIt(t *testing.T) {
	scannedByTag := func(run int64, ref, digest string) *stocktake.ImageScan {
		job := succeeded(run, 1, ref)
		job.SBOM = &statemsg.SBOM{ResolvedDigest: digest, Location: digest, Platform: "amd64"}
		return &stocktake.ImageScan{Spec: stocktake.ImageScanSpec{Platform: "amd64"}, Status: statusAfter(job)}
	}
	tagSBOMs := ImageScans{
		"1": scannedByTag(2, "a", "this-digest"),
		"2": scannedByTag(2, "b", "this-digest"),
		"3": scannedByTag(2, "moved", "other-digest"),
		"4": scannedByTag(1, "old", "this-digest"),
	}.TagSBOMs(currentRun)

	tests := []struct {
		name, platform string
		refs           []string
		want           State
	}{
		{name: "its tag was scanned", refs: []string{"a"}, platform: "amd64", want: Done},
		{name: "both its tags were scanned", refs: []string{"a", "b"}, platform: "amd64", want: Done},
		{name: "its tag was scanned for another platform", refs: []string{"a"}, platform: "arm64", want: Pending},
		{name: "one of its tags was not scanned", refs: []string{"a", "c"}, platform: "amd64", want: Pending},
		{name: "its tag resolved to another digest", refs: []string{"moved"}, platform: "amd64", want: Pending},
		{name: "its tag was scanned in an earlier run", refs: []string{"old"}, platform: "amd64", want: Pending},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			image := imageWithRefs(tt.refs...)
			image.Digest = "this-digest"
			image.Platform = tt.platform

			status := tagSBOMs.Reuse(currentRun, image, statusAfter())
			if got := StateOf(currentRun, image, status); got != tt.want {
				t.Errorf("the state is %d, want %d", got, tt.want)
			}
		})
	}
}

func TestAReusedSBOMKeepsTheRefsAndCollisionsOfEveryTag(t *testing.T) {
	imageScans := ImageScans{}
	for _, ref := range []string{"a", "b"} {
		job := succeeded(2, 1, ref)
		job.SBOM = &statemsg.SBOM{ResolvedDigest: "digest", Location: ref, RefCollisions: []string{"hash of " + ref}}
		imageScans[ref] = &stocktake.ImageScan{Status: statusAfter(job)}
	}
	image := imageWithRefs("a")
	image.Digest = "digest"

	got := imageScans.TagSBOMs(currentRun).Reuse(currentRun, image, statusAfter()).SBOM
	if !slices.Equal(got.Refs, []string{"a", "b"}) || len(got.RefCollisions) != 2 {
		t.Errorf("the SBOM is %+v", got)
	}
}
