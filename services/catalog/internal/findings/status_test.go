package findings

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

func database(id string) *catalogapi.VulnerabilityDatabase {
	return &catalogapi.VulnerabilityDatabase{ID: id, Built: metav1.NewTime(start), Source: "a mirror"}
}

func TestMatchingSaysWhatIsWrongWithTheDatabase(t *testing.T) {
	f := newFixture(t, "a")
	expect := func(when string, want catalogapi.Matching) {
		t.Helper()
		expectEqual(t, when, want, f.Snapshot().Matching(f.now.Now()))
	}
	expect("at first", catalogapi.Matching{Problem: "The matcher has not loaded a database yet."})

	testenv.Check(t, f.SetStatus(t.Context(), vuln.Status{Database: database("one")}))
	f.put("one", "a")
	f.restart()
	testenv.Check(t, f.SetStatus(t.Context(), vuln.Status{Problem: "offline"}))
	expect("after both have restarted", catalogapi.Matching{Database: database("one"), Problem: "offline"})

	const silent = "The matcher has not reported since 2026-03-01T00:00:00Z."
	f.now.SetTime(start.Add(DefaultMaxAge))
	expect("at the age limit", catalogapi.Matching{Database: database("one"), Problem: silent})
	f.Configure(Options{MaxAge: DefaultMaxAge - time.Second})
	testenv.Check(t, f.SetStatus(t.Context(), vuln.Status{Database: database("one")}))
	expect("past it", catalogapi.Matching{Database: database("one"), Stale: true})

	f.Configure(Options{Disabled: true})
	expect("when off", catalogapi.Matching{Problem: "The matcher is turned off: set the chart's matcher.enabled."})
	if _, ok := f.Snapshot().Of("a"); ok {
		t.Error("there is a report without a matcher")
	}
}

func TestARepeatedStatusChangesNothing(t *testing.T) {
	f := newFixture(t)
	testenv.Check(t, f.SetStatus(t.Context(), vuln.Status{Database: database("one")}))
	before := f.Generation()
	f.db.full = true
	testenv.Check(t, f.SetStatus(t.Context(), vuln.Status{Database: database("one")}))
	expectEqual(t, "the generation", before, f.Generation())
}

func TestANewDatabaseOutdatesTheReportsEvenOnAFullDisk(t *testing.T) {
	f := newFixture(t, "a")
	testenv.Check(t, f.SetStatus(t.Context(), vuln.Status{Database: database("one")}))
	f.put("one", "a")
	expectEqual(t, "whether the report is current", true, f.Snapshot().IsCurrent(f.report("a")))

	f.db.full = true
	if err := f.SetStatus(t.Context(), vuln.Status{Database: database("two")}); !errors.Is(err, storage.ErrFull) {
		t.Errorf("got %v, want ErrFull", err)
	}
	expectEqual(t, "whether it is still current", false, f.Snapshot().IsCurrent(f.report("a")))

	f.db.full = false
	testenv.Check(t, f.SetStatus(t.Context(), vuln.Status{Database: database("two")}))
	f.restart()
	expectEqual(t, "the stored database", database("two"), f.Snapshot().Matching(start).Database)
}

func TestOnlyTheNamesOfTheDatabaseInUseAreKnown(t *testing.T) {
	f := newFixture(t)
	testenv.Check(t, f.SetStatus(t.Context(), vuln.Status{Database: database("one")}))
	testenv.Check(t, f.SetAdvisoryNames(t.Context(), "one", []string{"GHSA-abc", "CVE-1", "CVE-2"}))
	f.restart()
	known := func() []bool {
		s := f.Snapshot()
		return []bool{s.Knows("ghsa-ABC"), s.Knows("CVE-3"), f.HasAdvisoryNames("one"), f.HasAdvisoryNames("two")}
	}
	expectEqual(t, "what is known", []bool{true, false, true, false}, known())

	testenv.Check(t, f.SetStatus(t.Context(), vuln.Status{Database: database("two")}))
	expectEqual(t, "what is known of the next database", []bool{false, false, true, false}, known())
}
