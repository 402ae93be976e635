package findings

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/sets"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

const day = 24 * time.Hour

var start = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

// observedDB is a real database that remembers its latest change of findings, and can be made to refuse writes.
type observedDB struct {
	storage.Database
	lastChange storage.FindingsChange
	full       bool
}

func (db *observedDB) ChangeFindings(ctx context.Context, change storage.FindingsChange) error {
	if db.full {
		return storage.ErrFull
	}
	db.lastChange = change
	return db.Database.ChangeFindings(ctx, change)
}

func (db *observedDB) SetValue(ctx context.Context, key string, value []byte) error {
	if db.full {
		return storage.ErrFull
	}
	return db.Database.SetValue(ctx, key, value)
}

type fixture struct {
	*Store
	t   testing.TB
	db  *observedDB
	now *clocktesting.FakePassiveClock
}

// newFixture returns a store whose index has the SBOMs.
func newFixture(t testing.TB, checksums ...string) *fixture {
	db := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))(t)
	t.Cleanup(func() { testenv.Check(t, db.Close()) })
	f := &fixture{t: t, db: &observedDB{Database: db}, now: clocktesting.NewFakePassiveClock(start)}
	f.restart()
	for _, checksum := range checksums {
		testenv.Check(t, f.index.Add(t.Context(), checksum, &sbom.Document{}))
	}
	return f
}

func (f *fixture) restart() {
	sboms := testenv.Must(index.Load(f.t.Context(), f.db))(f.t)
	f.Store = testenv.Must(Open(f.t.Context(), f.db, sboms, f.now))(f.t)
}

func (f *fixture) setDay(n int) { f.now.SetTime(start.Add(time.Duration(n) * day)) }

func (f *fixture) put(databaseID, checksum string, findings ...vuln.Finding) {
	f.t.Helper()
	f.putResult(databaseID, checksum, &vuln.Result{Findings: findings})
}

func (f *fixture) putResult(databaseID, checksum string, result *vuln.Result) {
	f.t.Helper()
	testenv.Check(f.t, f.Put(f.t.Context(), databaseID, map[string]*vuln.Result{checksum: result}))
}

// link records that a scan has an SBOM for an image.
func (f *fixture) link(checksum, digest, scan string) {
	row := storage.SBOM{Checksum: checksum, Images: []storage.Image{{Digest: digest, Scan: scan}}}
	testenv.Check(f.t, f.db.MergeSBOMs(f.t.Context(), row))
	testenv.Check(f.t, f.Inherit(f.t.Context(), checksum))
}

// keepOnly removes all other SBOMs from the index, and prunes the store.
func (f *fixture) keepOnly(checksums ...string) {
	for range 2 {
		inUse := func() (sets.Set[string], error) { return sets.New(checksums...), nil }
		testenv.Check(f.t, f.index.Prune(f.t.Context(), inUse))
	}
	testenv.Check(f.t, f.Prune(f.t.Context()))
}

func (f *fixture) report(checksum string) *Report {
	f.t.Helper()
	report, ok := f.Snapshot().Of(checksum)
	if !ok {
		f.t.Fatalf("%s has no report", checksum)
	}
	return report
}

// expect compares an SBOM's findings with lines such as "CVE-1 in zlib since day 0".
func (f *fixture) expect(checksum string, want ...string) {
	f.t.Helper()
	var got []string
	for _, e := range f.report(checksum).Entries {
		days := int(e.FirstSeen().Sub(start) / day)
		got = append(got, fmt.Sprintf("%s in %s since day %d", e.Advisory.Record().ID, e.Package.Name, days))
	}
	slices.Sort(got)
	expectEqual(f.t, "the findings of "+checksum, want, got)
}

func expectEqual[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func finding(advisory, packageName string, aliases ...string) vuln.Finding {
	return vuln.Finding{
		Advisory: &catalogapi.Advisory{ID: advisory, Source: "test", Aliases: aliases, Severity: catalogapi.SeverityHigh},
		Package:  catalogapi.Package{Name: packageName, Version: "1"},
		Fix:      catalogapi.Fix{State: catalogapi.FixNotYet},
	}
}
