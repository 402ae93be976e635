package cli

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func TestDiffComparesOneNameAtTwoMoments(t *testing.T) {
	shopStory().check(t, []pastCase{
		{"diff deploy/shop --since 2025-03-05", exitNo, []string{
			"Comparing team/shop:main (sha256:111111111111, linux/amd64) with team/shop:main (sha256:333333333333",
			"CHANGE PACKAGE TYPE FROM TO LICENCES changed lib - 1 3 MIT -> SSPL-1.0", "!Not certain", "!Using",
		}},
		{"diff shop:main --at 2025-03-05", exitNo, []string{"changed lib - 1 3"}},
		{"diff deploy/shop --since 2025-03-05 --until 2025-03-10", exitNo, []string{"FROM TO changed lib - 1 2"}},
		{"diff deploy/shop --since 2025-03-01", exitNo, []string{"first after that, which started at 2025-03-02", "- 1 3"}},
		{"diff deploy/tool -n prod --since 2025-03-09", exitYes, []string{"last before that, which stopped at 2025-03-04"}},
		{"diff deploy/shop --since 2025-03-21", exitNotCertain, []string{"gap (WatcherStopped)", "same packages"}},
		{"diff deploy/shop --since 2025-03-16 --until 2025-03-20", exitNotCertain, []string{"gap (WatcherStopped)"}},
		{"diff deploy/shop --since 2025-03-05 --until 2025-03-20", exitNo, []string{"gap (WatcherStopped)"}},
		{"diff shop:main", exitNo, []string{"changed lib - 2 3"}},
		{"diff deploy/shop -o json", exitNo, []string{`{ "from": {`, `"container": "app"`}},
		{"diff tool:1", exitYes, []string{"no earlier image"}},
	}...)
}

func TestDiffDownloadsNothingForOneDigest(t *testing.T) {
	s := shopStory()
	s.check(t, pastCase{"diff deploy/shop --since 2025-03-16", exitYes, []string{"Both are team/shop:main (sha256:333"}})
	if s.downloads != 0 {
		t.Errorf("got %d downloads", s.downloads)
	}
}

func TestDiffComparesEachContainer(t *testing.T) {
	s := &stubHistory{}
	s.ran("default/shop/init", "init:1", 7, days(2, 0))
	s.ran("default/shop/app", "shop:1", 1, catalogapi.Period{From: march(2).Add(time.Minute), To: march(9)})
	s.ran("default/shop/old", "old:1", 8, days(2, 9))
	s.ran("default/shop/app", "shop:2", 2, days(9, 0))
	s.ran("default/shop/new", "new:1", 9, days(9, 0))
	s.ran("dev/shop/app", "shop:2", 2, days(9, 0))
	const table = "TO CONTAINER changed lib - 1 2 app added lib - - 9 new removed lib - 8 - old"
	s.check(t, []pastCase{
		{"diff deploy/shop --since 2025-03-05", exitNo, []string{table, "new: Added", "old: Removed", "init: Both are"}},
		{"diff deploy/shop --since 2025-03-01", exitNo, []string{table}},
		{"diff deploy/shop --since 2025-03-05 -c init", exitYes, []string{"!app"}},
		{"diff deploy/shop --since 2025-03-05 -c ap", exitError, []string{"use app, init, new or old"}},
		{"diff deploy/shop --since 2025-03-05 -A", exitError, []string{"choose default or dev with -n"}},
		{"diff deploy/shop shop:2 --since 2025-03-05", exitError, []string{"choose app, init or old with -c"}},
		{"diff deploy/shop shop:2 --since 2025-03-05 -c app", exitNo, []string{"changed lib - 1 2"}},
	}...)

	s.periods[4].SBOM, s.periods[4].Reason = nil, "PullFailed"
	s.check(t, pastCase{"diff deploy/shop --since 2025-03-05", exitError, []string{"PullFailed", "lib - 1 2 app"}})
}

func TestDiffStaysOnOnePlatform(t *testing.T) {
	s := &stubHistory{}
	s.ran("default/shop/app", "shop:1", 1, days(2, 9))
	s.ran("default/shop/app", "shop:1", 1, days(3, 9)).Platform = "linux/arm64"
	s.ran("default/shop/app", "shop:2", 2, days(9, 0))
	s.check(t, pastCase{"diff deploy/shop --since 2025-03-05", exitNo, []string{"linux/amd64", "!arm64"}})
}

func TestDiffOfTwoNamesUsesTheHistoryOnlyIfItMust(t *testing.T) {
	s := shopStory()
	s.scan("other:1", 4, workloadOf("default", "other", ""))
	for _, build := range []int{7, 6} {
		s.scan("gone:main", build)
		s.ran("default/gone/app", "gone:main", build, days(10-build, 11-build))
		s.ran("default/expired/app", "expired:main", build+2, days(10-build, 11-build))
	}
	s.check(t, []pastCase{
		{"diff shop:main other:1", exitNo, []string{"FROM TO changed lib - 3 4", "!Comparing"}},
		{"diff shop:main other:1 -o json", exitNo, []string{`"changes": [ { "change": "changed"`, `!"container"`, `!"time"`}},
		{"diff deploy/shop deploy/other -c absent", exitError, []string{`no scan knows a container "absent"`}},
		{"diff sha256:1111111 shop:main", exitNo, []string{"taken from the history", "Comparing", "lib - 1 3"}},
		{"diff gone:main shop:main", exitNo, []string{"the one that ran last", "lib - 6 3"}},
		{"diff expired:main shop:main", exitNo, []string{"taken from the history", "the one that ran last", "lib - 8 3"}},
		{"diff shop:main other:1 --at 2025-03-05", exitNo, []string{"Time:", "lib - 1 4"}},
		{"diff tool:1 shop:main --since 2025-03-04 --until 2025-03-12", exitNo, []string{"lib - 5 2"}},
		{"diff absent:1 shop:main", exitError, []string{"no scan knows"}},
	}...)
}
