package archive

import (
	"fmt"
	"maps"
	"math/rand/v2"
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
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/index"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage/sqlite"
)

// fixture takes the matcher's part. A package's fragment is its name.
type fixture struct {
	*Archive
	t   *testing.T
	now *clocktesting.FakePassiveClock
	// added holds the packages of each SBOM, sorted.
	added map[string][]string
}

func newFixture(t *testing.T) *fixture {
	db := testenv.Must(sqlite.Open(t.Context(), t.TempDir()))(t)
	t.Cleanup(func() { testenv.Check(t, db.Close()) })
	f := &fixture{t: t, now: clocktesting.NewFakePassiveClock(time.Unix(1000, 0)), added: map[string][]string{}}
	f.Archive = testenv.Must(Open(t.Context(), db, f.now))(t)
	return f
}

func (f *fixture) restart() { f.Archive = testenv.Must(Open(f.t.Context(), f.db, f.now))(f.t) }

func (f *fixture) add(checksum, series string, names ...string) {
	parsed := &sbom.Document{}
	for _, name := range names {
		parsed.Packages = append(parsed.Packages, sbom.Package{Name: name})
	}
	document, packages := index.NewDocument(checksum, parsed)
	testenv.Check(f.t, f.Add(f.t.Context(), Addition{Series: series, Document: document, Packages: packages}))
	f.added[checksum] = slices.Compact(slices.Sorted(slices.Values(names)))
}

// match does up to some batches of work for a database, in which an advisory affects the packages that isAffected
// accepts.
func (f *fixture) match(database, format string, batches int, isAffected func(name string) bool) {
	ctx := f.t.Context()
	testenv.Check(f.t, f.UseMatcher(ctx, database, format))
	splits := &matchapi.Splits{FragmentFormat: format, SBOMs: map[string]matchapi.Split{}}
	for _, checksum := range f.Unsplit(1000) {
		var split matchapi.Split
		for _, name := range f.added[checksum] {
			split.Fragments = append(split.Fragments, []byte(name))
		}
		splits.SBOMs[checksum] = split
	}
	testenv.Check(f.t, f.PutSplits(ctx, splits))

	advisory := &catalogapi.Advisory{ID: "GHSA-1", Aliases: []string{"CVE-1"}}
	for range batches {
		results := map[string]*vuln.Result{}
		for _, fragment := range testenv.Must(f.Due(ctx, 2))(f.t) {
			result := &vuln.Result{}
			if name := string(fragment.Data); isAffected(name) {
				result.Findings = []vuln.Finding{{Advisory: advisory, Package: catalogapi.Package{Name: name}}}
			}
			results[FragmentID(&fragment)] = result
		}
		if testenv.Check(f.t, f.PutResults(ctx, database, results)); len(results) == 0 {
			return
		}
	}
}

func everything(string) bool { return true }

func (f *fixture) itemsAt(position Position) []storage.ItemID {
	return ItemsOf(testenv.Must(f.PostingsAt(f.t.Context(), []Position{position}))(f.t))
}

// findingsOf returns the affected packages of an SBOM, each with when it was first known.
func (f *fixture) findingsOf(checksum string) map[string]int64 {
	found, fragments := map[string]int64{}, f.itemsAt(f.SBOM(checksum).Fragments)
	for _, result := range testenv.Must(f.ResultsNamed(f.t.Context(), "cve-1"))(f.t) {
		if slices.Contains(fragments, result.Fragment) {
			found[result.Findings[0].Package.Name] = result.Findings[0].FirstKnown.Unix()
		}
	}
	return found
}

func (f *fixture) checkAll() {
	for checksum, want := range f.added {
		var names []string
		for _, entry := range testenv.Must(f.Packages(f.t.Context(), f.itemsAt(f.SBOM(checksum).Packages)))(f.t) {
			names = append(names, entry.Name)
		}
		slices.Sort(names)
		affected := slices.Sorted(maps.Keys(f.findingsOf(checksum)))
		if diff := cmp.Diff([][]string{want, want}, [][]string{names, affected}, cmpopts.EquateEmpty()); diff != "" {
			f.t.Fatalf("the packages and findings of %s (-want +got):\n%s", checksum, diff)
		}
	}
}

func (f *fixture) prune() {
	testenv.Check(f.t, f.Prune(f.t.Context(), func() sets.Set[string] { return sets.KeySet(f.added) }))
}

func TestEverySBOMKeepsItsContentWhateverHappensToTheOthers(t *testing.T) {
	f, random, format := newFixture(t), rand.New(rand.NewPCG(1, 0)), "1"
	for range 150 {
		checksum := fmt.Sprint(random.IntN(12))
		switch random.IntN(10) {
		case 0:
			f.restart()
		case 1:
			format += "1"
		case 2, 3, 4:
			delete(f.added, checksum)
			f.prune()
		default:
			names := make([]string, random.IntN(6))
			for i := range names {
				names[i] = fmt.Sprint("package", random.IntN(10))
			}
			f.add(checksum, fmt.Sprint(random.IntN(2)), names...)
		}
		f.match("database", format, 1000, everything)
		f.checkAll()
	}
}

func TestPruningFreesWhatNoSBOMHas(t *testing.T) {
	f := newFixture(t)
	f.add("old", "app", "kept", "gone")
	f.add("new", "app", "kept")
	f.match("database", "1", 1000, everything)
	delete(f.added, "old")
	f.prune()
	if f.Has("old") || len(testenv.Must(f.ResultsNamed(t.Context(), "CVE-1"))(t)) != 2 {
		t.Error("want the SBOM gone, and its rows kept for the requests that are under way")
	}

	f.prune()
	f.restart()
	results := testenv.Must(f.ResultsNamed(t.Context(), "CVE-1"))(t)
	if terms := f.Terms(index.ByName); f.Has("old") || len(results) != 1 || !slices.Equal(terms, []string{"kept"}) {
		t.Errorf("got the results %+v and the terms %q", results, terms)
	}
}

func TestAnSBOMIsCurrentOnlyOnceAllItsFragmentsHaveBeenMatched(t *testing.T) {
	f := newFixture(t)
	f.add("sbom", "app", "a", "b", "c")
	expect := func(database string, isCurrent bool, want map[string]int64) {
		t.Helper()
		if got := f.Progress().Covers(f.SBOM("sbom"), database); got != isCurrent {
			t.Errorf("current is %t", got)
		}
		if diff := cmp.Diff(want, f.findingsOf("sbom")); isCurrent && diff != "" {
			t.Errorf("findings (-want +got):\n%s", diff)
		}
	}
	f.match("first", "1", 1, func(name string) bool { return name != "c" })
	expect("first", false, nil)
	f.restart()
	f.match("first", "1", 1, func(name string) bool { return name != "c" })
	expect("first", true, map[string]int64{"a": 1000, "b": 1000})
	expect("second", false, nil)

	f.now.SetTime(time.Unix(2000, 0))
	f.match("second", "2", 2, func(name string) bool { return name != "a" })
	f.prune()
	expect("second", true, map[string]int64{"b": 1000, "c": 2000})

	testenv.Check(t, f.Invalidate(t.Context(), "sbom"))
	expect("second", false, nil)
}
