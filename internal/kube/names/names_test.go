package names

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
)

func TestAnyScanNameGivesValidDistinctNames(t *testing.T) {
	scanNames := rapid.StringMatching(`[a-z0-9]([a-z0-9-]{0,58}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,58}[a-z0-9])?){0,3}`)
	rapid.Check(t, func(t *rapid.T) {
		scan, key := scanNames.Draw(t, "scan"), rapid.String().Draw(t, "key")
		job := Job(scan, "uid", 1, key, 11)
		if problems := slices.Concat(validation.IsDNS1123Label(job), validation.IsDNS1123Label(ImageScan(scan, "uid", key)),
			validation.IsValidLabelValue(Label(scan))); len(problems) > 0 {
			t.Fatal(problems)
		}
		others := []string{Job(scan, "other", 1, key, 11), Job(scan, "uid", 11, key, 1), Job(scan, "uid", 1, key+"x", 11), Job(scan, "uid", 1, key, 12)}
		if slices.Contains(others, job) {
			t.Fatalf("%s names two attempts", job)
		}
	})
}

// Stored ImageScans and running Jobs are found by these names after an upgrade.
func TestNamesAreStable(t *testing.T) {
	if job, record := Job("a.b", "uid", 1, "key", 1), ImageScan("a.b", "uid", "key"); job != "nsscan-a-b-a0c6ee987c44f708" || record != "a-b-91a0d1d59497924e" {
		t.Errorf("got %s and %s", job, record)
	}
}
