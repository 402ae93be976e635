package cli

import (
	"os"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestGetFindsWhatRanInThePast(t *testing.T) {
	const first, second = `"version": "1"`, `"version": "2"`
	shopStory().check(t, []pastCase{
		{"get deploy/shop --at 2025-03-05", exitYes, []string{first, "Time: from 2025-03-05 00:00:00 +01:00", "!Missing"}},
		{"get deploy/shop --since 2025-03-12", exitError, []string{
			"names 2 images", "(sha256:222222222222, linux/amd64, from 2025-03-10 12:00:00 +01:00 to 2025-03-15",
			"since 2025-03-15 12:00:00 +01:00, still running",
		}},
		{"get deploy/shop --since 2025-03-12 --image sha256:222222222222", exitYes, []string{second, "watcher was stopped"}},
		{"get deploy/shop --since 2025-03-12 --platform linux/arm64", exitError, []string{"matches --image"}},
		{"get deploy/shop --at 2025-03-01", exitNo, []string{"no SBOM to print"}},
		{"get team/tool --at 2025-03-20", exitNotCertain, []string{"watcher was stopped"}},
		{"get team/tool --at 2025-03-03", exitYes, []string{`"version": "5"`}},
		{"get prod/deploy/tool --at 2025-03-03", exitYes, []string{`"version": "5"`}},
		{"get deploy/tool --at 2025-03-03", exitError, []string{"-n and -A look elsewhere"}},
		{"get absent:1 --at 2025-03-03", exitError, []string{"does not know it"}},
	}...)
}

func TestGetFallsBackToTheHistoryOnlyForAnImage(t *testing.T) {
	shopStory().check(t, []pastCase{
		{"get shop:main", exitYes, []string{`"version": "3"`, "!history"}},
		{"get shop:main --scan other", exitError, []string{"no scan knows"}},
		{"get tool:1", exitYes, []string{`"version": "5"`, "taken from the history"}},
		{"get deploy/tool -n prod", exitError, []string{"no scan knows", "try --at or --since"}},
		{"get absent:1", exitError, []string{"no scan knows", "!history"}},
	}...)
}

func TestGetRefusesAPastSBOMThatIsMissingOrChanged(t *testing.T) {
	s := shopStory()
	s.sboms["sboms/"+s.periods[0].SBOM.Checksum] = []byte("{}")
	s.periods[1].SBOM, s.periods[1].Reason = nil, "PullFailed"
	s.check(t, []pastCase{
		{"get deploy/shop --at 2025-03-05", exitError, []string{"has the checksum", "!{}"}},
		{"get tool:1 --at 2025-03-03", exitError, []string{"has no SBOM: PullFailed"}},
	}...)
}

func TestGetSavesEachDigestOfATagInItsOwnFile(t *testing.T) {
	dir := t.TempDir()
	shopStory().check(t, pastCase{args: "get deploy/shop --since 2025-03-01 --dir " + dir})
	if files := testenv.Must(os.ReadDir(dir))(t); len(files) != 3 {
		t.Errorf("got %v, want 3 files", files)
	}
}

func TestGetLooksForAnImageInEveryNamespaceEvenIfNothingRan(t *testing.T) {
	s := &stubHistory{}
	s.ran("default/a/app", "team/app:1", 1, days(2, 3))
	s.ran("prod/b/app", "team/app:1", 1, days(2, 3))
	s.gap(catalogapi.GapScanSuspended, 9, 11, "prod")
	s.check(t, []pastCase{
		{"get team/app --at 2025-03-10", exitNotCertain, []string{"the scan of prod was suspended"}},
		{"get team/app --at 2025-03-10 -n default", exitNo, nil},
		{"get deploy/a --at 2025-03-10", exitNo, nil},
		{"get deploy/b --at 2025-03-20", exitError, []string{"-n and -A look elsewhere"}},
	}...)
}

func TestGetChoosesAmongTheScansOfAPastImage(t *testing.T) {
	s := &stubHistory{}
	s.ran("default/web/app", "web:1", 1, days(2, 9)).Scan = "default/first"
	second := s.ran("default/web/app", "web:1", 1, days(2, 9))
	second.Scan, second.SBOM = "default/second", s.image("web:1", 2).SBOM
	s.check(t, []pastCase{
		{"get deploy/web --at 2025-03-05", exitYes, []string{`"version": "1"`}},
		{"get deploy/web --at 2025-03-05 --scan second", exitYes, []string{`"version": "2"`}},
		{"diff deploy/web --since 2025-03-05", exitYes, []string{"Both are"}},
	}...)
}
