package imagescan

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAnImageScanRemembersWhoCouldPullItsManifest(t *testing.T) {
	f := newFixture(t)
	image := f.addImage("app")
	for i, step := range []struct {
		namespace, manifest string
		// want holds spec.pulledIn and status.sbom.pulledWith.
		want [][]string
	}{
		{namespace: "b", manifest: "first", want: [][]string{{"b"}, {"b"}}},
		{namespace: "a", manifest: "first", want: [][]string{{"a", "b"}, {"a", "b"}}},
		{namespace: "a", manifest: "second", want: [][]string{{"a", "b"}, {"a"}}},
	} {
		image.PulledIn = []string{step.namespace}
		job := f.finishJob("app", step.manifest)
		job.Run = int64(i + 1)
		job.SBOM.ManifestDigest, job.SBOM.PulledWith = step.manifest, image.PulledIn

		changes, _ := Plan(policy, f.Input)
		after := changes[0].After
		f.ImageScans["app"] = after
		if diff := cmp.Diff(step.want, [][]string{after.Spec.PulledIn, after.Status.SBOM.PulledWith}); diff != "" {
			t.Errorf("step %d (-want +got):\n%s", i, diff)
		}
	}
}
