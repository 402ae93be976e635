package names

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
)

func TestAnyScanNameGivesValidDistinctNames(t *testing.T) {
	const dnsLabel = `[a-z0-9]([a-z0-9-]{0,58}[a-z0-9])?`
	scanNames := rapid.StringMatching(dnsLabel + `(\.` + dnsLabel + `){0,3}`)

	rapid.Check(t, func(t *rapid.T) {
		scan := scanNames.Draw(t, "scan")
		key := rapid.String().Draw(t, "key")
		job := Job(scan, "uid", 1, key, 11)

		problems := slices.Concat(
			validation.IsDNS1123Label(job),
			validation.IsDNS1123Label(ImageScan(scan, "uid", key)),
			validation.IsValidLabelValue(Label(scan)),
		)
		if len(problems) > 0 {
			t.Fatal(problems)
		}

		otherJobs := []string{
			Job(scan, "other", 1, key, 11),
			Job(scan, "uid", 11, key, 1),
			Job(scan, "uid", 1, key+"x", 11),
			Job(scan, "uid", 1, key, 12),
		}
		if slices.Contains(otherJobs, job) {
			t.Fatalf("two attempts have the name %s", job)
		}
	})
}

// Stored ImageScans and running Jobs are found by these names after an upgrade.
func TestNamesAreStable(t *testing.T) {
	tests := []struct{ kind, got, want string }{
		{kind: "Job", got: Job("a.b", "uid", 1, "key", 1), want: "nsscan-a-b-a0c6ee987c44f708"},
		{kind: "ImageScan", got: ImageScan("a.b", "uid", "key"), want: "a-b-91a0d1d59497924e"},
	}
	for _, tc := range tests {
		if tc.got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.kind, tc.got, tc.want)
		}
	}
}
