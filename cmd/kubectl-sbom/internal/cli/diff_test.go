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
		{"diff tool:1", exitYes, []string{"no earlier image", "!same packages", "!Both are"}},
		{"diff tool:1 -o json", exitYes, []string{`"noEarlierImage": true`}},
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

func TestATagDoesNotStandForItsFormerDigestUnderAnotherTag(t *testing.T) {
	s := &stubHistory{}
	s.ran("default/shop/app", "shop:latest", 1, days(2, 9))
	s.ran("default/shop/app", "shop:latest", 2, days(9, 25))
	s.ran("default/pinned/app", "shop:1.4", 1, days(12, 0))
	s.check(t, []pastCase{
		{"diff shop:latest --since 2025-03-05 --until 2025-03-20", exitNo, []string{"changed lib - 1 2"}},
		{"diff shop:latest", exitNo, []string{"changed lib - 1 2"}},
		{"get shop:latest --at 2025-03-15", exitYes, []string{`"version": "2"`}},
		{"get shop:latest --at 2025-03-27", exitNo, []string{"It did not run"}},
		{"get sha256:1111111 --at 2025-03-27", exitYes, []string{`"version": "1"`}},
		{"get shop --at 2025-03-15", exitError, []string{"names 2 images"}},
	}...)
}

func TestDiffRefusesANameOfSeveralRepositories(t *testing.T) {
	s := &stubHistory{}
	s.ran("default/a/app", "reg.test/a/app:1", 1, days(2, 9))
	s.ran("default/a/app", "reg.test/a/app:2", 2, days(9, 0))
	s.ran("default/b/app", "reg.test/b/app:1", 4, days(12, 0))
	s.ran("default/c/app", "mirror.test/copy:1", 4, days(12, 0))
	refused := []string{"several repositories: choose reg.test/a/app or reg.test/b/app"}
	s.check(t, []pastCase{
		{"diff app --since 2025-03-05", exitError, refused},
		{"diff app", exitError, refused},
		{"diff app:1", exitError, refused},
		{"diff app:1 app:2", exitError, refused},
		{"diff a/app --since 2025-03-05", exitNo, []string{"changed lib - 1 2"}},
		{"diff sha256:4444444 --since 2025-03-15", exitYes, nil},
	}...)
}

func TestDiffIsNotCertainIfTheLatestImagesWereNotSeen(t *testing.T) {
	s := shopStory()
	s.ran("default/same/app", "same:1", 6, days(2, 20))
	s.ran("default/same/app", "same:2", 6, days(21, 0)).Digest = "sha256:other"
	s.check(t, []pastCase{
		{"diff deploy/same", exitNotCertain, []string{"gap (WatcherStopped)", "same packages"}},
		{"diff tool:1", exitYes, []string{"!gap"}},
	}...)

	s.gap(catalogapi.GapScanSuspended, 28, 30)
	s.check(t, []pastCase{
		{"diff tool:1", exitNotCertain, []string{"gap (ScanSuspended)", "no earlier image", "!same packages"}},
		{"diff deploy/shop", exitNo, []string{"gap (ScanSuspended)", "!WatcherStopped"}},
		{"diff deploy/shop shop:main --since 2025-03-16", exitNotCertain, []string{"gap (ScanSuspended)"}},
		{"diff deploy/shop shop:main", exitYes, []string{"!gap"}},
	}...)
}

func TestInScopeLeavesOutOnlyTheGapsThatTheScansIntend(t *testing.T) {
	s := shopStory()
	s.gap(catalogapi.GapNotCovered, 1, 30, "sandbox")
	s.check(t, []pastCase{
		{"diff shop:main --since 2025-03-16", exitNotCertain, []string{"use --in-scope"}},
		{"diff shop:main --since 2025-03-16 --in-scope", exitYes, []string{"!Not certain", "NamespaceNotCovered in sandbox"}},
		{"diff shop:main --since 2025-03-21 --in-scope", exitNotCertain, []string{"gap (WatcherStopped)"}},
		{"diff tool:1 --in-scope", exitYes, nil},
		{"diff shop:main --since 2025-03-16 -o json", exitNotCertain, []string{`"sandbox" ] } ]`, `!"sandbox" ] }, {`}},
		{"get tool:1 --at 2025-03-10", exitNotCertain, []string{"use --in-scope"}},
		{"get tool:1 --at 2025-03-10 --in-scope", exitNo, []string{"no scan covered sandbox"}},
	}...)
}
