package worker

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestNoSBOMHoldsUpTheOthers(t *testing.T) {
	f := newFixture(t, "missing", "cut", "refused", "good")
	testenv.Check(t, f.use(t, "db"))
	f.await(t, map[string]string{
		"status":     "db",
		"names db":   "db",
		"deferred":   "missing",
		"db cut":     "db in cut",
		"db refused": "MatcherError",
		"db good":    "db in good",
	})
}

func TestANewDatabaseDropsTheUnfinishedBatch(t *testing.T) {
	f := newFixture(t, "slow")
	testenv.Check(t, f.use(t, "old"))
	<-f.engines["old"].blocked

	if err := f.use(t, "corrupt"); err == nil || f.engines["old"].closed.Load() {
		t.Fatalf("got %v for a corrupt database, want an error that leaves the old one open", err)
	}
	testenv.Check(t, f.use(t, "new"))
	if !f.engines["old"].closed.Load() {
		t.Error("the old database is still open")
	}
	f.await(t, map[string]string{"status": "new", "names old": "old", "names new": "new", "new slow": "new in slow"})
}

func TestAnIncompleteListOfNamesIsNotSentAndStopsNothing(t *testing.T) {
	f := newFixture(t, "a")
	testenv.Check(t, f.use(t, "nameless"))
	f.await(t, map[string]string{"status": "nameless", "nameless a": "nameless in a"})
}

func TestAProblemIsReportedUntilThereIsADatabase(t *testing.T) {
	f := newFixture(t)
	go f.RunHeartbeat(t.Context())
	f.await(t, map[string]string{"status": "none"})
	f.problem.Store("the download failed")
	f.await(t, map[string]string{"status": "none the download failed"})

	testenv.Check(t, f.use(t, "db"))
	f.catalog.mu.Lock()
	defer f.catalog.mu.Unlock()
	if got := f.catalog.got["status"]; got != "db" {
		t.Errorf("the catalog has the status %q when Use returns, want only the new database", got)
	}
}
