package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

var (
	start = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	prod  = journal.Namespace{Name: "prod", UID: "1"}
)

// hour returns the zero time for 0.
func hour(n int) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return start.Add(time.Duration(n) * time.Hour)
}

func hours(i Instant) string {
	if i == Open {
		return ""
	}
	return fmt.Sprint(i.Time().Sub(start).Round(time.Hour).Hours())
}

func run(image, owner string, from, to int) journal.RunChange {
	change := journal.RunChange{Owner: owner, Span: journal.Span{From: hour(from), To: hour(to)}}
	change.Container = journal.Container{Namespace: prod, Kind: "Deployment", Scan: journal.Scan{UID: "scan"}}
	change.Image = journal.Image{Key: image, Ref: image, Digest: image}
	return change
}

func covered(level journal.Level, from, to int) journal.CoverageChange {
	change := journal.CoverageChange{Span: journal.Span{From: hour(from), To: hour(to)}}
	if change.Level = level; level != journal.Watching && level != journal.Listing {
		change.Scan, change.Namespace = "scan", prod
	}
	return change
}

type fixture struct {
	*Store
	t    *testing.T
	last journal.Confirmation
}

func newFixture(t *testing.T) *fixture {
	db := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))(t)
	t.Cleanup(func() { testenv.Check(t, db.Close()) })
	return &fixture{Store: testenv.Must(Load(t.Context(), db))(t), t: t}
}

// startSession applies the first batch of a watcher that starts at an hour.
func (f *fixture) startSession(at int, runs ...journal.RunChange) {
	previous := f.last
	f.last = journal.Confirmation{Session: hour(at).UnixMilli()}
	coverage := []journal.CoverageChange{covered(journal.Watching, at, 0), covered(journal.Full, at, 0)}
	f.apply(at, &journal.Batch{Previous: previous, Runs: runs, Coverage: coverage})
}

func (f *fixture) apply(through int, batch *journal.Batch) {
	f.last.Sequence++
	f.last.Through = hour(through)
	batch.Confirmation = f.last
	testenv.Check(f.t, f.Apply(f.t.Context(), []*journal.Batch{batch, batch}))
}

func (f *fixture) change(through int, runs ...journal.RunChange) {
	f.apply(through, &journal.Batch{Runs: runs})
}

// expect checks the periods in memory, and those that a restart would find.
func (f *fixture) expect(want ...string) {
	f.t.Helper()
	for _, store := range []*Store{f.Store, testenv.Must(Load(f.t.Context(), f.db))(f.t)} {
		var got []string
		for _, timeline := range store.Snapshot().Timelines {
			for _, p := range timeline.Periods {
				text := fmt.Sprint(p.Image.Ref, " ", p.Owner, " ", hours(p.From), "-", hours(p.To))
				text += map[bool]string{true: "?"}[p.EndUnknown] + map[bool]string{true: " intermittent"}[p.Intermittent]
				got = append(got, strings.Join(strings.Fields(text+" "+p.Image.Checksum), " "))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			f.t.Fatalf("periods (-want +got):\n%s", diff)
		}
	}
}

// expectGaps asks about prod from the start until an hour, which is now.
func (f *fixture) expectGaps(now int, want ...string) {
	f.t.Helper()
	var got []string
	for _, gap := range f.Snapshot().Gaps(Question{
		Span:       Span{From: At(start), To: At(hour(now))},
		Now:        hour(now),
		Namespaces: []Namespace{{Namespace: prod, Span: Span{To: Open}}},
		Counts:     func(types.UID, journal.Namespace) bool { return true },
		IsTargeted: func(journal.Namespace) bool { return true },
	}) {
		got = append(got, fmt.Sprint(gap.Kind, " ", hours(At(gap.From)), "-", hours(At(gap.To))))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("gaps (-want +got):\n%s", diff)
	}
}

func TestARestartOfTheWatcherLeavesAGapAndChangesNoOwner(t *testing.T) {
	f := newFixture(t)
	f.expectGaps(1, "BeforeHistory 0-1")
	f.startSession(2, run("a", "shop", 1, 0), run("b", "shop", 1, 0))
	f.change(3, run("a", "", 0, 3), run("a", "payments", 3, 0))
	f.expectGaps(3, "BeforeHistory 0-2")
	f.expectGaps(5, "BeforeHistory 0-2", "WatcherStopped 3-5")

	// The catalog has not seen the Lease that says 4. The pod of b has gone, and that of a has run throughout.
	f.last.Through = hour(4)
	f.startSession(6, run("a", "payments", 1, 0))
	f.expect("a shop 1-3", "b shop 1-4?", "a payments 3-")
	f.expectGaps(6, "BeforeHistory 0-2", "WatcherStopped 4-6")

	stale := &journal.Batch{Confirmation: journal.Confirmation{Session: hour(2).UnixMilli(), Sequence: 3}}
	stale.Runs = []journal.RunChange{run("a", "", 0, 6)}
	testenv.Check(t, f.Apply(t.Context(), []*journal.Batch{stale}))
	f.startSession(8, run("a", "billing", 1, 0))
	f.expect("a shop 1-3", "b shop 1-4?", "a payments 3-6", "a billing 6-")
}

func TestALostBatchIsAGapUntilTheNextSession(t *testing.T) {
	for name, lose := range map[string]func(*fixture){
		"a later batch arrives": func(f *fixture) { f.change(4) },
		"only the Lease says so": func(f *fixture) {
			f.last.Through = hour(4)
			testenv.Check(t, f.Confirm(t.Context(), f.last))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.startSession(1, run("a", "", 1, 0))
			f.change(2)
			f.last.Sequence++
			lose(f)
			if f.Snapshot().IncompleteSession() != f.last.Session {
				t.Error("the session is not known to be incomplete")
			}
			f.expect("a 1-2?")
			f.expectGaps(4, "BeforeHistory 0-1", "WatcherStopped 2-4")
			f.startSession(5)
			f.expectGaps(5, "BeforeHistory 0-1", "WatcherStopped 2-5")
		})
	}
}

func TestEachCauseOfAGapIsNamed(t *testing.T) {
	f := newFixture(t)
	f.startSession(1)
	f.apply(9, &journal.Batch{Coverage: []journal.CoverageChange{
		covered(journal.Full, 0, 2), covered(journal.Suspended, 2, 3), covered(journal.Blocked, 3, 4),
		covered(journal.Partial, 3, 5), covered(journal.Full, 6, 0), covered(journal.Suspended, 7, 8),
	}})
	f.expectGaps(9, "BeforeHistory 0-1", "ScanSuspended 2-3", "ScanBlocked 3-4", "NamespacePartlyCovered 4-5",
		"NamespaceNotYetCovered 5-6")
}

func TestExpiryKeepsWhatStillRuns(t *testing.T) {
	f := newFixture(t)
	f.startSession(1, run("old", "", 1, 2), run("running", "", 1, 0), run("recent", "", 2, 7))
	f.change(15)
	testenv.Must(f.Expire(t.Context(), Limits{Retention: 10 * time.Hour, MaxPeriods: 10}, hour(15)))(t)
	f.expect("running 1-", "recent 2-7")
	f.expectGaps(15, "BeforeHistory 0-5")
}

func TestANamespaceWithTooManyPeriodsLosesOnlyItsOwn(t *testing.T) {
	f := newFixture(t)
	quiet := run("quiet", "", 1, 2)
	quiet.Namespace = journal.Namespace{Name: "quiet"}
	f.startSession(1, quiet, run("a", "", 2, 3), run("b", "", 3, 4), run("c", "", 4, 5), run("d", "", 1, 0))
	f.change(6)
	dropped := testenv.Must(f.Expire(t.Context(), Limits{Retention: 100 * time.Hour, MaxPeriods: 5}, hour(6)))(t)
	f.expect("d 1-", "c 4-5", "quiet 1-2")
	f.expectGaps(6, "BeforeHistory 0-1", "HistoryFull 1-4")
	if dropped != 2 {
		t.Errorf("%d periods were reported as dropped", dropped)
	}

	// An older period comes back, as from a backup. Dropping it must not shorten the gap.
	f.change(6, run("older", "", 1, 2))
	testenv.Must(f.Expire(t.Context(), Limits{Retention: 100 * time.Hour, MaxPeriods: 6}, hour(6)))(t)
	f.expect("d 1-", "c 4-5", "quiet 1-2")
	f.expectGaps(6, "BeforeHistory 0-1", "HistoryFull 1-4")
}

func TestManyDeletedNamespacesDoNotPushOutALargerOne(t *testing.T) {
	f := newFixture(t)
	f.startSession(1, run("a", "", 1, 2), run("b", "", 2, 3), run("c", "", 3, 4))
	for i := range 10 {
		preview := run("preview", "", 4+i, 5+i)
		preview.Namespace = journal.Namespace{Name: "preview", UID: types.UID(fmt.Sprint(i))}
		exists := journal.CoverageChange{Coverage: journal.Coverage{Level: journal.Exists, Namespace: preview.Namespace}}
		exists.Span = preview.Span
		f.apply(20, &journal.Batch{Runs: []journal.RunChange{preview}, Coverage: []journal.CoverageChange{exists}})
	}
	testenv.Must(f.Expire(t.Context(), Limits{Retention: 100 * time.Hour, MaxPeriods: 9}, hour(20)))(t)
	f.expect("preview 12-13", "preview 13-14", "a 1-2", "b 2-3", "c 3-4")
	f.expectGaps(20, "BeforeHistory 0-1")

	all := Question{Span: Span{From: At(hour(5)), To: At(hour(6))}, Now: hour(20), All: true}
	isFull := func(gap catalogapi.HistoryGap) bool { return gap.Kind == catalogapi.GapHistoryFull }
	if gaps := f.Snapshot().Gaps(all); !slices.ContainsFunc(gaps, isFull) {
		t.Errorf("a question about all namespaces has the gaps %+v", gaps)
	}
}

func TestOldRunsOfACronJobAreJoined(t *testing.T) {
	f := newFixture(t)
	runs := []journal.RunChange{run("a", "", 1, 2), run("a", "", 2, 3), run("b", "", 3, 4), run("b", "", 6, 7)}
	runs = append(runs, run("b", "", 190, 191), run("b", "", 191, 192))
	for i := range runs {
		runs[i].Kind, runs[i].To = "CronJob", runs[i].To.Add(-time.Minute)
	}
	f.startSession(1, runs...)
	testenv.Must(f.Expire(t.Context(), Limits{Retention: 1000 * time.Hour, MaxPeriods: 10}, hour(200)))(t)
	f.expect("a 1-3 intermittent", "b 3-4", "b 6-7", "b 190-191", "b 191-192")
}

func (f *fixture) link(key, checksum string, archived ...string) map[string]string {
	imageScan := stocktake.ImageScan{Spec: stocktake.ImageScanSpec{Key: key, Digest: key}}
	imageScan.Labels = map[string]string{stocktake.ScanUIDLabel: "scan"}
	imageScan.Status.SBOM = &stocktake.SBOM{Checksum: checksum}
	isArchived := func(checksum string) bool { return strings.Contains(strings.Join(archived, " "), checksum) }
	return testenv.Must(f.Link(f.t.Context(), []stocktake.ImageScan{imageScan}, isArchived, hour(5)))(f.t)
}

func TestAPeriodKeepsItsSBOMUntilANewerOneCanBeSearched(t *testing.T) {
	f := newFixture(t)
	f.startSession(1, run("a", "", 1, 2), run("b", "", 2, 0))
	f.link("a", "first")
	if awaited := f.link("a", "second", "first"); awaited["second"] != "a" {
		t.Errorf("got the awaited SBOMs %v", awaited)
	}
	f.expect("a 1-2 first", "b 2-")
	f.link("a", "second", "first", "second")
	f.link("b", "other")
	f.expect("a 1-2 second", "b 2- other")
}

func TestARestoreBringsBackOwnersAndCanBeRepeated(t *testing.T) {
	source := newFixture(t)
	source.startSession(1, run("a", "shop", 1, 0), run("b", "", 1, 2))
	source.change(4, run("a", "", 0, 3), run("a", "payments", 3, 0))
	source.link("b", "sbom")

	target := newFixture(t)
	target.startSession(6, run("a", "payments", 1, 0))
	for range 2 {
		var backup Backup
		snapshot := source.Snapshot()
		testenv.Check(t, snapshot.ExportPeriods(backup.ReadPeriods))
		testenv.Check(t, snapshot.ExportCoverage(backup.ReadCoverage))
		testenv.Check(t, target.Restore(t.Context(), &backup))
		target.expect("a shop 1-3", "b 1-2 sbom", "a payments 3-")
		target.expectGaps(6, "BeforeHistory 0-1", "WatcherStopped 4-6")
	}
	for _, line := range []string{"{}", "no", `{"from":"2026-03-02T00:00:00Z"}`} {
		if new(Backup).ReadPeriods([]byte(line)) == nil {
			t.Errorf("the line %s is accepted", line)
		}
	}
}

// This is the format in databases and backups.
func TestAStoredPeriodIsRead(t *testing.T) {
	const stored = `{"scan":{"namespace":"stocktake","name":"default","uid":"s"},"namespace":{"name":"prod","uid":"n"},` +
		`"kind":"CronJob","workload":"report","container":"main",` +
		`"image":{"key":"k","ref":"app:1","digest":"sha256:1","platform":"linux/amd64"},"owner":"shop",` +
		`"from":"2026-03-01T01:00:00Z","to":"2026-03-01T02:00:00.5Z","endUnknown":true,"intermittent":true,` +
		`"sbom":{"checksum":"sha256:2","format":"cyclonedx-json","manifestDigest":"sha256:3","scannedAt":1772326800000}}`
	container, period, err := new(sharedValues).decodePeriod([]byte(stored))
	if again := string(encodePeriod(&container, &period)); err != nil || again != stored {
		t.Errorf("it was written again as %s, with the error %v", again, err)
	}
}
